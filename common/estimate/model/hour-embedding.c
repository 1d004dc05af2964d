#include "estimate/model/hour-embedding.h"

#include <math.h>
#include <string.h>

#define SATURDAY (5 * 24)

/* A row's rate falls once its squared gradients pass this. */
#define INITIAL_ACCUMULATOR 50.0F

/* Of all trips; an even share would be a 24th. */
#define RAREST_HOUR 0.001

static void
find_rows (int hour, int rows[ODM_ROWS_AN_HOUR])
{
  rows[0] = ODM_DAILY_ROWS + hour % 24;
  rows[1] = ODM_WEEKEND_ROWS + (hour >= SATURDAY ? 24 : 0) + hour % 24;
  rows[2] = ODM_WEEKLY_ROWS + hour;
}

OdmBlend
odm_blend_hours (float hour)
{
  if (isnan (hour))
    return (OdmBlend){ 1, { ODM_NO_HOUR_ROW }, { 1 } };
  OdmBlend blend = { .count = 2 * ODM_ROWS_AN_HOUR };
  find_rows ((int) hour, blend.rows);
  find_rows (((int) hour + 1) % ODM_HOURS_A_WEEK, blend.rows + ODM_ROWS_AN_HOUR);
  float past = hour - floorf (hour);
  for (int i = 0; i < blend.count; i++)
    blend.shares[i] = i < ODM_ROWS_AN_HOUR ? 1 - past : past;
  return blend;
}

void
odm_hour_embedding_read (const OdmHourEmbedding *hour_table, const OdmBlend *blend, float *inputs)
{
  memset (inputs, 0, ODM_WIDTH * sizeof *inputs);
  for (int i = 0; i < blend->count; i++)
    odm_add_scaled (inputs, blend->shares[i], hour_table->embedding[blend->rows[i]], ODM_WIDTH);
}

void
odm_hour_embedding_update (OdmHourEmbedding *hour_table, const OdmBlend *blend,
                           const float *gradients, float learning_rate)
{
  /* A single day has the fewest trips, and its own drift, so its row is the slowest. */
  static const float rates[ODM_ROWS_AN_HOUR] = { 1, 1, 0.6F };
  float squares = odm_sum_squares (gradients);
  hour_table->n_steps++;
  for (int i = 0; i < blend->count; i++) {
    int row = blend->rows[i];
    float share = blend->shares[i];
    hour_table->visits[row] += share;
    hour_table->accumulators[row] += share * share * squares;
    float rate = learning_rate * rates[i % ODM_ROWS_AN_HOUR]
                 / sqrtf (hour_table->accumulators[row] + INITIAL_ACCUMULATOR);
    odm_add_scaled (hour_table->embedding[row], -rate * share, gradients, ODM_WIDTH);
  }
}

void
odm_hour_embedding_export (const OdmHourEmbedding *hour_table, OdmHours hours)
{
  for (int hour = 0; hour <= ODM_HOURS_A_WEEK; hour++) {
    gboolean is_known =
        hour < ODM_HOURS_A_WEEK
        && hour_table->visits[ODM_DAILY_ROWS + hour % 24] > RAREST_HOUR * hour_table->n_steps;
    OdmBlend blend = odm_blend_hours (is_known ? (float) hour : NAN);
    odm_hour_embedding_read (hour_table, &blend, hours[hour]);
  }
}
