/* The time inputs of a network as it learns them.
 *
 * An hour's numbers are the sum of three rows, so that days share what they have in common: one for
 * the hour of any day, one for that of a weekday or a weekend, and one for that of its own day. */
#pragma once

#include "estimate/model/network.h"

enum {
  ODM_DAILY_ROWS = 0,
  ODM_WEEKEND_ROWS = ODM_DAILY_ROWS + 24,
  ODM_WEEKLY_ROWS = ODM_WEEKEND_ROWS + 2 * 24,
  ODM_NO_HOUR_ROW = ODM_WEEKLY_ROWS + ODM_HOURS_A_WEEK,
  ODM_N_HOUR_ROWS,
  ODM_ROWS_AN_HOUR = 3
};

/* It starts as zeros. */
typedef struct {
  float embedding[ODM_N_HOUR_ROWS][ODM_WIDTH];
  float accumulators[ODM_N_HOUR_ROWS]; /* their squares, summed */
  double visits[ODM_N_HOUR_ROWS], n_steps;
} OdmHourEmbedding;

/* A time lies between two whole hours, and takes a share of the rows of each. */
typedef struct {
  int count, rows[2 * ODM_ROWS_AN_HOUR];
  float shares[2 * ODM_ROWS_AN_HOUR];
} OdmBlend;

/* Takes an hour of the week, or NaN. */
OdmBlend odm_blend_hours (float hour);

void odm_hour_embedding_read (const OdmHourEmbedding *hour_table, const OdmBlend *blend,
                              float *inputs);

/* One step of Adagrad, given the loss's gradients in the inputs. */
void odm_hour_embedding_update (OdmHourEmbedding *hour_table, const OdmBlend *blend,
                                const float *gradients, float learning_rate);

/* An hour of the day that it has hardly seen gets the numbers for no hour. */
void odm_hour_embedding_export (const OdmHourEmbedding *hour_table, OdmHours hours);
