/* The keys that a trip is matched by: origin and destination, the first and last link of its route.
 * A history's start and end keys are the windows that the schema leaves of the route. */
#include "batch/block.h"
#include "trips/schema.h"

/* The places of the columns in a block. The other fields follow. */
enum {
  ORDER_ID,
  ORIGIN,
  DESTINATION,
  LINK_ID
};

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
  const gint64 *links = routes->children->values, *offsets = routes->offsets;
  for (gsize row = 0; row < n_rows; row++) {
    gboolean has_route = offsets[row + 1] > offsets[row];
    origins[row] = has_route ? links[offsets[row]] : 0;
    destinations[row] = has_route ? links[offsets[row + 1] - 1] : 0;
  }
  return block;
}
