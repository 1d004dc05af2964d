/* The keys that a trip is matched by. An index knows only these, and not what they stand for.
 *
 * A query has one at each end. A past trip has its first and last `window` links, its two zones, or
 * the nine cells around each of its points. With `same`, its group is mixed into its start keys. */
#pragma once

#include "support/zone.h"
#include "trips/ends.h"

#define ODM_LONGEST_SAME 255

/* All that decides the keys. It owns nothing. */
typedef struct {
  OdmEndsKind ends; /* ODM_ENDS_AUTO until a finished trip has settled it */
  guint window;     /* of links */
  double cell;
  char same[ODM_LONGEST_SAME + 1]; /* normalised */
  const OdmZone *zone;
} OdmKeyRule;

gboolean odm_key_rule_init (OdmKeyRule *rule, const OdmSettings *settings, GError **error);

/* The most keys at one end of a past trip. */
guint odm_key_rule_count_keys (const OdmKeyRule *rule);

/* Whether an answer depends on when the query and the past trips departed. */
gboolean odm_key_rule_compares_times (const OdmKeyRule *rule, OdmNeighbours neighbours);

/* A batch's rows under one rule. */
typedef struct {
  OdmEndColumns columns;
  OdmEndsKind ends; /* under an unsettled rule, the batch's own */
  guint n_keys;
  double cell;
  guint64 *groups;          /* owned; NULL without `same` */
  const OdmColumn *departs; /* NULL unless the groups go by the clock */
} OdmKeyColumns;

gboolean odm_key_columns_init (OdmKeyColumns *keys, const OdmBatch *batch, const OdmKeyRule *rule,
                               GError **error);
void odm_key_columns_clear (OdmKeyColumns *keys);

static inline gboolean
odm_key_columns_has_group (const OdmKeyColumns *keys, gsize row)
{
  return !keys->departs || !isnan (odm_column_get_number (keys->departs, row));
}

/* What a row that has some ends lacks, if it has no keys: like "depart, which same needs". */
const char *odm_key_columns_describe_lack (const OdmKeyColumns *keys, gsize row);

static inline gboolean
odm_key_columns_has_query (const OdmKeyColumns *keys, gsize row)
{
  return (keys->ends == ODM_ENDS_LINKS ? odm_has_ids (&keys->columns, row)
                                       : odm_has_ends (&keys->columns, keys->ends, row))
         && odm_key_columns_has_group (keys, row);
}

/* FALSE if the row has none. */
gboolean odm_key_columns_get_query (const OdmKeyColumns *keys, gsize row, gint64 *start,
                                    gint64 *end);

/* Whether a past trip's keys are made, and so need room for 2 * n_keys, and not just borrowed. */
static inline gboolean
odm_key_columns_need_room (const OdmKeyColumns *keys)
{
  return keys->groups || keys->ends == ODM_ENDS_POINTS;
}

gsize odm_key_columns_make_past (const OdmKeyColumns *keys, gsize row, gint64 *room, OdmEnds *ends);

/* Returns how many keys each end has, or 0. */
static inline gsize
odm_key_columns_get_past (const OdmKeyColumns *keys, gsize row, gint64 *room, OdmEnds *ends)
{
  if (keys->ends != ODM_ENDS_LINKS || keys->groups)
    return odm_key_columns_make_past (keys, row, room, ends);
  gsize n_links = odm_ends_get (keys->columns.routes, row, ends);
  return MIN (n_links, keys->n_keys);
}

/* The rows' keys as a column `keys` of routes, which match each other under plain links with a
 * window of n_keys. That lets a job be cut up by key. Counts the rows that have ends but no keys.
 */
GBytes *odm_key_columns_to_routes (const OdmKeyColumns *keys, gsize n_rows, gboolean are_queries,
                                   gsize *n_lacking);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmKeyColumns, odm_key_columns_clear)
