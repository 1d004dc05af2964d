/* What each output learns. The outputs and the goals are logarithms. */
#pragma once

#include "model/arithmetic.h"
#include "model/engine/engine.h"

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
ODM_SHARED void
odm_find_loss_gradients (const float *outputs, OdmGoal goal, float *gradients)
{
  gradients[ODM_TIME_ESTIMATE] =
      odm_percent_gradient (outputs[ODM_TIME_ESTIMATE] - goal.time, ODM_PERCENT_ROUNDING);
  for (int time = ODM_TIME_P10; time <= ODM_TIME_P90; time++)
    gradients[time] = ODM_SIDE_WEIGHT
                      * (odm_round_sign (outputs[time] - goal.time, ODM_QUANTILE_ROUNDING)
                         - 0.8F * (float) (time - ODM_TIME_P50));
  gradients[ODM_TIME_MEAN] =
      2 * ODM_SIDE_WEIGHT * (1 - odm_exp (odm_clamp (goal.time - outputs[ODM_TIME_MEAN], -10, 2)));
  gradients[ODM_OUTPUT_METRES] =
      isnan (goal.metres) ? 0
                          : 2 * ODM_SIDE_WEIGHT
                                * odm_percent_gradient (outputs[ODM_OUTPUT_METRES] - goal.metres,
                                                        ODM_QUANTILE_ROUNDING);
}
