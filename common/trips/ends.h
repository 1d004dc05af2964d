/* The keys that a trip is matched by. An index knows only these, and not that they are links.
 *
 * A query has one of each, its origin and destination. A past trip has up to `window` of each. */
#pragma once

#include "batch/column.h"

/* Both run from the trip's end inwards, and are borrowed. */
typedef struct {
  const gint64 *start_keys, *end_keys;
  gssize end_step;
} OdmEnds;

static inline gint64
odm_ends_get_end_key (const OdmEnds *ends, guint place)
{
  return ends->end_keys[(gssize) place * ends->end_step];
}

/* The column that odm_ends_get reads. */
const OdmColumn *odm_ends_find_column (const OdmBatch *batch, GError **error);

/* Returns how many keys each end has, which is 0 without a route. */
static inline gsize
odm_ends_get (const OdmColumn *routes, gsize row, OdmEnds *ends)
{
  gint64 n_links = routes->offsets[row + 1] - routes->offsets[row];
  if (n_links == 0 || !odm_has_value (routes, row))
    return 0;
  const gint64 *links = (const gint64 *) routes->children->values + routes->offsets[row];
  *ends = (OdmEnds){ links, links + n_links - 1, -1 };
  return (gsize) n_links;
}
