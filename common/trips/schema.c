#include "trips/schema.h"

#include "read/rows.h"

/* A new row is read from every format, and becomes a column. */
/* clang-format off */
static const OdmFieldInfo fields[] = {
  { { "order_id", "trip_id", "id" }, ODM_HOLDS_ID, .wanted = "an id",
    .flags = ODM_NAMES_RECORD, .needed_by = "others" },
  { { "link_id", "link_ids", "links" }, ODM_HOLDS_ID_LIST, .wanted = "a list of ids",
    .flags = ODM_MARKS_RECORD },
  { { "eta", "ata", "travel_time", "duration" }, ODM_HOLDS_DURATION,
    .wanted = "a number of seconds above 0",
    .if_two_keys = "the travel time; name the one that trips really took" },
  { { "simple_eta" }, ODM_HOLDS_DURATION, .wanted = "a number of seconds" },
  { { "dist", "distance" }, ODM_HOLDS_NUMBER, .wanted = "a finite number" },
  { { "depart", "departure", "start_time" }, ODM_HOLDS_TIME, .wanted = "a time",
    .needed_by = "past" },
  { { "slice_id" }, ODM_HOLDS_NUMBER, .wanted = "a number from 0 to 287", .flags = ODM_NO_COLUMN },
};
/* clang-format on */

const OdmRecordType odm_trip_type = {
  .one = "trip",
  .many = "trips",
  .marker = "links",
  .fields = fields,
  .n_fields = G_N_ELEMENTS (fields),
  .validate = odm_trips_validate,
  .to_block = odm_trips_add_ends,
};

OdmSchema *
odm_trip_schema_new (const char *choices, const OdmHistoryNeeds *history, GError **error)
{
  OdmSchema *schema = odm_schema_new (&odm_trip_type, choices, error);
  if (schema && history) {
    schema->is_history = TRUE;
    schema->list_ends = history->window;
    schema->required = (history->needs_depart ? 1U << ODM_FIELD_DEPART : 0)
                       | (history->needs_order_id ? 1U << ODM_FIELD_ORDER_ID : 0);
  }
  return schema;
}

GBytes *
odm_trips_new_empty_block (void)
{
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (NULL, NULL, NULL);
  g_autoptr (OdmRows) rows = odm_rows_new (schema);
  return odm_rows_to_block (rows);
}
