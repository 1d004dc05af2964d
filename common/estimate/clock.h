/* The time inputs of a network as it learns them.
 *
 * An hour's numbers are the sum of three rows, so that days share what they have in common: one for
 * the hour of any day, one for that of a weekday or a weekend, and one for that of its own day. */
#pragma once

#include "estimate/network.h"

enum {
  ODM_DAILY_ROWS = 0,
  ODM_WEEKEND_ROWS = ODM_DAILY_ROWS + 24,
  ODM_WEEKLY_ROWS = ODM_WEEKEND_ROWS + 2 * 24,
  ODM_NO_HOUR_ROW = ODM_WEEKLY_ROWS + ODM_HOURS_A_WEEK,
  ODM_N_CLOCK_ROWS,
  ODM_ROWS_AN_HOUR = 3
};

/* It starts as zeros. */
typedef struct {
  float learnt[ODM_N_CLOCK_ROWS][ODM_WIDTH];
  float slopes_so_far[ODM_N_CLOCK_ROWS]; /* their squares, summed */
  double visits[ODM_N_CLOCK_ROWS], n_steps;
} OdmClock;

/* A time lies between two whole hours, and takes a share of the rows of each. */
typedef struct {
  int count, rows[2 * ODM_ROWS_AN_HOUR];
  float shares[2 * ODM_ROWS_AN_HOUR];
} OdmBlend;

/* Takes an hour of the week, or NaN. */
OdmBlend odm_blend_hours (float hour);

void odm_clock_read (const OdmClock *clock, const OdmBlend *blend, float *inputs);

/* One step of Adagrad, given the loss's slopes in the inputs. */
void odm_clock_move (OdmClock *clock, const OdmBlend *blend, const float *slopes, float eagerness);

/* An hour of the day that it has hardly seen gets the numbers for no hour. */
void odm_clock_export (const OdmClock *clock, OdmHours hours);
