/* A route as steps, and a table of what a model knows about each.
 *
 * A route of n links has n + 1 steps: onto its first link, from each link to the next, and off its
 * last. Each is a turn, and all but the last also lead onto a link. */
#pragma once

#include <glib.h>

#include "model/key-map.h"

/* A model is this many networks, each with its own numbers for every link and turn. */
#define ODM_N_MEMBERS 2
#define ODM_WIDTH 8

/* How well the history knows a step. Each is 0 for an unknown one. */
enum {
  ODM_LINK_USE,   /* ln(trips + 1) */
  ODM_LINK_TRUST, /* trips / (trips + 1) */
  ODM_TURN_USE,
  ODM_TURN_TRUST,
  ODM_N_USAGE_STATS
};

/* Keys are odd, so that 0 can mean none. */
static inline guint64
odm_link_key (const gint64 *link)
{
  return XXH3_64bits (link, sizeof *link) | 1;
}

static inline guint64
odm_turn_key (const gint64 *links, gsize n_links, gsize step)
{
  if (step == 0)
    return XXH3_64bits_withSeed (links, sizeof *links, 1) | 1;
  if (step == n_links)
    return XXH3_64bits_withSeed (links + step - 1, sizeof *links, 2) | 1;
  return XXH3_64bits (links + step - 1, 2 * sizeof *links) | 1;
}

guint64 odm_new_salt (void);

/* So many steps are looked up side by side, for their cache misses to overlap. */
#define ODM_STEPS_AT_A_TIME 128

/* ---- What a model knows ---- */

#define ODM_LANE_SCALE 1024

/* A link, or a turn together with the link that it leads onto. In units of 1 / ODM_LANE_SCALE. */
typedef struct {
  guint64 key;
  gint16 embedding[ODM_N_MEMBERS][ODM_WIDTH];
  gint16 usage[ODM_N_USAGE_STATS];
} OdmEntry;

/* The sums over a route's steps. */
typedef struct {
  float usage[ODM_N_USAGE_STATS];
  float origin_use, destination_use; /* ODM_TURN_USE of the first step and the last */
} OdmRouteUsage;

typedef struct {
  float embedding[ODM_N_MEMBERS][ODM_WIDTH];
  OdmRouteUsage route_usage;
} OdmRouteSums;

typedef struct OdmRouteTable OdmRouteTable;

OdmRouteTable *odm_route_table_new (gsize most_entries, GError **error);
void odm_route_table_free (OdmRouteTable *table);

/* The keys must be odd and differ. */
void odm_route_table_add (OdmRouteTable *table, const OdmEntry *entries, gsize count);

/* The entries by ascending key, to be freed with odm_free. */
OdmEntry *odm_route_table_list (const OdmRouteTable *table, gsize *count, GError **error);

gboolean odm_route_table_has (const OdmRouteTable *table, guint64 key);

void odm_route_table_sum (const OdmRouteTable *table, const gint64 *links, gsize n_links,
                          OdmRouteSums *sums);
