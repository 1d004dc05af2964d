/* Which travel times are those of real trips. Training and scores leave the others out. All numbers
 * are ln(seconds). */
#pragma once

#include <glib.h>
#include <math.h>

/* A shorter time is a meter that was started by mistake, if most trips are long and its own length
 * does not suggest a hop. */
#define ODM_SHORTEST_TRIP 4.0943F /* a minute */
#define ODM_LONG_TRIP 5.4806F     /* four */
#define ODM_LONGEST_HOP 4.5F      /* one and a half */

/* Within eight times of what the trip's length suggests. */
static inline gboolean
odm_time_is_plausible (float time, float baseline)
{
  return fabsf (time - baseline) < 2.1F;
}

/* `usual` is the middle trip's. FALSE if the time or the baseline is NaN. */
static inline gboolean
odm_time_is_distrusted (double time, double baseline, double usual)
{
  return !isnan (time + baseline)
         && (((float) time < ODM_SHORTEST_TRIP && (float) usual >= ODM_LONG_TRIP
              && baseline > ODM_LONGEST_HOP)
             || !odm_time_is_plausible ((float) time, (float) baseline));
}

/* A class of trips, such as a next-day service, may have a pace of its own, far from the
 * baseline's. `typical` is this trip's time at that pace. */
static inline gboolean
odm_time_suits_class (double time, double baseline, double typical)
{
  return time >= ODM_SHORTEST_TRIP && fabs (typical - baseline) > 1
         && odm_time_is_plausible ((float) time, (float) typical);
}

#define ODM_WHY_DISTRUSTED                                                                         \
  "they took under a minute, or eight times more or less than their distance suggests"
