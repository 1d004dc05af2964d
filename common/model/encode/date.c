/* The date, as a level that changes by the week, the month and the season, and a row for each day.
 * A day that the history lacks, such as any in the future, has the level of the last before it. */
#include "model/encode/encoding.h"

/* In a shorter history, dates are only weekdays. */
#define FEWEST_DAYS 8

/* The latest trips may be a few stragglers, which tell no level. */
#define STRAGGLERS 0.005

/* The level ends this long before the history does, so that it is that of a whole week. */
#define LAST_DAYS 3

#define LEVELS 3

/* In the logarithm of the time, as a deviation among the weeks. */
#define LEAST_CHANGE 0.015

static float
get_day (double local_time)
{
  return (float) odm_round_down (local_time / ODM_DAY);
}

/* Whether the weeks differ by more than chance explains. If not, dates would only be noise. */
static gboolean
weeks_differ (const OdmGrounds *grounds, OdmExamples examples, double last_depart)
{
  double squares = 0, between = 0, total = 0, count = 0, n_weeks = 0, sum = 0, n_in_week = 0;
  for (gsize i = odm_examples_count_sampled (examples), week = 0; i-- > 0;) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    double age = (last_depart - example->departure.depart) / (7 * ODM_DAY);
    if (!(age >= 0))
      continue;
    if ((gsize) age != week && n_in_week > 0) {
      between += sum * sum / n_in_week;
      n_weeks++;
      sum = n_in_week = 0;
    }
    week = (gsize) age;
    const OdmEnd ends[] = { odm_places_locate (&grounds->places, &example->departure, 0, 0),
                            odm_places_locate (&grounds->places, &example->departure, 1, 0) };
    float guess =
        odm_baseline_guess (&grounds->baseline, &grounds->places, &example->departure, ends).time;
    double miss = odm_clamp (odm_log (example->eta) - guess, -0.7F, 0.7F);
    squares += miss * miss;
    sum += miss;
    total += miss;
    n_in_week++;
    count++;
  }
  between += sum * sum / MAX (n_in_week, 1) - total * total / MAX (count, 1);
  double by_chance = (n_weeks + 3 * sqrt (2 * n_weeks)) * squares / MAX (count, 1);
  return between - by_chance > LEAST_CHANGE * LEAST_CHANGE * count;
}

/* The state lists the days that had trips. */
static gboolean
fit (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  float latest = -INFINITY;
  double depart = NAN;
  input->state.size = 0;
  for (gsize i = 0; i < examples.count - (gsize) (STRAGGLERS * (double) examples.count); i++) {
    depart = examples.each[i]->departure.depart;
    float day = isnan (depart) ? latest : get_day (odm_zone_to_local (grounds->zone, depart));
    if (day > latest)
      odm_bytes_append (&input->state, &day, sizeof day);
    latest = MAX (day, latest);
  }
  return input->state.size > 0 && latest - *odm_input_get_state (input) >= FEWEST_DAYS
         && weeks_differ (grounds, examples, depart);
}

static void
encode (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds, OdmTrip *trip,
        float *numbers, OdmSheet *sheet)
{
  const float *days = odm_input_get_state (input), *known = days;
  gsize count = input->state.size / sizeof *days;
  float last = days[count - 1],
        day = isnan (trip->local_time) ? last + 1 : get_day (trip->local_time);
  /* Else a hidden depart would teach the latest level what other weeks were like. */
  if (isnan (trip->local_time) && trip->random)
    return;
  for (; count > 1; count -= count / 2)
    known += known[count / 2] <= day ? count / 2 : 0;
  float age = fmaxf (last - LAST_DAYS - *known, 0) / 7;
  for (int level = 0; level < LEVELS; level++) {
    gint32 knot = odm_floor (age);
    odm_sheet_add (sheet, odm_cell_key (input->salt, level, knot), 1 - (age - (float) knot));
    odm_sheet_add (sheet, odm_cell_key (input->salt, level, knot + 1), age - (float) knot);
    age /= 4;
  }
  /* The future has no day's row, so the level must learn to do without. */
  if (*known == day && !(trip->random && odm_random (trip->random) < 0.5F)) {
    odm_sheet_add (sheet, odm_cell_key (input->salt, LEVELS, odm_floor (day)), 1);
    numbers[0] = 0.5F;
  }
}

const OdmEncoding odm_date_encoding = {
  "date",       { "depart" },    .n_numbers = 1, .n_bags = 1, .n_state = 1,
  .rate = 0.3F, .shrinkage = 30, .fewest = 1,    .fit = fit,  .encode = encode,
};
