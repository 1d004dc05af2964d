/* How a network learns, in arithmetic that gives the same bits on the CPU and the GPU.
 *
 * A step takes a few tiles of samples. A weight's gradient is summed over each tile in order, and
 * then over the tiles in order. A row's is summed in integers, so that any order will do. */
#pragma once

#include "model/engine/engine.h"

/* ---- The loss. The outputs and the goals are logarithms. ---- */

/* Within these errors the losses are round, so that their gradients are not only signs. */
#define ODM_PERCENT_ROUNDING 0.05F
#define ODM_QUANTILE_ROUNDING 0.03F

/* How much the other outputs count beside the estimate. */
#define ODM_SIDE_WEIGHT 0.2F

/* An output that is further off than this pulls no harder, so absurd goals do no harm. */
#define ODM_WORST_MISS 2.0F

ODM_SHARED float
odm_round_sign (float error, float rounding)
{
  return error / sqrtf (error * error + rounding * rounding);
}

ODM_SHARED float
odm_percent_gradient (float error, float rounding)
{
  return odm_round_sign (error, rounding) * odm_exp (odm_clamp (error, -10, ODM_WORST_MISS));
}

/* The estimate and the metres learn the least percentage error, the quantiles their pinball loss,
 * and the mean the deviance of a gamma distribution. */
ODM_SHARED float
odm_find_loss_gradient (int output, float error)
{
  if (output == ODM_TIME_ESTIMATE)
    return odm_percent_gradient (error, ODM_PERCENT_ROUNDING);
  if (output == ODM_TIME_MEAN)
    return 2 * ODM_SIDE_WEIGHT * (1 - odm_exp (odm_clamp (-error, -10, 2)));
  if (output == ODM_OUTPUT_METRES) /* whose goal may be missing */
    return 2 * ODM_SIDE_WEIGHT
           * odm_percent_gradient (isnan (error) ? 0 : error, ODM_QUANTILE_ROUNDING);
  return ODM_SIDE_WEIGHT
         * (odm_round_sign (error, ODM_QUANTILE_ROUNDING) - 0.8F * (float) (output - ODM_TIME_P50));
}

/* ---- The layers learn by AdamW ---- */

#define ODM_MEAN_MEMORY 0.9F
#define ODM_SQUARE_MEMORY 0.99F

typedef struct {
  float rate, keep; /* of the layers, with Adam's correction for its first steps */
  float row_pace;   /* what the rows' rules are multiplied by */
} OdmStep;

ODM_SHARED gboolean
odm_is_bias (int weight, int n_weights)
{
  return weight >= n_weights - ODM_SECOND_UNITS - ODM_LANES;
}

/* The small constants also keep idle moments from becoming subnormal. */
ODM_SHARED float
odm_update_weight (float weight, float gradient, float *mean, float *square, OdmStep step,
                   gboolean is_bias)
{
  float new_mean = ODM_MEAN_MEMORY * *mean + (1 - ODM_MEAN_MEMORY) * gradient + 1e-20F,
        new_square =
            ODM_SQUARE_MEMORY * *square + (1 - ODM_SQUARE_MEMORY) * gradient * gradient + 1e-12F;
  *mean = new_mean;
  *square = new_square;
  return (is_bias ? 1 : step.keep) * weight - step.rate * new_mean / sqrtf (new_square);
}

/* ---- The rows learn by gradient descent ---- */

/* A row's step for a gradient, and the share that it forgets at a visit. */
typedef struct {
  float rate, shrink;
} OdmRowRule;

#define ODM_ROW_GRADIENT_UNIT 0x1p-17F

/* In that unit. A term adds this times its share, cut to an integer; shares stay below 64. */
ODM_SHARED float
odm_scale_row_gradient (float gradient)
{
  return odm_clamp (gradient, -16, 16) * (1 / ODM_ROW_GRADIENT_UNIT);
}

/* A row becomes keep * row - rate * the sum of its terms. */
typedef struct {
  float keep, rate;
} OdmRowStep;

/* All of a step's visits at once, which settle where they would one by one. */
ODM_SHARED OdmRowStep
odm_row_find_step (OdmRowRule rule, OdmStep step, guint32 n_visits)
{
  float shrink = step.row_pace * rule.shrink,
        damping = 1 / (1 + (float) (gint32) (n_visits - 1) * shrink);
  OdmRowStep own = { (1 - shrink) * damping,
                     step.row_pace * ODM_ROW_GRADIENT_UNIT * rule.rate * damping };
  return own;
}
