#include "trips/column-checks.h"

#include "read/dialect/values/times.h"
#include "support/count.h"
#include "trips/schema.h"

#define DAY 86400
#define SLICE 300
#define LONGEST_USUAL_TRIP (12 * 3600)
#define YEAR_2100 4102444800.0

/* A pattern means nothing in fewer trips. The second is for those that chance makes more often. */
#define FEW 8
#define MANY 100

/* Smaller numbers survive printing and float32. Larger ones are hashes of names. */
#define SMALLEST_ROUNDED 100000000
#define SMALLEST_HASH ((gint64) 1 << 56)

#define PAIRS_OF_NUMBERS                                                                           \
  "origin seems to hold coordinates, but either could be the latitude; split them "                \
  "into columns, or write them like POINT (lon lat)"

enum {
  ETAS,
  LONG_ETAS,
  SHORT_ETAS,
  INSTANT_ETAS,
  GUESSES,
  LONG_GUESSES,
  DEPARTS,
  LATE_DEPARTS,
  DEPARTS_IN_THOUSANDS,
  DEPARTS_IN_FLOAT32,
  DEPARTS_IN_DAYS,
  DAY_NUMBERS,
  DIGIT_DATES,
  SMALL_DEPARTS,
  BARE_DATES,
  SLICED_DEPARTS,
  ROUTES,
  ONE_LINK_ROUTES,
  TWO_LINK_ROUTES,
  MIXED_ROUTES,
  ROUNDED_ROUTES,
  IDS,
  ROUNDED_IDS,
  REPEATED_IDS,
  SCALED_GUESSES,
  STRAY_GUESSES,
  DRIVEN_IN_MILES,
  DRIVEN_IN_METRES,
  SPANNED_ETAS,
  STRAY_ETAS,
  ZONE_SETS,
  POINT_LIKE_SETS,
  BY_UNIT,
  N_SUMS = BY_UNIT + ODM_N_TIME_UNITS
};

/* Each takes two maxima: that of its bits, and that of their complement. */
enum {
  ORIGINS = 0,
  DESTINATIONS = 2,
  SECONDS = 4
};

G_STATIC_ASSERT (N_SUMS <= G_N_ELEMENTS ((OdmColumnStats){ 0 }.sums));

/* ---- Gathering ---- */

static inline void
widen_range (OdmColumnStats *stats, guint range, gint64 value)
{
  stats->maxima[range] = MAX (stats->maxima[range], (guint64) value);
  stats->maxima[range + 1] = MAX (stats->maxima[range + 1], ~(guint64) value);
}

static inline gboolean
is_hash (gint64 key)
{
  return key >= SMALLEST_HASH || key <= -SMALLEST_HASH;
}

static inline gboolean
looks_rounded (gint64 key)
{
  return key >= SMALLEST_ROUNDED && !is_hash (key)
         && (key % 10 == 0 || (gint64) (float) key == key);
}

static inline guint64
count_above (const OdmCells *column, gsize length, double limit)
{
  return column->usable ? odm_count_between (column->numbers, length, limit, INFINITY) : 0;
}

static void
gather_durations (const OdmRecords *records, guint64 *sums)
{
  const OdmCells *etas = &records->columns[ODM_FIELD_ETA],
                 *guesses = &records->columns[ODM_FIELD_SIMPLE_ETA];
  guint64 n_etas = count_above (etas, records->length, 0);
  sums[ETAS] += n_etas;
  sums[LONG_ETAS] += count_above (etas, records->length, LONGEST_USUAL_TRIP);
  sums[SHORT_ETAS] += n_etas - count_above (etas, records->length, nextafter (60, 0));
  sums[INSTANT_ETAS] += n_etas - count_above (etas, records->length, nextafter (1, 0));
  sums[GUESSES] += count_above (guesses, records->length, 0);
  sums[LONG_GUESSES] += count_above (guesses, records->length, LONGEST_USUAL_TRIP);
}

/* A planner's time is no unit's factor away from the real one. */
static void
gather_units (const OdmRecords *records, guint64 *sums)
{
  const OdmCells *etas = &records->columns[ODM_FIELD_ETA],
                 *guesses = &records->columns[ODM_FIELD_SIMPLE_ETA];
  sums[DRIVEN_IN_MILES] += records->length_unit > 1;
  sums[DRIVEN_IN_METRES] += records->length_unit == 1;
  ODM_FOR_BITS (unit, records->units)
    sums[BY_UNIT + unit]++;
  ODM_FOR_BITS (row, records->units > 1 ? etas->usable & guesses->usable : 0) {
    double ratio = guesses->numbers[row] / etas->numbers[row];
    sums[SCALED_GUESSES]++;
    sums[STRAY_GUESSES] += ratio > 0 && (ratio < 0.1 || ratio > 10);
  }
}

/* Rounded times and long stops leave a duration within this factor of its start and end. */
static void
gather_spans (const OdmRecords *records, guint64 *sums)
{
  const double factor = 30;
  const OdmCells *etas = &records->columns[ODM_FIELD_ETA],
                 *departs = &records->columns[ODM_FIELD_DEPART],
                 *arrivals = &records->columns[ODM_FIELD_ARRIVE];
  ODM_FOR_BITS (row, etas->named & etas->usable & departs->usable & arrivals->usable
                         & ~(departs->by_clock ^ arrivals->by_clock)) {
    double eta = etas->numbers[row], span = arrivals->numbers[row] - departs->numbers[row];
    gboolean counts = eta > 0 && span > 0 && span < LONGEST_USUAL_TRIP;
    sums[SPANNED_ETAS] += counts;
    sums[STRAY_ETAS] += counts && (eta > factor * span || factor * eta < span);
  }
}

/* The first of each set of records will do. Coarser pairs may well be meant as cells. */
static void
gather_zones (const OdmRecords *records, guint64 *sums)
{
  static GRegex *pair;
  const OdmCells *origins = &records->columns[ODM_FIELD_ORIGIN];
  const OdmId *id = origins->ids;
  if (!(origins->usable & ~records->columns[ODM_FIELD_LINK_ID].usable & 1))
    return;
  if (g_once_init_enter (&pair))
    g_once_init_leave (&pair, g_regex_new ("^[[(]?-?\\d+\\.\\d{4,}[, ]+-?\\d+\\.\\d{4,}[])]?$",
                                           G_REGEX_RAW, 0, NULL));
  sums[ZONE_SETS]++;
  sums[POINT_LIKE_SETS] +=
      id->form == ODM_ID_STRING && memchr (id->text, '.', id->text_size)
      && g_regex_match_full (pair, id->text, (gssize) id->text_size, 0, 0, NULL, NULL);
}

/* For the few departures whose spelling matters. */
static void
gather_spelling (const OdmRecords *records, gsize row, double time, guint64 *sums)
{
  const OdmValue given = odm_records_get_value (records, ODM_FIELD_DEPART, row), *value = &given;
  gboolean is_midnight = fmod (odm_zone_to_local (records->schema->zone, time), DAY) == 0;
  gboolean is_date = is_midnight && records->columns[ODM_FIELD_DEPART].local >> row & 1;
  double number;
  sums[BARE_DATES] += is_date ? 1 : 0;
  sums[DIGIT_DATES] += is_date && odm_value_to_number (value, &number) && number < 1e8 ? 1 : 0;
  sums[DAY_NUMBERS] += odm_is_spreadsheet_date (value) ? 1 : 0;
}

/* These matter only if they hold for every departure, so the first that breaks them ends them. */
static void
gather_rounding (const OdmCells *departs, guint64 *sums)
{
  guint64 n_seen = 0, in_thousands = 0, in_float32 = 0, in_days = 0;
  ODM_FOR_BITS (row, departs->usable) {
    gint64 seconds = (gint64) CLAMP (departs->numbers[row], 0, ODM_SECONDS_LIMIT);
    gboolean is_whole = seconds >= SMALLEST_ROUNDED && (double) seconds == departs->numbers[row];
    in_thousands += is_whole && seconds % 1000 == 0;
    in_float32 += is_whole && (gint64) (float) seconds == seconds;
    in_days += is_whole && seconds % DAY == 0;
    if (MAX (MAX (in_thousands, in_float32), in_days) < ++n_seen)
      break;
  }
  sums[DEPARTS_IN_THOUSANDS] += in_thousands;
  sums[DEPARTS_IN_FLOAT32] += in_float32;
  sums[DEPARTS_IN_DAYS] += in_days;
}

static void
gather_departs (const OdmRecords *records, OdmColumnStats *stats)
{
  const OdmCells *departs = &records->columns[ODM_FIELD_DEPART];
  guint64 *sums = stats->sums, given = departs->named;
  if (records->typed >> ODM_FIELD_DEPART & 1)
    given &= departs->present;
  else
    ODM_FOR_BITS (row, given)
      given &= ~((guint64) (departs->cells[row].value.kind == ODM_VALUE_NIL) << row);
  sums[DEPARTS] += (guint64) __builtin_popcountll (departs->usable);
  sums[SLICED_DEPARTS] += (guint64) __builtin_popcountll (departs->usable & ~given);
  gather_rounding (departs, sums);
  guint64 n_late = 0, n_small = 0, earliest = G_MAXUINT64, latest = 0;
  ODM_FOR_BITS (row, departs->usable) {
    double time = departs->numbers[row];
    guint64 seconds = (guint64) (gint64) CLAMP (time, 0, ODM_SECONDS_LIMIT);
    earliest = MIN (earliest, seconds);
    latest = MAX (latest, seconds);
    n_late += time > YEAR_2100;
    n_small += seconds < SMALLEST_ROUNDED;
    if ((seconds < DAY || seconds % SLICE == 0) && given >> row & 1)
      gather_spelling (records, row, time, sums);
  }
  sums[LATE_DEPARTS] += n_late;
  sums[SMALL_DEPARTS] += n_small;
  stats->maxima[SECONDS] = MAX (stats->maxima[SECONDS], latest);
  stats->maxima[SECONDS + 1] = MAX (stats->maxima[SECONDS + 1], ~earliest);
}

static void
gather_routes (const OdmRecords *records, OdmColumnStats *stats)
{
  const OdmCells *routes = &records->columns[ODM_FIELD_LINK_ID];
  const gint64 *links = routes->usable ? odm_cells_get_first_item (routes) : NULL;
  guint64 *sums = stats->sums;
  for (gsize row = 0, count; links && row < records->length; row++, links += count) {
    count = odm_records_count_items (records, ODM_FIELD_LINK_ID, row);
    if (!(routes->usable >> row & 1))
      continue;
    gint64 first = links[0], second = links[count > 1], last = links[count - 1];
    widen_range (stats, ORIGINS, first);
    widen_range (stats, DESTINATIONS, last);
    sums[ROUTES]++;
    sums[ONE_LINK_ROUTES] += routes->cells[row].n_items == 1;
    sums[TWO_LINK_ROUTES] += routes->cells[row].n_items == 2;
    sums[MIXED_ROUTES] += is_hash (first) != is_hash (last) || is_hash (first) != is_hash (second);
    sums[ROUNDED_ROUTES] += looks_rounded (first) && looks_rounded (last);
  }
}

static void
gather_ids (const OdmRecords *records, guint64 *sums)
{
  const OdmCells *ids = &records->columns[ODM_FIELD_ORDER_ID];
  const OdmId *last = NULL;
  guint64 n_repeated = 0;
  ODM_FOR_BITS (row, ids->usable) {
    n_repeated += last && last->key == ids->ids[row].key;
    last = &ids->ids[row];
  }
  sums[IDS] += (guint64) __builtin_popcountll (ids->usable);
  sums[REPEATED_IDS] += n_repeated;
  /* Typed ids are integers. */
  ODM_FOR_BITS (row, records->typed >> ODM_FIELD_ORDER_ID & 1 ? 0 : ids->usable)
    sums[ROUNDED_IDS] +=
        ids->cells[row].value.kind == ODM_VALUE_FLOAT64 && looks_rounded (ids->ids[row].key);
}

void
odm_trips_gather_stats (const OdmRecords *records, OdmColumnStats *stats)
{
  /* A copy of its own tells the compiler that no store changes the records. */
  OdmColumnStats own = *stats;
  gather_durations (records, own.sums);
  gather_units (records, own.sums);
  gather_spans (records, own.sums);
  gather_zones (records, own.sums);
  gather_departs (records, &own);
  gather_routes (records, &own);
  gather_ids (records, own.sums);
  *stats = own;
}

/* ---- Checking ---- */

static guint64
get_span (const OdmColumnStats *stats, guint range)
{
  return stats->maxima[range] - ~stats->maxima[range + 1];
}

/* Whether there are enough, and so many percent of them have the pattern. */
static gboolean
reaches (guint64 part, guint64 whole, guint64 percent, guint64 fewest)
{
  return whole >= fewest && 100 * part >= percent * whole;
}

static const char *
check_durations (const guint64 *sums)
{
  if (reaches (sums[LONG_ETAS], sums[ETAS], 60, FEW / 2))
    return "most travel times are over 12 hours; if they are in milli-, micro- or nanoseconds, "
           "say so in units, as eta=ms";
  if (reaches (sums[LONG_GUESSES], sums[GUESSES], 60, FEW / 2))
    return "most values of simple_eta are over 12 hours; if they are in milli-, micro- or "
           "nanoseconds, say so in units, as simple_eta=ms";
  if (reaches (sums[SHORT_ETAS], sums[ETAS], 90, MANY / 2))
    return "nearly all travel times are under a minute; if they are in minutes or hours, say so "
           "in units, as eta=min";
  return NULL;
}

static const char *
check_departs (const OdmColumnStats *stats)
{
  const guint64 *sums = stats->sums, count = sums[DEPARTS], latest = stats->maxima[SECONDS];
  if (reaches (sums[LATE_DEPARTS], count, 60, 1))
    return "most departures lie after the year 2100; write them as Unix times, or like "
           "2020-08-01 10:00:00";
  if (count >= FEW / 2 && latest > 15000 && latest < 60000 && get_span (stats, SECONDS) < 400)
    return "all departures lie within minutes of each other in 1970; if they count days, as in a "
           "spreadsheet, write them like 2020-08-01 10:00:00";
  if (count >= FEW && sums[DEPARTS_IN_DAYS] < count && sums[BARE_DATES] < count
      && MAX (sums[DEPARTS_IN_THOUSANDS], sums[DEPARTS_IN_FLOAT32]) == count
      && get_span (stats, SECONDS) > 0)
    return "all departures are round numbers, as if they had lost digits to float32 or to "
           "printing; "
           "save them as whole numbers, or like 2020-08-01 10:00:00";
  return NULL;
}

static const char *
check_routes (const OdmColumnStats *stats, const OdmSchema *schema)
{
  const guint64 *sums = stats->sums, count = sums[ROUTES], last = stats->maxima[DESTINATIONS];
  if (reaches (sums[ONE_LINK_ROUTES], count, 90, FEW))
    return "nearly all routes have one link; part a route's links by commas, and if the table has "
           "a "
           "row for each link, group its rows into lists";
  if (schema->gives_neighbours
      && reaches (sums[ONE_LINK_ROUTES] + sums[TWO_LINK_ROUTES], count, 90, MANY))
    return "nearly all routes have two links, so a trip also matches the way back; if those are "
           "zones, give them as origin and destination";
  if (reaches (sums[MIXED_ROUTES], count, 80, FEW))
    return "most routes mix numbers with other text, which is taken for names of links; remove "
           "any count, time or arrow from them";
  if (reaches (sums[ROUNDED_ROUTES], count, 100, FEW))
    return "the links' ids are all round numbers, as if they had lost digits to an exponent or to "
           "float32; save them as integers";
  gboolean is_padding = last == 0 || last == G_MAXUINT64;
  if (schema->gives_neighbours && count >= (is_padding ? FEW : MANY)
      && get_span (stats, DESTINATIONS) == 0 && get_span (stats, ORIGINS) > 0)
    return "every route ends on the same link; if the routes are padded, remove the padding";
  return NULL;
}

static const char *
check_ids (const guint64 *sums)
{
  if (reaches (sums[POINT_LIKE_SETS], sums[ZONE_SETS], 50, 1))
    return PAIRS_OF_NUMBERS "; for now they are taken for names of zones";
  if (reaches (sums[ROUNDED_IDS], sums[IDS], 100, FEW))
    return "the values of order_id are all round numbers, as if they had lost digits; save them as "
           "integers";
  if (reaches (sums[REPEATED_IDS], sums[IDS], 60, FEW))
    return "most rows repeat the order_id of the row before; if the table has a row for each link "
           "or fix, group its rows into trips";
  return NULL;
}

/* A departure that is rounded down makes a trip finish too early, and so leak into earlier queries.
 */
static void
check_min_age (const guint64 *sums, const OdmSchema *schema, const char *name,
               const OdmListener *listener)
{
  gboolean has_dates = reaches (sums[BARE_DATES], sums[DEPARTS], 100, 2);
  if (schema->min_age < (has_dates ? DAY : sums[SLICED_DEPARTS] > 0 ? SLICE : 0))
    odm_warn (listener,
              "%s: its departures are %s, so a trip may have finished later than it seems, "
              "and leak into an estimate; set %s or more",
              name, has_dates ? "dates without a time" : "five-minute slices",
              ODM_ASSIGN ("min-age", has_dates ? "86400" : "300"));
}

/* Only the user's own word for the unit is beyond doubt. */
static gboolean
check_seconds (const guint64 *sums, const OdmSchema *schema, const char *name, GError **error)
{
  gboolean is_by_name = (schema->units_by_name >> ODM_FIELD_ETA & 1) != 0;
  if (schema->units[ODM_FIELD_ETA] > 0 && !is_by_name)
    return TRUE;
  if (reaches (sums[INSTANT_ETAS], sums[ETAS], 90, FEW))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s: nearly all travel times are under a second; name their unit in units, as "
                     "eta=h, or eta=d for a spreadsheet's days",
                     name);
  if (is_by_name
          ? reaches (sums[STRAY_ETAS], sums[SPANNED_ETAS], 60, 1)
          : sums[STRAY_ETAS] >= FEW && reaches (sums[STRAY_ETAS], sums[SPANNED_ETAS], 10, FEW))
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s: %s durations are far from the time between their start and end, in any "
                     "unit; take them from those times with fields, as eta=, or if they are "
                     "right, name their unit in units, as eta=s",
                     name, ODM_COUNT (sums[STRAY_ETAS]));
  return TRUE;
}

static gboolean
check_units (const guint64 *sums, const char *name, GError **error)
{
  if (sums[DRIVEN_IN_MILES] > 0 && sums[DRIVEN_IN_METRES] > 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s: some distances driven seem to be in miles and others in metres; name the "
                     "unit in units, as driven=m",
                     name);
  const char *units[ODM_N_TIME_UNITS];
  gsize count = 0;
  for (guint unit = 0; unit < ODM_N_TIME_UNITS; unit++)
    if (sums[BY_UNIT + unit] > 0)
      units[count++] = odm_time_units[unit].name;
  if (count > 1)
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "%s: by their starts and ends, some durations are in %s and others in %s; name "
        "the unit in units, as eta=%s, or take them from those times with fields, as eta=",
        name, units[0], units[1], units[1]);
  return count == 0 || !reaches (sums[STRAY_GUESSES], sums[SCALED_GUESSES], 60, 1)
         || odm_fail (
             error, ODM_JOB_ERROR_FORMAT,
             "%s: the durations are in %s, and simple_eta is not in seconds either; name its "
             "unit in units, as simple_eta=%s",
             name, units[0], units[0]);
}

gboolean
odm_trips_check_stats (const OdmColumnStats *stats, const OdmSchema *schema, const char *name,
                       const OdmListener *listener, GError **error)
{
  const guint64 *sums = stats->sums;
  if (!check_units (sums, name, error) || !check_seconds (sums, schema, name, error))
    return FALSE;
  if (!schema->wanted && reaches (sums[POINT_LIKE_SETS], sums[ZONE_SETS], 50, 1))
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "%s: " PAIRS_OF_NUMBERS
        "; or in fields, switch them off, as origin=, or call them zones, as origin=origin",
        name);
  if (reaches (sums[DAY_NUMBERS], sums[DEPARTS], 50, 1))
    return odm_fail_day_numbers (name, "depart", error);
  if (sums[DIGIT_DATES] > 0 && sums[SMALL_DEPARTS] > 0)
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "%s: some departures read as dates like 20200801, and others as seconds; write "
        "dates like 2020-08-01, or seconds with a decimal point",
        name);
  const char *doubts[] = { check_durations (sums), check_departs (stats),
                           check_routes (stats, schema), check_ids (sums) };
  for (gsize i = 0; i < G_N_ELEMENTS (doubts); i++)
    if (doubts[i])
      odm_warn (listener, "%s: %s", name, doubts[i]);
  if (schema->gives_neighbours)
    check_min_age (sums, schema, name, listener);
  return TRUE;
}
