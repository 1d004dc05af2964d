#include "trips/fixes.h"

#include "trips/places.h"

#define NEEDED_FIELDS ((1U << ODM_FIX_OCCUPIED) - 1)

/* clang-format off */
static const OdmFieldInfo fields[] = {
  { { "vehicle" }, ODM_HOLDS_ID, .wanted = "an id",
    .flags = ODM_LOOSE_NAMES | ODM_TAKES_FRACTIONS },
  { { "time" }, ODM_HOLDS_TIME, .wanted = "a time", .flags = ODM_LOOSE_NAMES },
  { { "lat" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LATITUDE, .flags = ODM_LOOSE_NAMES },
  { { "lon" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LONGITUDE, .flags = ODM_LOOSE_NAMES },
  { { "occupied" }, ODM_HOLDS_FLAG, .wanted = "true, false or a number", .flags = ODM_LOOSE_NAMES },
};
/* clang-format on */

static void
validate (OdmRecords *records)
{
  odm_records_check_places (records, ODM_FIX_LAT);
  odm_records_reject_unusable (records, NEEDED_FIELDS, records->all);
  odm_records_reject (records, ODM_FIX_OCCUPIED, records->columns[ODM_FIX_OCCUPIED].unreadable);
}

static const char *
explain (const OdmRecords *records, gsize row, guint field)
{
  return field == ODM_FIX_LAT && odm_records_is_at_zero (records, row, field)
             ? "it is at (0, 0), which stands for no place"
             : NULL;
}

const OdmRecordType odm_fix_type = {
  .one = "fix",
  .many = "fixes",
  .marker = "places",
  .use = "a fix",
  .fields = fields,
  .n_fields = G_N_ELEMENTS (fields),
  .other_names = odm_fix_names,
  .markers = { NEEDED_FIELDS },
  .validate = validate,
  .explain = explain,
};

OdmSchema *
odm_fix_schema_new (const OdmSettings *settings, GError **error)
{
  if (odm_is_set (settings->keep)) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "keep is for trips, and these are fixes; leave it out, and join by vehicle later");
    return NULL;
  }
  g_autoptr (OdmSchema) schema = odm_schema_new (&odm_fix_type, settings->fields, error);
  if (!schema || !odm_schema_configure (schema, settings, NULL, error))
    return NULL;
  schema->is_history = schema->leaves_gaps = TRUE;
  return g_steal_pointer (&schema);
}
