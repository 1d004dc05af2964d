/* The time of day and of the week. Days share what they have in common: a time has rows for its
 * half hour of any day, for its hour of a weekday or a weekend, and for that of its own day. */
#pragma once

#include "model/encode/encoding.h"

#define ODM_CLOCK_HALF_HOURS 48
#define ODM_CLOCK_SATURDAY 5

/* So many half hours from any that the history has, a time is half like any hour. */
#define ODM_CLOCK_HALF_DOUBT 10

/* Training moves times by about so many half hours. */
#define ODM_CLOCK_JITTER 1.1F

/* And hides these shares of the rows for a kind of day and for a day, so that they learn only how
 * those differ, and a day that the history lacks is like any. */
#define ODM_CLOCK_NO_KIND 0.05F
#define ODM_CLOCK_NO_DAY 0.25F

ODM_SHARED gboolean
odm_clock_is_known (const float *state, int half_hour)
{
  return state[(half_hour + 2 * ODM_CLOCK_HALF_HOURS) % ODM_CLOCK_HALF_HOURS] != 0;
}

ODM_SHARED int
odm_clock_find_known (const float *state, int half_hour, int step)
{
  for (int tried = 0; tried < ODM_CLOCK_HALF_HOURS && !odm_clock_is_known (state, half_hour);
       tried++)
    half_hour += step;
  return half_hour;
}

/* A time lies between the nearest half hours that the history has. The further it is from both, the
 * more it is like a trip at any hour. */
ODM_SHARED void
odm_encode_clock (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                  OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  if (isnan (trip->local_time)) {
    numbers[0] = 2;
    return;
  }
  float place = (float) (odm_second_of_week (trip->local_time) * (2.0 / ODM_HOUR)) - 0.5F;
  const float *state = odm_input_get_state (input);
  float move = sheet->random ? ODM_CLOCK_JITTER * odm_random_noise (sheet->random) : 0;
  /* Only to where trips come from both sides, or a gap's edge would be like the hours further in.
   */
  place += odm_clock_is_known (state, odm_floor (place + 0.5F + move))
                   && odm_clock_is_known (state, odm_floor (place + 0.5F + 2 * move))
               ? move
               : 0;
  const int around[] = { odm_clock_find_known (state, odm_floor (place), -1),
                         odm_clock_find_known (state, odm_floor (place) + 1, 1) };
  float apart = (float) (around[1] - around[0]), past = (place - (float) around[0]) / apart;
  float gap = odm_positive_part (MIN (past, 1 - past) * apart - 0.5F) / ODM_CLOCK_HALF_DOUBT;
  float doubt = odm_saturate (gap * gap, 1),
        chance = sheet->random ? odm_random (sheet->random) : 1;
  numbers[0] = 2 * doubt;
  odm_sheet_open_bag (sheet);
  for (guint side = 0; side < 2; side++) {
    int of_week = (around[side] + 7 * ODM_CLOCK_HALF_HOURS) % (7 * ODM_CLOCK_HALF_HOURS),
        hour = of_week / 2;
    float share = (1 - doubt) * (side == 0 ? 1 - past : past);
    odm_sheet_add (sheet, odm_cell_key (input->salt, 0, of_week % ODM_CLOCK_HALF_HOURS), share);
    if (chance >= ODM_CLOCK_NO_KIND)
      odm_sheet_add (sheet,
                     odm_cell_key (input->salt, 1 + (hour >= ODM_CLOCK_SATURDAY * 24), hour % 24),
                     share);
    if (chance >= ODM_CLOCK_NO_DAY)
      odm_sheet_add (sheet, odm_cell_key (input->salt, 3, hour), share / 2);
  }
}

#ifdef ODM_FITS_ENCODINGS

#include "model/departures.h"

/* Of all trips; an even share would be a 48th. */
#define RAREST_HALF_HOUR 0.001

/* The state says which half hours of the day the history has. */
static gboolean
fit_clock (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  gsize counts[ODM_CLOCK_HALF_HOURS] = { 0 }, n_timed = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    float hour =
        odm_hour_of_week (odm_examples_get_sampled (examples, i)->departure.depart, grounds->zone);
    if (!isnan (hour)) {
      counts[(int) (2 * hour) % ODM_CLOCK_HALF_HOURS]++;
      n_timed++;
    }
  }
  for (guint i = 0; i < ODM_CLOCK_HALF_HOURS; i++)
    odm_input_get_state (input)[i] =
        (double) counts[i] > RAREST_HALF_HOUR * (double) n_timed ? 1 : 0;
  return n_timed > 0;
}

const OdmEncoding odm_clock_encoding = {
  "clock",      { "depart" },   .n_numbers = 1, .n_bags = 1,      .n_state = ODM_CLOCK_HALF_HOURS,
  .rate = 0.7F, .shrinkage = 3, .fewest = 1,    .fit = fit_clock, .most_terms = 6,
};

#endif
