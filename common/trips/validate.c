/* The rules for a trip, whatever it was read from. */
#include "read/convert.h"
#include "read/dialect/hints.h"
#include "read/dialect/values/cells.h"
#include "read/dialect/values/times.h"
#include "trips/places.h"
#include "trips/schema.h"

#define SLICE_SECONDS 300
#define DAY_SECONDS 86400
#define FASTEST_METER 100 /* metres a second */
#define SLOWEST_METER 0.5
#define FEW_TRIPS 16
#define FEW_METERS 3       /* may be broken */
#define COARSEST_TIMES 900 /* Chicago rounds to quarters of an hour */

#define BIT(row) ((guint64) 1 << (row))

/* ---- Ends ---- */

static void
drop_values (OdmRecords *records, guint32 fields, guint64 which)
{
  ODM_FOR_BITS (field, fields) {
    records->columns[field].usable &= ~which;
    records->columns[field].unreadable &= ~which;
  }
}

/* A line's first and last places, unless the record has its points by themselves. */
static gboolean
take_points (OdmRecords *records, gsize row, const double *lats, const double *lons, gsize last)
{
  const double numbers[] = { lats[0], lons[0], lats[last], lons[last] };
  if (!odm_is_place (numbers[0], numbers[1]) || !odm_is_place (numbers[2], numbers[3]))
    return FALSE;
  gboolean has_points = (odm_records_find_usable (records, ODM_POINT_FIELDS) & BIT (row)) != 0;
  for (gsize i = 0; i < G_N_ELEMENTS (numbers) && !has_points; i++) {
    records->columns[ODM_FIELD_ORIGIN_LAT + i].numbers[row] = numbers[i];
    records->columns[ODM_FIELD_ORIGIN_LAT + i].usable |= BIT (row);
  }
  return TRUE;
}

static void
take_points_of_lines (OdmRecords *records)
{
  OdmCells *tracks = &records->columns[ODM_FIELD_TRACK],
           *lat_lists = &records->columns[ODM_FIELD_LATS];
  guint64 with_lists = odm_records_find_usable (records, ODM_LINE_FIELDS);
  const double *track = odm_cells_get_first_item (tracks),
               *lats = odm_cells_get_first_item (lat_lists),
               *lons = odm_cells_get_first_item (lat_lists + 1);
  for (gsize row = 0; row < records->length && (tracks->usable | with_lists); row++) {
    gsize n_numbers = odm_records_count_items (records, ODM_FIELD_TRACK, row),
          n_lats = odm_records_count_items (records, ODM_FIELD_LATS, row),
          n_lons = odm_records_count_items (records, ODM_FIELD_LONS, row);
    if (tracks->usable & BIT (row) && !take_points (records, row, track + 1, track, n_numbers - 2))
      tracks->usable &= ~BIT (row);
    if (with_lists & BIT (row)
        && (lat_lists->cells[row].n_items != lat_lists[1].cells[row].n_items
            || !take_points (records, row, lats, lons, n_lats - 1)))
      lat_lists->usable &= ~BIT (row);
    track += n_numbers;
    lats += n_lats;
    lons += n_lons;
  }
}

/* A record is judged by the kinds of ends that the job wants, if it names any of them. Otherwise
 * any kind will do. */
static void
reject_without_ends (OdmRecords *records)
{
  const OdmSchema *schema = records->schema;
  const guint32 *markers = schema->type->markers;
  const OdmCells *routes = &records->columns[ODM_FIELD_LINK_ID];
  guint64 named[ODM_MOST_MARKERS], names_wanted = 0, is_sound = 0;
  for (gsize i = 0; i < ODM_MOST_MARKERS; i++) {
    named[i] =
        i == 0 ? routes->usable | routes->unreadable : odm_records_find_named (records, markers[i]);
    names_wanted |= schema->wanted & odm_fields_get_kinds (markers[i]) ? named[i] : 0;
  }
  for (gsize i = 0; i < ODM_MOST_MARKERS; i++) {
    named[i] &= schema->wanted & odm_fields_get_kinds (markers[i]) ? records->all : ~names_wanted;
    is_sound |= named[i] & odm_records_find_usable (records, markers[i]);
  }
  for (gsize i = 0; i < ODM_MOST_MARKERS; i++)
    odm_records_reject_unusable (records, markers[i], named[i] & ~is_sound);
  for (gsize i = 0; i < ODM_MOST_MARKERS; i++)
    ODM_FOR_BITS (field, markers[i])
      odm_records_reject_unusable (records, markers[i], records->columns[field].named & ~is_sound);
  odm_records_reject (records, ODM_FIELD_LINK_ID, ~is_sound);
  /* Beside a route that starts and ends with them, zones would be taken for links. */
  if (schema->wanted == 1U << ODM_ENDS_ZONES)
    drop_values (records, ODM_ROUTE_FIELDS, odm_records_find_named (records, ODM_ZONE_FIELDS));
  ODM_FOR_BITS (field, schema->markers)
    records->columns[field].unreadable &= ~is_sound;
}

/* ---- Times ---- */

/* A table may give the date only once. A trip past midnight is taken to be short. */
static void
arrive_by_clocks (OdmRecords *records)
{
  OdmCells *arrivals = &records->columns[ODM_FIELD_ARRIVE];
  const OdmCells *departs = &records->columns[ODM_FIELD_DEPART];
  const OdmZone *zone = records->schema->zone;
  ODM_FOR_BITS (row, arrivals->unreadable & departs->usable & departs->local) {
    OdmWrittenTime clock = odm_value_read_clock (&arrivals->cells[row].value, FALSE);
    if (isnan (clock.seconds) || !clock.is_local
        || (records->each[row].paired >> ODM_FIELD_ARRIVE & 1
            && !odm_value_is_missing (&arrivals->seconds[row].value)))
      continue;
    OdmWrittenTime depart = { odm_zone_to_local (zone, departs->numbers[row]), TRUE },
                   arrive = odm_time_join (depart, clock, zone);
    arrive.seconds += 2 * (depart.seconds - arrive.seconds) > DAY_SECONDS ? DAY_SECONDS : 0;
    odm_time_place (arrive, zone, &arrivals->numbers[row]);
    arrivals->unreadable &= ~BIT (row);
    arrivals->usable |= BIT (row);
    arrivals->local |= BIT (row);
    arrivals->by_clock |= departs->by_clock & BIT (row);
  }
}

/* Times that are equal may be rounded, and those at midnight may be dates. */
static gboolean
shows_duration (const OdmZone *zone, double depart, double arrive)
{
  return arrive > depart
         && (arrive - depart < DAY_SECONDS - 3600
             || fmod (odm_zone_to_local (zone, depart), DAY_SECONDS) != 0
             || fmod (odm_zone_to_local (zone, arrive), DAY_SECONDS) != 0);
}

/* A portal's "1,260" stays text in a data frame. The trip's times show that it has thousands. */
static void
take_grouped_etas (OdmRecords *records)
{
  OdmCells *etas = &records->columns[ODM_FIELD_ETA];
  const OdmCells *departs = &records->columns[ODM_FIELD_DEPART],
                 *arrivals = &records->columns[ODM_FIELD_ARRIVE];
  ODM_FOR_BITS (row, etas->unreadable & departs->usable & arrivals->usable) {
    OdmValue value = etas->cells[row].value;
    double span = arrivals->numbers[row] - departs->numbers[row], eta;
    if (value.kind == ODM_VALUE_STRING && odm_cell_parse_number (odm_text_of (&value), '.', &value)
        && odm_value_to_number (&value, &eta)
        && fabs (eta - span) <= MAX (span / 2, COARSEST_TIMES)) {
      etas->numbers[row] = eta;
      etas->usable |= BIT (row);
      etas->with_unit |= BIT (row);
      etas->unreadable &= ~BIT (row);
    }
  }
}

/* An input's durations have one unit, as a single row may mislead. Rows that are sure to be in
 * seconds need no survey. If they or others differ from it, the input's checks fail. */
static void
find_unit_of_etas (OdmRecords *records)
{
  OdmCells *etas = &records->columns[ODM_FIELD_ETA];
  const OdmCells *departs = &records->columns[ODM_FIELD_DEPART],
                 *arrivals = &records->columns[ODM_FIELD_ARRIVE];
  OdmUnitVotes *votes = &records->habits.votes;
  if (records->schema->units[ODM_FIELD_ETA] > 0
      || !(records->habits.fields >> ODM_FIELD_ARRIVE & 1))
    return;
  gboolean has_all =
      (etas->usable & ~etas->with_unit & departs->usable & arrivals->usable) == G_MAXUINT64;
  if (has_all && !records->schema->question
      && odm_unit_votes_add_seconds (votes, etas->numbers, departs->numbers, arrivals->numbers,
                                     ODM_MOST_RECORDS)) {
    records->units = 1;
    return;
  }
  ODM_FOR_BITS (row, etas->usable & ~etas->with_unit) {
    if (odm_records_get_key (records, ODM_FIELD_ETA, row)->says_seconds)
      etas->with_unit |= BIT (row);
    else if (arrivals->usable & departs->usable & BIT (row) && etas->numbers[row] > 0
             && shows_duration (records->schema->zone, departs->numbers[row],
                                arrivals->numbers[row])
             && odm_unit_votes_add (votes, etas->numbers[row],
                                    arrivals->numbers[row] - departs->numbers[row]))
      records->units |= 1U << votes->run_unit;
  }
  if (records->units == 1 || !(etas->usable & ~etas->with_unit))
    return;
  OdmUnitVotes surveyed = odm_records_ask (records, ODM_ASK_UNIT).votes;
  guint unit = odm_unit_votes_count (surveyed.count > 0 ? &surveyed : votes);
  records->units |= 1U << unit;
  odm_cells_apply_unit (etas, odm_time_units[unit].size);
}

static void
eta_from_arrivals (OdmRecords *records)
{
  OdmCells *etas = &records->columns[ODM_FIELD_ETA],
           *arrivals = &records->columns[ODM_FIELD_ARRIVE];
  const OdmCells *departs = &records->columns[ODM_FIELD_DEPART];
  arrivals->unreadable &= ~etas->usable;
  guint64 mixed = arrivals->usable & departs->usable & (arrivals->by_clock ^ departs->by_clock);
  odm_records_reject (records, ODM_FIELD_ARRIVE, mixed & ~etas->usable);
  ODM_FOR_BITS (row, arrivals->usable & departs->usable & ~mixed) {
    double arrive = arrivals->numbers[row], depart = departs->numbers[row];
    if (arrive < depart && arrivals->local & BIT (row))
      arrive = odm_zone_find_repeat (records->schema->zone, arrive);
    if (arrive < depart) {
      odm_records_reject (records, ODM_FIELD_ARRIVE, BIT (row));
    } else if (!((etas->usable | etas->unreadable) & BIT (row))) {
      etas->numbers[row] = arrive - depart;
      etas->usable |= BIT (row);
    }
  }
}

/* A slice counts, and so can be wrong, only where the day is known and there is no depart. */
static void
depart_from_slices (OdmRecords *records)
{
  OdmCells *departs = &records->columns[ODM_FIELD_DEPART],
           *slices = &records->columns[ODM_FIELD_SLICE_ID];
  double day_start = records->day_start;
  guint64 wanted = isnan (day_start) ? 0 : ~(departs->usable | departs->unreadable);
  slices->unreadable &= wanted;
  ODM_FOR_BITS (row, slices->usable & wanted) {
    double seconds = SLICE_SECONDS * slices->numbers[row];
    if (seconds < 0 || seconds >= DAY_SECONDS) {
      slices->unreadable |= (guint64) 1 << row;
    } else {
      departs->numbers[row] = odm_zone_from_local (records->schema->zone, day_start + seconds);
      departs->usable |= BIT (row);
      departs->by_clock |= records->schema->zone ? 0 : BIT (row);
    }
  }
}

/* When a finished trip left cannot be guessed, and a time that cannot be read is not now. */
static void
depart_now (OdmRecords *records)
{
  OdmCells *departs = &records->columns[ODM_FIELD_DEPART];
  ODM_FOR_BITS (row, departs->unreadable) {
    OdmValue given = odm_records_get_value (records, ODM_FIELD_DEPART, row);
    if (given.kind == ODM_VALUE_STRING
        && odm_text_is_word ((OdmText){ given.text, given.text + given.size }, "now"))
      departs->unreadable &= ~BIT (row);
  }
  guint64 wanted =
      records->all
      & ~(departs->usable | departs->unreadable | records->columns[ODM_FIELD_ETA].usable);
  ODM_FOR_BITS (row, wanted)
    departs->numbers[row] = records->schema->now;
  departs->usable |= wanted;
  departs->by_clock &= ~wanted;
}

/* ---- Incidental fields ---- */

/* Small fractions are no trips in metres. They spare a table of taxis the survey. */
static gboolean
surely_counts_miles (const OdmHabits *habits)
{
  return habits->n_small_lengths >= FEW_TRIPS && habits->miles_lead > 0;
}

/* trip_distance is in miles for New York's taxis, and in metres for MDS. */
static double
find_unit_of_driven (OdmRecords *records, guint64 rows)
{
  const double *numbers = records->columns[ODM_FIELD_DRIVEN].numbers,
               *etas = records->columns[ODM_FIELD_ETA].numbers;
  OdmHabits *habits = &records->habits;
  ODM_FOR_BITS (row, surely_counts_miles (habits) ? 0 : rows) {
    double number = numbers[row];
    if (!(number > 0 && etas[row] > 0))
      continue;
    habits->miles_lead += (number * ODM_METRES_A_MILE <= FASTEST_METER * etas[row])
                          - (number >= SLOWEST_METER * etas[row]);
    habits->n_small_lengths += number < 10 && number != (int) number;
  }
  return surely_counts_miles (habits)
                 || odm_records_ask (records, ODM_ASK_FIELDS).miles_lead > -FEW_METERS
             ? ODM_METRES_A_MILE
             : 1;
}

/* A meter that was off says 0, and one that outruns any car is broken. */
static void
take_driven (OdmRecords *records)
{
  OdmCells *driven = &records->columns[ODM_FIELD_DRIVEN];
  const double *etas = records->columns[ODM_FIELD_ETA].numbers;
  guint64 published = 0;
  ODM_FOR_BITS (row, records->schema->units[ODM_FIELD_DRIVEN] > 0 ? 0 : driven->usable)
    published |=
        odm_records_get_key (records, ODM_FIELD_DRIVEN, row)->loose_size > 0 ? BIT (row) : 0;
  records->length_unit = published ? find_unit_of_driven (records, published) : 0;
  ODM_FOR_BITS (row, driven->usable) {
    double metres = driven->numbers[row] *= published & BIT (row) ? records->length_unit : 1;
    if (metres <= 0 || isinf (metres)
        || (published & BIT (row) && metres > FASTEST_METER * etas[row]))
      driven->usable &= ~BIT (row);
  }
}

static void
take_incidental (OdmRecords *records)
{
  const OdmSchema *schema = records->schema;
  OdmCells *columns = records->columns, *moving = &columns[ODM_FIELD_MOVING];
  take_driven (records);
  columns[ODM_FIELD_TIMES].usable &=
      columns[ODM_FIELD_TRACK].usable | odm_records_find_usable (records, ODM_LINE_FIELDS);
  ODM_FOR_BITS (row, moving->usable)
    if (moving->numbers[row] != 0 && moving->numbers[row] != 1)
      moving->unreadable |= BIT (row);
  moving->usable &= ~moving->unreadable;
  ODM_FOR_BITS (field, schema->incidental) {
    ODM_FOR_BITS (row, columns[field].unreadable) {
      const OdmKey *key = odm_records_get_key (records, (guint) field, row);
      if (key->is_incidental && (key->loose_size > 0 || !(schema->checked >> field & 1)))
        columns[field].unreadable &= ~BIT (row);
    }
  }
}

/* ---- The whole ---- */

void
odm_trips_validate (OdmRecords *records)
{
  OdmCells *columns = records->columns;
  odm_records_check_places (records, ODM_FIELD_ORIGIN_LAT);
  odm_records_check_places (records, ODM_FIELD_DESTINATION_LAT);
  take_points_of_lines (records);
  reject_without_ends (records);
  depart_from_slices (records);
  arrive_by_clocks (records);
  take_grouped_etas (records);
  find_unit_of_etas (records);
  eta_from_arrivals (records);
  if (records->schema->now > 0)
    depart_now (records);
  drop_values (records, records->schema->markers, records->rejected);
  if (records->seen.fields & records->schema->incidental)
    take_incidental (records);
  if (!records->schema->is_history)
    return;
  guint64 finished = 0;
  for (gsize row = 0; row < records->length; row++)
    finished |= (guint64) (columns[ODM_FIELD_ETA].numbers[row] > 0) << row;
  /* Where the two times stand for the eta, the fault is theirs. */
  guint64 by_times = ~finished & ~columns[ODM_FIELD_ETA].named & columns[ODM_FIELD_ARRIVE].named;
  odm_records_reject_unusable (records, 1U << ODM_FIELD_DEPART | 1U << ODM_FIELD_ARRIVE, by_times);
  odm_records_reject (records, ODM_FIELD_ETA, ~finished);
  odm_records_reject_unusable (records, records->schema->required, records->all);
}

const char *
odm_trips_explain (const OdmRecords *records, gsize row, guint field)
{
  const OdmCells *column = &records->columns[field];
  const OdmCell *cell = &column->cells[row];
  if (field == ODM_FIELD_ARRIVE && (!(column->named & BIT (row)) || isnan (column->numbers[row])))
    return NULL;
  if (field == ODM_FIELD_ARRIVE
      && column->rejected & (column->by_clock ^ records->columns[ODM_FIELD_DEPART].by_clock)
             & BIT (row))
    return "only one of its depart and its arrive has a zone; set timezone for the other";
  if (field == ODM_FIELD_ARRIVE && column->rejected & BIT (row))
    return records->schema->zone
               ? "it ends before it starts"
               : "it ends before it starts (if the clocks were put back, set timezone)";
  if (field == ODM_FIELD_ETA && !(column->named & BIT (row)) && column->numbers[row] == 0)
    return "it ends when it starts";
  if (!(column->named & BIT (row)))
    return NULL;
  if ((field == ODM_FIELD_ORIGIN_LAT || field == ODM_FIELD_DESTINATION_LAT)
      && odm_records_is_at_zero (records, row, field))
    return field == ODM_FIELD_ORIGIN_LAT ? "it starts at (0, 0), which stands for no place"
                                         : "it ends at (0, 0), which stands for no place";
  if ((field != ODM_FIELD_TRACK && field != ODM_FIELD_LATS) || cell->n_ids == 0)
    return NULL;
  if (field == ODM_FIELD_LATS && column[1].named & BIT (row)
      && cell->n_items != column[1].cells[row].n_items)
    return "lats and lons differ in length";
  const double *first = odm_cells_get_first_item (column);
  for (gsize before = 0; before < row; before++)
    first += odm_records_count_items (records, field, before);
  if (fabs (*first) > ODM_LARGEST_DEGREES)
    return "its line is out of range" ODM_HINT_FOR_METRES;
  return "its line starts or ends at (0, 0), or out of range (are latitude and longitude swapped?)";
}
