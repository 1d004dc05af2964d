/* The date, as a level that changes by the week, the month and the season, and a row for each day.
 * A day that the history lacks, such as any in the future, has the level of the last before it. */
#pragma once

#include "model/encode/encoding.h"

/* The level ends this long before the history does, so that it is that of a whole week. */
#define ODM_DATE_LAST_DAYS 3

#define ODM_DATE_LEVELS 3

/* The state lists the days that had trips. */
typedef struct {
  float number;
  float event; /* what sets it apart, which the baseline takes on so that no level does */
} OdmKnownDay;

ODM_SHARED float
odm_date_get_day (double local_time)
{
  return (float) odm_round_down (local_time / ODM_DAY);
}

/* The last that is not later, or else the first. */
ODM_SHARED gsize
odm_date_find_day (const OdmKnownDay *days, gsize count, float number)
{
  gsize known = 0;
  for (; count > 1; count -= count / 2)
    known += days[known + count / 2].number <= number ? count / 2 : 0;
  return known;
}

ODM_SHARED void
odm_encode_date (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                 OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  const OdmKnownDay *days = (const OdmKnownDay *) input->state.data;
  gsize count = input->state.size / sizeof *days;
  float last = days[count - 1].number,
        day = isnan (trip->local_time) ? last + 1 : odm_date_get_day (trip->local_time);
  /* Else a hidden depart would teach the latest level what other weeks were like. */
  if (isnan (trip->local_time) && sheet->random)
    return;
  const OdmKnownDay *known = &days[odm_date_find_day (days, count, day)];
  trip->event = known->number == day ? odm_clamp (known->event, -2, 2) : 0;
  float age = odm_positive_part (last - ODM_DATE_LAST_DAYS - known->number) / 7;
  odm_sheet_open_bag (sheet);
  for (int level = 0; level < ODM_DATE_LEVELS; level++) {
    gint32 knot = odm_floor (age);
    odm_sheet_add (sheet, odm_cell_key (input->salt, level, knot), 1 - (age - (float) knot));
    odm_sheet_add (sheet, odm_cell_key (input->salt, level, knot + 1), age - (float) knot);
    age /= 4;
  }
  /* The future has no day's row, so the level must learn to do without. */
  if (known->number == day && !(sheet->random && odm_random (sheet->random) < 0.5F)) {
    odm_sheet_add (sheet, odm_cell_key (input->salt, ODM_DATE_LEVELS, odm_floor (day)), 1);
    numbers[0] = 0.5F;
  }
}

#ifdef ODM_FITS_ENCODINGS

/* In a shorter history, dates are only weekdays. */
#define FEWEST_DAYS 8

/* The latest trips may be a few stragglers, which tell no level. */
#define STRAGGLERS 0.005

/* In the logarithm of the time, as a deviation among the weeks. */
#define LEAST_CHANGE 0.018

/* A day that is further than this from those around it, besides chance, had a storm or a holiday.
 */
#define ORDINARY_DAY 0.15F

/* How a stretch of trips ran against the baseline. */
typedef struct {
  double sum, count;
} Misses;

/* Returns their variance. */
static double
sum_misses (const OdmGrounds *grounds, OdmExamples examples, const OdmKnownDay *days, gsize n_days,
            Misses *misses)
{
  double squares = 0, count = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    const OdmDeparture *departure = &example->departure;
    if (isnan (departure->depart))
      continue;
    const OdmEnd ends[] = { odm_places_locate (&grounds->places, departure, 0, 0),
                            odm_places_locate (&grounds->places, departure, 1, 0) };
    float guess = odm_baseline_guess (&grounds->baseline, &grounds->places, departure, ends).time;
    double miss = odm_clamp (odm_log (example->eta) - guess, -1, 1);
    Misses *own = &misses[odm_date_find_day (
        days, n_days, odm_date_get_day (odm_zone_to_local (grounds->zone, departure->depart)))];
    *own = (Misses){ own->sum + miss, own->count + 1 };
    squares += miss * miss;
    count++;
  }
  return squares / MAX (count, 1);
}

/* Whether the weeks differ by more than chance explains. If not, dates would only be noise. */
static gboolean
weeks_differ (const OdmKnownDay *days, const Misses *misses, gsize n_days, double variance)
{
  Misses all = { 0 }, week = { 0 };
  double between = 0, n_weeks = -1, last = days[n_days - 1].number;
  for (gsize i = 0; i < n_days; i++) {
    week = (Misses){ week.sum + misses[i].sum, week.count + misses[i].count };
    if (week.count == 0
        || (i + 1 < n_days
            && floor ((last - days[i].number) / 7) == floor ((last - days[i + 1].number) / 7)))
      continue;
    between += week.sum * week.sum / week.count;
    all = (Misses){ all.sum + week.sum, all.count + week.count };
    week = (Misses){ 0 };
    n_weeks++;
  }
  double by_chance = (n_weeks + 3 * sqrt (2 * n_weeks)) * variance;
  return between - all.sum * all.sum / all.count - by_chance
         > LEAST_CHANGE * LEAST_CHANGE * all.count;
}

/* It must stand out from days nearby and from its own weekday, all one way. */
static float
find_event (const OdmKnownDay *days, const Misses *misses, gsize n_days, gsize day, double variance)
{
  static const float steps[] = { -7, 7, -2, 2 };
  double least = INFINITY, most = -INFINITY, sum = 0, count = 0;
  for (gsize i = 0; i < G_N_ELEMENTS (steps) && (i < 2 || count > 0); i++) {
    gsize other = odm_date_find_day (days, n_days, days[day].number + steps[i]);
    gboolean is_there =
        steps[i] == 2 ? other > day : days[other].number == days[day].number + steps[i];
    if (!is_there || misses[other].count * misses[day].count == 0)
      continue;
    double gap = misses[day].sum / misses[day].count - misses[other].sum / misses[other].count;
    least = MIN (least, gap);
    most = MAX (most, gap);
    sum += gap;
    count++;
  }
  return count > 1 && MAX (least, -most) > ORDINARY_DAY + 2 * sqrt (variance / misses[day].count)
             ? (float) (sum / count)
             : 0;
}

static gboolean
fit_date (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  float latest = -INFINITY;
  input->state.size = 0;
  examples.count -= (gsize) (STRAGGLERS * (double) examples.count);
  for (gsize i = 0; i < examples.count; i++) {
    double depart = examples.each[i]->departure.depart;
    float day =
        isnan (depart) ? latest : odm_date_get_day (odm_zone_to_local (grounds->zone, depart));
    if (day > latest)
      odm_bytes_append (&input->state, &(OdmKnownDay){ day, 0 }, sizeof (OdmKnownDay));
    latest = MAX (day, latest);
  }
  OdmKnownDay *days = (OdmKnownDay *) input->state.data;
  gsize n_days = input->state.size / sizeof *days;
  if (n_days == 0 || latest - days->number < FEWEST_DAYS)
    return FALSE;
  g_autofree Misses *misses = g_new0 (Misses, n_days);
  double variance = sum_misses (grounds, examples, days, n_days, misses);
  for (gsize i = 0; i < n_days; i++)
    days[i].event = find_event (days, misses, n_days, i, variance);
  return weeks_differ (days, misses, n_days, variance);
}

const OdmEncoding odm_date_encoding = {
  "date",          { "depart" },
  .n_numbers = 1,  .n_bags = 1,
  .n_state = 2,    .rate = 0.3F,
  .shrinkage = 30, .fewest = 1,
  .fit = fit_date, .most_terms = 2 * ODM_DATE_LEVELS + 1,
};

#endif
