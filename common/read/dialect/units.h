/* The units that an input's numbers may count, and what its times show about them. */
#pragma once

#include <glib.h>

#define ODM_METRES_A_MILE 1609.344
#define ODM_N_TIME_UNITS 6

typedef struct {
  const char *name;
  double size; /* in seconds or metres */
} OdmUnit;

/* Each starts with our own unit, and ends with an empty one. */
extern const OdmUnit odm_time_units[ODM_N_TIME_UNITS + 1], odm_length_units[];

/* How many durations lay beside their start and end, and how many agreed with them in each unit. */
typedef struct {
  guint64 count, by_unit[ODM_N_TIME_UNITS];
} OdmUnitVotes;

void odm_unit_votes_add (OdmUnitVotes *votes, double duration, double seconds_between);
void odm_unit_votes_merge (OdmUnitVotes *votes, const OdmUnitVotes *more);

/* The size of the unit that has most of all votes, or else 1. */
double odm_unit_votes_count (const OdmUnitVotes *votes);

/* A small unit divides, so that 1,100 ms is just the 1.1 s that its digits would be. */
static inline double
odm_from_unit (double number, double size)
{
  return size < 1 ? number / __builtin_round (1 / size) : number * size;
}
