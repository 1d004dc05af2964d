/* The units that an input's numbers may count, and what its times show about them. */
#pragma once

#include <glib.h>

#define ODM_METRES_A_MILE 1609.344
#define ODM_N_TIME_UNITS 7

typedef struct {
  const char *name;
  double size;       /* in seconds or metres */
  const char *words; /* a pattern of those that a column's name may end with */
} OdmUnit;

/* Each starts with our own unit, and ends with an empty one. */
extern const OdmUnit odm_time_units[ODM_N_TIME_UNITS + 1], odm_length_units[];

/* The size of the unit that a name like "Duration (min)" ends with, or 0. */
double odm_find_unit_in_name (const OdmUnit *units, const char *name);

/* How many durations lay beside their start and end, and how many agreed with them in each unit. */
typedef struct {
  guint64 count, by_unit[ODM_N_TIME_UNITS];
  guint run_unit, run_length; /* of the last votes, as far as they are for one unit */
} OdmUnitVotes;

/* So many votes in a row leave no doubt about their rows. */
#define ODM_SURE_RUN 8

/* Returns whether the vote makes such a run. */
gboolean odm_unit_votes_add (OdmUnitVotes *votes, double duration, double seconds_between);

/* A short cut for at least such a run. Adds their votes only if all are for seconds. */
gboolean odm_unit_votes_add_seconds (OdmUnitVotes *votes, const double *durations,
                                     const double *starts, const double *ends, gsize count);

void odm_unit_votes_merge (OdmUnitVotes *votes, const OdmUnitVotes *more);

/* The place of the unit that most votes are for, or else 0. */
guint odm_unit_votes_count (const OdmUnitVotes *votes);

/* A small unit divides, so that 1,100 ms is just the 1.1 s that its digits would be. A
 * spreadsheet's days are too coarse for more than microseconds. */
static inline double
odm_from_unit (double number, double size)
{
  return size < 1        ? number / __builtin_round (1 / size)
         : size == 86400 ? __builtin_round (number * size * 1e6) / 1e6
                         : number * size;
}
