/* Which columns a block of trips has. A route's are always there, and others if a record had them.
 */
#include "batch/column-builder.h"
#include "batch/logical-type.h"
#include "trips/ends.h"
#include "trips/schema.h"

enum {
  ORDER_ID,
  ORIGIN,
  DESTINATION,
  N_LEADING
};

static inline gint64
get_route_end (const OdmColumn *routes, gsize row, guint side)
{
  OdmEnds ends;
  return odm_ends_get (routes, row, &ends) == 0 ? 0
         : side == ORIGIN                       ? *ends.start_keys
                                                : *ends.end_keys;
}

/* A trip's zone, and else its route's first or last link. Its type is that of a route's while it
 * can be. */
static OdmColumn
merge_ends (OdmColumnBuilder *owner, const OdmColumn *fields, guint side)
{
  const OdmColumn *routes = &fields[ODM_FIELD_LINK_ID], *origins = &fields[ODM_FIELD_ORIGIN],
                  *zones = origins + side - ORIGIN;
  OdmColumn merged = *zones;
  if (routes->children->length > 0) {
    OdmColumnBuilder *ids = odm_column_builder_add_child (owner, zones->name, ODM_TYPE_ID);
    for (gsize row = 0; row < routes->length; row++) {
      if (odm_has_value (routes, row)
          && !(odm_has_value (origins, row) && odm_has_value (origins + 1, row))) {
        odm_column_builder_add_id (ids, &(OdmId){ .key = get_route_end (routes, row, side) });
      } else if (odm_has_value (zones, row)) {
        OdmId zone = odm_get_id (zones, row);
        odm_column_builder_add_id (ids, &zone);
      } else {
        odm_column_builder_add_missing (ids);
      }
    }
    merged = odm_column_builder_view (ids);
  }
  merged.type = merged.n_children > 0 ? ODM_TYPE_ID : ODM_TYPE_INT64;
  return merged;
}

/* The reader has a track's numbers in one run. */
static OdmColumn
pair_up (OdmColumnBuilder *owner, const OdmColumn *runs)
{
  OdmColumnBuilder *tracks = odm_tracks_add_column (owner);
  const double *numbers = runs->children->values;
  for (gsize row = 0; row < runs->length; row++)
    odm_tracks_add (tracks, numbers + runs->offsets[row],
                    (gsize) (runs->offsets[row + 1] - runs->offsets[row]) / 2);
  return odm_column_builder_view (tracks);
}

/* See odm_schema_has_stand_in. */
static OdmColumn
stand_in (OdmColumn kept, const OdmColumn *fields, guint32 fields_seen)
{
  for (guint field = ODM_FIELD_TIMES; field <= ODM_FIELD_MOVING; field++) {
    if (fields_seen >> field & 1 && odm_format_get_kind (kept.format) == ODM_LOGICAL_NULL
        && g_ascii_strcasecmp (odm_column_get_written_name (&kept), fields[field].name) == 0) {
      OdmColumn column = fields[field];
      column.name = kept.name;
      column.flags = kept.flags;
      return column;
    }
  }
  return kept;
}

GBytes *
odm_trips_to_block (const OdmColumn *table, gsize n_rows, guint32 fields_seen)
{
  const OdmColumn *fields = table->children, *routes = &fields[ODM_FIELD_LINK_ID];
  g_autoptr (OdmColumnBuilder) owner = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  g_autofree OdmColumn *columns = g_new (OdmColumn, table->n_children);
  gboolean has_zones = (fields_seen & ODM_ZONE_FIELDS) == ODM_ZONE_FIELDS;
  guint32 shown = odm_trip_fields_find_whole (fields_seen) & ~ODM_ROUTE_FIELDS;

  columns[ORDER_ID] = fields[ODM_FIELD_ORDER_ID];
  for (guint side = ORIGIN; side <= DESTINATION; side++) {
    const OdmColumn *zones = &fields[ODM_FIELD_ORIGIN + side - ORIGIN];
    OdmColumn ends = { zones->name, ODM_TYPE_INT64, n_rows, .validity = routes->validity };
    columns[side] = has_zones          ? merge_ends (owner, fields, side)
                    : routes->is_blank ? odm_column_make_blank (ends, n_rows, routes->offsets)
                                       : ends;
    columns[side].flags = has_zones ? ODM_COLUMN_FIELD : 0;
  }
  gsize n_columns = N_LEADING;
  columns[n_columns++] = *routes;
  for (guint field = ODM_FIELD_ORIGIN_LAT; field <= ODM_FIELD_LONS; field++) {
    gboolean is_shown = (shown >> field & 1) != 0;
    if (!is_shown
        && !(ODM_POINT_FIELDS >> field & 1 && fields[field].length > 0
             && shown & (ODM_TRACK_FIELDS | ODM_LINE_FIELDS)))
      continue;
    columns[n_columns] = field == ODM_FIELD_TRACK ? pair_up (owner, &fields[field]) : fields[field];
    columns[n_columns++].flags = is_shown ? ODM_COLUMN_FIELD : 0;
  }
  for (guint field = ODM_FIELD_ETA; field <= ODM_FIELD_DEPART; field++) {
    columns[n_columns] = fields[field];
    columns[n_columns++].flags |= shown ? ODM_COLUMN_FIELD : 0;
  }
  for (guint field = ODM_FIELD_TIMES; field <= ODM_FIELD_MOVING; field++) {
    if (!(fields_seen >> field & 1))
      continue;
    guint32 beside =
        field == ODM_FIELD_MOVING ? shown : shown & (ODM_TRACK_FIELDS | ODM_LINE_FIELDS);
    columns[n_columns] = fields[field];
    columns[n_columns++].flags =
        beside && odm_column_has_any_value (&fields[field]) ? ODM_COLUMN_FIELD : 0;
  }
  for (gsize kept = ODM_FIELD_SLICE_ID; kept < table->n_children; kept++)
    columns[n_columns++] = stand_in (fields[kept], fields, fields_seen);

  GBytes *block = odm_block_new (ODM_ROLE_PLAIN, "", n_rows, columns, n_columns);
  for (guint side = ORIGIN; side <= DESTINATION && !has_zones && !routes->is_blank; side++) {
    gint64 *keys = odm_block_get_values (block, side);
    for (gsize row = 0; row < n_rows; row++)
      keys[row] = get_route_end (routes, row, side);
  }
  return block;
}
