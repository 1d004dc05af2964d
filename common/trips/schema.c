#include "trips/schema.h"

#include "read/rows.h"
#include "trips/column-checks.h"
#include "trips/fixes.h"
#include "trips/groups.h"
#include "trips/places.h"

#define OTHER_END (ODM_OPTIONAL | ODM_LOOSE_NAMES)
#define INCIDENTAL (ODM_OPTIONAL | ODM_INCIDENTAL)

/* A new row is read from every format, and becomes a column. */
/* clang-format off */
static const OdmFieldInfo table[] = {
  { { "order_id", "trip_id", "id" }, ODM_HOLDS_ID, .wanted = "an id", .flags = ODM_NAMES_RECORD },
  { { "link_id", "link_ids", "links" }, ODM_HOLDS_ID_LIST, .wanted = "a list of ids" },
  { { "eta", "ata", "travel_time", "duration" }, ODM_HOLDS_DURATION,
    .wanted = "a number of seconds above 0",
    .if_two_keys = "the travel time; name the one that trips really took" },
  { { "simple_eta" }, ODM_HOLDS_DURATION, .wanted = "a number of seconds" },
  { { "dist", "distance" }, ODM_HOLDS_NUMBER, .wanted = "a finite number", .flags = ODM_IN_METRES },
  { { "depart", "departure", "start_time" }, ODM_HOLDS_TIME, .wanted = "a time",
    .needed_by = "past" },
  { { "origin" }, ODM_HOLDS_ID, .wanted = "an id or a POINT",
    .flags = OTHER_END | ODM_TAKES_FRACTIONS, .lat_field = ODM_FIELD_ORIGIN_LAT },
  { { "destination" }, ODM_HOLDS_ID, .wanted = "an id or a POINT",
    .flags = OTHER_END | ODM_TAKES_FRACTIONS, .lat_field = ODM_FIELD_DESTINATION_LAT },
  { { "origin_lat" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LATITUDE,
    .flags = OTHER_END | ODM_IS_LATITUDE },
  { { "origin_lon" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LONGITUDE,
    .flags = OTHER_END | ODM_IS_LONGITUDE },
  { { "destination_lat" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LATITUDE,
    .flags = OTHER_END | ODM_IS_LATITUDE },
  { { "destination_lon" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LONGITUDE,
    .flags = OTHER_END | ODM_IS_LONGITUDE },
  { { "track" }, ODM_HOLDS_TRACK, .wanted = "a list of [lon, lat] or a LINESTRING",
    .flags = OTHER_END },
  { { "lats" }, ODM_HOLDS_NUMBER_LIST, .wanted = "a list of numbers", .flags = OTHER_END },
  { { "lons" }, ODM_HOLDS_NUMBER_LIST, .wanted = "a list of numbers", .flags = OTHER_END },
  { { "times" }, ODM_HOLDS_NUMBER_LIST, .wanted = "a list of seconds", .flags = INCIDENTAL },
  { { "driven" }, ODM_HOLDS_NUMBER, .wanted = "a number of metres",
    .flags = INCIDENTAL | ODM_IN_METRES },
  { { "moving" }, ODM_HOLDS_FLAG, .wanted = "true, false, 0 or 1", .flags = INCIDENTAL },
  { { "slice_id" }, ODM_HOLDS_NUMBER, .wanted = "a number from 0 to 287",
    .flags = ODM_NO_COLUMN | ODM_OPTIONAL },
  { { "arrive" }, ODM_HOLDS_TIME, .wanted = "a time",
    .flags = ODM_NO_COLUMN | ODM_OPTIONAL | ODM_LOOSE_NAMES },
  { { "origin_point" }, ODM_HOLDS_POINT, .flags = ODM_NO_COLUMN | OTHER_END,
    .wanted = "a POINT (if it is a zone, name its key as origin in fields)",
    .lat_field = ODM_FIELD_ORIGIN_LAT },
  { { "destination_point" }, ODM_HOLDS_POINT, .flags = ODM_NO_COLUMN | OTHER_END,
    .wanted = "a POINT (if it is a zone, name its key as destination in fields)",
    .lat_field = ODM_FIELD_DESTINATION_LAT },
};
/* clang-format on */

/* An order that never ended has nothing to teach. With an eta, its ends just have other names. */
static gboolean
is_cancelled (guint32 fields)
{
  return fields >> ODM_FIELD_ORDER_ID & 1
         && !(fields & (1U << ODM_FIELD_ETA | 1U << ODM_FIELD_ARRIVE));
}

const OdmRecordType odm_trip_type = {
  .one = "trip",
  .many = "trips",
  .marker = "links",
  .fields = table,
  .n_fields = G_N_ELEMENTS (table),
  .use = "history",
  .made_from = &odm_fix_type,
  .other_names = odm_trip_names,
  .markers = { ODM_ROUTE_FIELDS, ODM_ZONE_FIELDS, ODM_POINT_FIELDS, ODM_TRACK_FIELDS,
               ODM_LINE_FIELDS, ODM_GEOMETRY_FIELDS },
  .may_lack_markers = is_cancelled,
  .validate = odm_trips_validate,
  .explain = odm_trips_explain,
  .gather = odm_trips_gather_stats,
  .check = odm_trips_check_stats,
  .to_block = odm_trips_to_block,
};

guint32
odm_trip_fields_find_whole (guint32 fields)
{
  guint32 whole = 0;
  for (gsize i = 0; i < ODM_MOST_MARKERS; i++)
    whole |= (odm_trip_type.markers[i] & ~fields) == 0 ? odm_trip_type.markers[i] : 0;
  return whole;
}

guint
odm_fields_get_kinds (guint32 fields)
{
  return (fields & ODM_ROUTE_FIELDS ? 1U << ODM_ENDS_LINKS : 0)
         | (fields & ODM_ZONE_FIELDS ? 1U << ODM_ENDS_ZONES : 0)
         | (fields & (ODM_POINT_FIELDS | ODM_TRACK_FIELDS | ODM_LINE_FIELDS | ODM_GEOMETRY_FIELDS)
                ? 1U << ODM_ENDS_POINTS
                : 0);
}

static void
choose_ends (OdmSchema *schema, const OdmSettings *settings)
{
  guint asked = (settings->more_ends | 1U << settings->ends) & ~(1U << ODM_ENDS_AUTO);
  guint32 chosen = 0;
  for (guint field = 0; field < ODM_N_FIELDS; field++)
    chosen |= odm_is_set (schema->choices[field]) ? 1U << field : 0;
  schema->wanted = asked | odm_fields_get_kinds (chosen & ~ODM_ROUTE_FIELDS);
  if (asked == 1U << ODM_ENDS_LINKS)
    schema->takes_fractions = 0;
}

OdmSchema *
odm_trip_schema_new (const OdmSettings *settings, const OdmHistoryNeeds *history, GError **error)
{
  OdmSettings none = { 0 };
  settings = settings ? settings : &none;
  g_autoptr (OdmSchema) schema = odm_schema_new (&odm_trip_type, settings->fields, error);
  g_auto (GStrv) needed = schema ? odm_same_list_columns (settings->same, error) : NULL;
  if (!needed || !odm_schema_configure (schema, settings, needed, error))
    return NULL;
  choose_ends (schema, settings);
  schema->list_ends = history ? history->window : (gsize) settings->route_ends;
  if (history)
    odm_schema_pass_over (schema, schema->incidental);
  else if (!settings->wants_driven && (settings->route_ends || settings->more_ends))
    odm_schema_pass_over (schema, 1U << ODM_FIELD_TIMES | 1U << ODM_FIELD_DRIVEN);
  schema->checked = settings->wants_driven ? 1U << ODM_FIELD_DRIVEN : 0;
  schema->gives_neighbours = history || settings->learn;
  schema->min_age = settings->neighbours == ODM_NEIGHBOURS_PAST ? settings->min_age : INFINITY;
  if (history) {
    schema->is_history = TRUE;
    schema->required = history->needs_depart ? 1U << ODM_FIELD_DEPART : 0;
  }
  return g_steal_pointer (&schema);
}

GBytes *
odm_trips_new_empty_block (void)
{
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (NULL, NULL, NULL);
  g_autoptr (OdmRows) rows = odm_rows_new (schema);
  return odm_rows_to_block (rows);
}
