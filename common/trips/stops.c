#include "trips/stops.h"

#include "trips/places.h"

#define POINT_FIELDS (1U << ODM_STOP_LAT | 1U << ODM_STOP_LON)

/* clang-format off */
static const OdmFieldInfo fields[] = {
  { { "id" }, ODM_HOLDS_ID, .wanted = "an id", .flags = ODM_LOOSE_NAMES | ODM_TAKES_FRACTIONS },
  { { "lat" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LATITUDE,
    .flags = ODM_LOOSE_NAMES | ODM_IS_LATITUDE },
  { { "lon" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LONGITUDE,
    .flags = ODM_LOOSE_NAMES | ODM_IS_LONGITUDE },
  { { "point" }, ODM_HOLDS_POINT, .wanted = "a POINT", .lat_field = ODM_STOP_LAT,
    .flags = ODM_LOOSE_NAMES | ODM_OPTIONAL | ODM_NO_COLUMN },
};
/* clang-format on */

static void
validate (OdmRecords *records)
{
  OdmCells *columns = records->columns;
  odm_records_check_places (records, ODM_STOP_LAT);
  guint64 has_point = columns[ODM_STOP_LAT].named | columns[ODM_STOP_LON].named;
  odm_records_reject_unusable (records, POINT_FIELDS, has_point);
  /* Beside an id, it may be an address, or a zone's shape. */
  odm_records_reject (records, ODM_STOP_POINT,
                      columns[ODM_STOP_POINT].named & ~columns[ODM_STOP_ID].usable);
  columns[ODM_STOP_POINT].unreadable = 0;
  odm_records_reject_unusable (records, 1U << ODM_STOP_ID, records->all & ~has_point);
}

static const OdmRecordType stop_type = {
  .one = "place",
  .many = "places",
  .marker = "places",
  .use = "a place",
  .is_strict = TRUE,
  .fields = fields,
  .n_fields = G_N_ELEMENTS (fields),
  .other_names = odm_stop_names,
  .markers = { POINT_FIELDS, 1U << ODM_STOP_ID, 1U << ODM_STOP_POINT },
  .validate = validate,
};

OdmSchema *
odm_stop_schema_new (const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmSchema) schema = odm_schema_new (&stop_type, settings->fields, error);
  return schema && odm_schema_configure (schema, settings, NULL, error) ? g_steal_pointer (&schema)
                                                                        : NULL;
}
