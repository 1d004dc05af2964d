#include "trips/fixes.h"

#include "read/convert.h"
#include "read/dialect/values/times.h"
#include "trips/places.h"

#define PLACE_FIELDS (1U << ODM_FIX_LAT | 1U << ODM_FIX_LON)
#define TIME_FIELD (1U << ODM_FIX_TIME)

/* No one vehicle gets further than this from one fix to the next, but by a rare glitch. */
#define GLITCH_METRES 200
#define FASTEST 100 /* metres a second */
#define FEW_JUMPS 4
#define LONG_RUN 10

enum {
  FIXES,
  STEPS,
  JUMPS,
  LEVELS,
  DAY_NUMBERS
};

/* In place of maxima: of the run of fixes whose times rise, and of the last long one before it. */
enum {
  RUN_LENGTH,
  RUN_START,
  RUN_END,
  EARLIER_START,
  EARLIER_END
};

/* clang-format off */
static const OdmFieldInfo fields[] = {
  { { "vehicle" }, ODM_HOLDS_ID, .wanted = "an id",
    .flags = ODM_LOOSE_NAMES | ODM_TAKES_FRACTIONS | ODM_NAMES_INPUT },
  { { "time" }, ODM_HOLDS_TIME, .wanted = "a time", .flags = ODM_LOOSE_NAMES },
  { { "lat" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LATITUDE,
    .flags = ODM_LOOSE_NAMES | ODM_IS_LATITUDE },
  { { "lon" }, ODM_HOLDS_NUMBER, .wanted = ODM_WANTED_LONGITUDE,
    .flags = ODM_LOOSE_NAMES | ODM_IS_LONGITUDE },
  { { "occupied" }, ODM_HOLDS_FLAG, .wanted = "true, false or a number", .flags = ODM_LOOSE_NAMES },
  { { "point" }, ODM_HOLDS_POINT, .wanted = "a POINT", .lat_field = ODM_FIX_LAT,
    .flags = ODM_LOOSE_NAMES | ODM_OPTIONAL | ODM_NO_COLUMN },
  { { "north_south" }, ODM_HOLDS_ID, .flags = ODM_LOOSE_NAMES | ODM_OPTIONAL | ODM_NO_COLUMN },
  { { "east_west" }, ODM_HOLDS_ID, .flags = ODM_LOOSE_NAMES | ODM_OPTIONAL | ODM_NO_COLUMN },
};
/* clang-format on */

static void
name_vehicles_by_input (OdmRecords *records)
{
  OdmCells *vehicles = &records->columns[ODM_FIX_VEHICLE];
  if (vehicles->named || odm_is_set (records->schema->choices[ODM_FIX_VEHICLE])
      || (!records->is_table
          && odm_records_ask (records, ODM_ASK_FIELDS).fields >> ODM_FIX_VEHICLE & 1))
    return;
  OdmValue name = { ODM_VALUE_SIGNED, .integer = 0 };
  if (records->input_name)
    name = (OdmValue){ ODM_VALUE_STRING, .text = records->input_name,
                       .size = strlen (records->input_name) };
  odm_value_to_id (&name, vehicles->ids);
  for (gsize row = 1; row < records->length; row++)
    vehicles->ids[row] = vehicles->ids[0];
  vehicles->usable = records->all;
}

/* Buses use the name `occupancy` for how full they are, and an empty bus is still on its trip. */
static guint64
find_levels (const OdmRecords *records)
{
  const OdmCells *flags = &records->columns[ODM_FIX_OCCUPIED];
  guint64 levels = 0;
  ODM_FOR_BITS (row, flags->usable | flags->unreadable)
    if (flags->numbers[row] != 0 && flags->numbers[row] != 1
        && odm_records_get_key (records, ODM_FIX_OCCUPIED, row)->name
               == *odm_fix_names[ODM_FIX_OCCUPIED].names)
      levels |= (guint64) 1 << row;
  return levels;
}

/* Loggers follow NMEA, and give the sign as a letter beside the degrees. */
static void
apply_hemisphere (OdmCells *degrees, OdmCells *letters, const char *negative)
{
  ODM_FOR_BITS (row, degrees->usable & letters->usable) {
    const OdmId *letter = &letters->ids[row];
    if (letter->form == ODM_ID_STRING && letter->text_size > 0
        && letter->text_size <= strlen (negative)
        && g_ascii_strncasecmp (letter->text, negative, letter->text_size) == 0)
      degrees->numbers[row] = -fabs (degrees->numbers[row]);
  }
  letters->unreadable = 0;
}

static void
validate (OdmRecords *records)
{
  apply_hemisphere (&records->columns[ODM_FIX_LAT], &records->columns[ODM_FIX_NORTH_SOUTH],
                    "south");
  apply_hemisphere (&records->columns[ODM_FIX_LON], &records->columns[ODM_FIX_EAST_WEST], "west");
  name_vehicles_by_input (records);
  odm_records_check_places (records, ODM_FIX_LAT);
  odm_records_reject_unusable (records, 1U << ODM_FIX_VEHICLE | TIME_FIELD, records->all);
  odm_records_reject (records, ODM_FIX_POINT, records->columns[ODM_FIX_POINT].named);
  odm_records_reject_unusable (records, PLACE_FIELDS, records->all);
  odm_records_reject (records, ODM_FIX_OCCUPIED,
                      records->columns[ODM_FIX_OCCUPIED].unreadable & ~find_levels (records));
}

static const char *
explain (const OdmRecords *records, gsize row, guint field)
{
  if (!records->typed && records->each[row].fields == 0)
    return "it has no time and no place, and holds no list of fixes that have both; name their "
           "keys with fields, as time=KEY,lat=KEY,lon=KEY";
  return field == ODM_FIX_LAT && odm_records_is_at_zero (records, row, field)
             ? "it is at (0, 0), which stands for no place"
             : NULL;
}

/* As when a fleet's log has one vehicle after another. */
static gboolean
goes_over_time_again (guint64 *runs, double time)
{
  guint64 second = (guint64) MAX (time, 0);
  if (second < runs[RUN_END] && runs[RUN_LENGTH] >= LONG_RUN) {
    runs[EARLIER_START] = runs[RUN_START];
    runs[EARLIER_END] = runs[RUN_END];
  }
  if (second < runs[RUN_END] || runs[RUN_LENGTH] == 0) {
    runs[RUN_START] = second;
    runs[RUN_LENGTH] = 0;
  }
  runs[RUN_END] = second;
  return ++runs[RUN_LENGTH] > 2 && second > runs[EARLIER_START] && second < runs[EARLIER_END];
}

static void
gather (const OdmRecords *records, OdmColumnStats *stats)
{
  const OdmCells *columns = records->columns;
  const double *times = columns[ODM_FIX_TIME].numbers, *lats = columns[ODM_FIX_LAT].numbers,
               *lons = columns[ODM_FIX_LON].numbers;
  stats->sums[LEVELS] += (guint64) __builtin_popcountll (find_levels (records));
  stats->sums[FIXES] += records->length;
  ODM_FOR_BITS (row, times[0] > 86400 ? 0 : columns[ODM_FIX_TIME].usable) {
    OdmValue time = odm_records_get_value (records, ODM_FIX_TIME, row);
    stats->sums[DAY_NUMBERS] += odm_is_spreadsheet_date (&time) ? 1 : 0;
  }
  guint64 sound = records->all & ~records->rejected & ~columns[ODM_FIX_VEHICLE].named;
  ODM_FOR_BITS (row, records->schema->named_by_input ? sound : 0) {
    gsize last = (sound << 1) >> row & 1 ? row - 1 : row;
    double degrees =
        hypot (lats[row] - lats[last], (lons[row] - lons[last]) * odm_cos_degrees (lats[row]));
    stats->sums[STEPS]++;
    stats->sums[JUMPS] += goes_over_time_again (stats->maxima, times[row])
                          || degrees * ODM_METRES_A_DEGREE
                                 > GLITCH_METRES + FASTEST * fabs (times[row] - times[last]);
  }
}

static gboolean
check (const OdmColumnStats *stats, G_GNUC_UNUSED const OdmSchema *schema, const char *name,
       G_GNUC_UNUSED const OdmListener *listener, GError **error)
{
  if (2 * stats->sums[DAY_NUMBERS] > stats->sums[FIXES])
    return odm_fail_day_numbers (name, "time", error);
  gboolean has_levels = stats->sums[LEVELS] > 0;
  if (!has_levels
      && (stats->sums[JUMPS] < FEW_JUMPS || 4 * stats->sums[JUMPS] < stats->sums[STEPS]))
    return TRUE;
  const char *field = has_levels ? "occupied" : "vehicle";
  g_autofree char *none = odm_spell_fields ((const char *[]){ field, "", NULL }),
                  *some = odm_spell_fields (
                      (const char *[]){ field, has_levels ? "occupancy" : NULL, NULL });
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   has_levels
                       ? "%s: occupancy has other values than 0 and 1, so it may be a level of "
                         "crowding; set %s if 0 means that a taxi is free, or %s to cut at stops"
                       : "%s: the fixes name no vehicle, but jump about in place or time as those "
                         "of several do; "
                         "set %s, give each vehicle a file of its own, or set %s if it is only one",
                   name, some, none);
}

const OdmRecordType odm_fix_type = {
  .one = "fix",
  .many = "fixes",
  .marker = "places",
  .use = "a fix",
  .fields = fields,
  .n_fields = G_N_ELEMENTS (fields),
  .other_names = odm_fix_names,
  .markers = { TIME_FIELD | PLACE_FIELDS, TIME_FIELD | 1U << ODM_FIX_POINT },
  .validate = validate,
  .explain = explain,
  .gather = gather,
  .check = check,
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
