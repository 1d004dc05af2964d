#include "read/dialect/units.h"

#include <math.h>

#define MINUTE 60

const OdmUnit odm_time_units[] = { { "s", 1 },     { "min", MINUTE }, { "h", 3600 }, { "ms", 1e-3 },
                                   { "us", 1e-6 }, { "ns", 1e-9 },    { 0 } };
const OdmUnit odm_length_units[] = {
  { "m", 1 }, { "km", 1000 }, { "mi", ODM_METRES_A_MILE }, { "ft", 0.3048 }, { 0 }
};

/* The units lie so far apart that a duration may be well off, as one without its stops is. Minutes
 * are mostly whole. */
void
odm_unit_votes_add (OdmUnitVotes *votes, double duration, double seconds_between)
{
  votes->count++;
  for (gsize i = 0; i < ODM_N_TIME_UNITS && seconds_between > 0; i++) {
    double size = odm_time_units[i].size;
    if (fabs (duration * size - seconds_between)
        <= MAX (seconds_between / 2, size == MINUTE ? MINUTE : 0)) {
      votes->by_unit[i]++;
      return;
    }
  }
}

void
odm_unit_votes_merge (OdmUnitVotes *votes, const OdmUnitVotes *more)
{
  votes->count += more->count;
  for (gsize i = 0; i < ODM_N_TIME_UNITS; i++)
    votes->by_unit[i] += more->by_unit[i];
}

double
odm_unit_votes_count (const OdmUnitVotes *votes)
{
  for (gsize i = 0; i < ODM_N_TIME_UNITS; i++)
    if (2 * votes->by_unit[i] > votes->count)
      return odm_time_units[i].size;
  return 1;
}
