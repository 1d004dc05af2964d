#include "trips/ends.h"

#include "batch/block.h"
#include "support/error.h"
#include "trips/schema.h"

/* The places of the columns in a block. The other fields follow. */
enum {
  ORDER_ID,
  ORIGIN,
  DESTINATION,
  LINK_ID
};

const OdmColumn *
odm_ends_find_column (const OdmBatch *batch, GError **error)
{
  const OdmColumn *routes = odm_batch_require_column (batch, "link_id", ODM_TYPE_LIST, error);
  if (!routes || routes->children->type == ODM_TYPE_INT64)
    return routes;
  odm_fail (error, ODM_JOB_ERROR_FORMAT,
            "the column 'link_id' is not a list of integers; give your own column another name");
  return NULL;
}

GBytes *
odm_trips_add_ends (const OdmColumn *table, gsize n_rows)
{
  const OdmColumn *routes = &table->children[ODM_FIELD_LINK_ID];
  OdmColumn columns[ODM_MOST_FIELDS + 2];
  columns[ORDER_ID] = table->children[ODM_FIELD_ORDER_ID];
  columns[ORIGIN] = columns[DESTINATION] = (OdmColumn){
    .name = "origin", .type = ODM_TYPE_INT64, .length = n_rows, .validity = routes->validity
  };
  columns[DESTINATION].name = "destination";
  for (gsize field = ODM_FIELD_LINK_ID; field < table->n_children; field++)
    columns[LINK_ID + field - ODM_FIELD_LINK_ID] = table->children[field];

  GBytes *block = odm_block_new (ODM_ROLE_PLAIN, "", n_rows, columns, table->n_children + 2);
  gint64 *origins = odm_block_get_values (block, ORIGIN);
  gint64 *destinations = odm_block_get_values (block, DESTINATION);
  for (gsize row = 0; row < n_rows; row++) {
    OdmEnds ends;
    gboolean has_route = odm_ends_get (routes, row, &ends) > 0;
    origins[row] = has_route ? *ends.start_keys : 0;
    destinations[row] = has_route ? *ends.end_keys : 0;
  }
  return block;
}
