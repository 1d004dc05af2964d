#include <math.h>
#include <string.h>

#include "estimate/model/weights.h"

/* The networks are not believed beyond e^4 = 55 times the baseline. */
#define LARGEST_CORRECTION 4.0F

/* So every answer is a finite number above 0. */
#define FURTHEST_LOG_SECONDS 30.0

#define LARGEST_WEIGHT 1e6F

gboolean
odm_weights_are_bounded (const OdmWeights *weights)
{
  const float *numbers = (const float *) weights;
  for (gsize i = 0; i < sizeof *weights / sizeof *numbers; i++)
    if (!(fabsf (numbers[i]) <= LARGEST_WEIGHT))
      return FALSE;
  return TRUE;
}

OdmModel *
odm_model_new (void)
{
  return g_atomic_rc_box_new0 (OdmModel);
}

OdmModel *
odm_model_ref (OdmModel *model)
{
  return g_atomic_rc_box_acquire (model);
}

static void
clear (gpointer data)
{
  OdmModel *model = data;
  g_clear_pointer (&model->routes, odm_route_table_free);
  g_clear_pointer (&model->inputs, g_ptr_array_unref);
}

void
odm_model_unref (OdmModel *model)
{
  g_atomic_rc_box_release_full (model, clear);
}

void
odm_model_note_fields (OdmModel *model)
{
  OdmModelFacts *facts = &model->facts;
  facts->uses_depart = !isnan (facts->first_depart);
  facts->uses_dist = model->weights.baseline.scales[ODM_SIZE_DIST] != 0;
  facts->uses_simple_eta = model->weights.baseline.scales[ODM_SIZE_SIMPLE_ETA] != 0;
}

const OdmModelFacts *
odm_model_get_facts (const OdmModel *model)
{
  return &model->facts;
}

const GPtrArray *
odm_model_get_inputs (const OdmModel *model)
{
  return model->inputs;
}

OdmRawEstimate
odm_raw_estimate_of (const OdmBaselineOutput *base, const OdmPrediction corrections[ODM_N_MEMBERS],
                     float novelty)
{
  OdmPrediction prediction = base->prediction;
  for (int member = 0; member < ODM_N_MEMBERS; member++) {
    prediction.pace +=
        CLAMP (corrections[member].pace, -LARGEST_CORRECTION, LARGEST_CORRECTION) / ODM_N_MEMBERS;
    prediction.log_scale += corrections[member].log_scale / ODM_N_MEMBERS;
  }
  return (OdmRawEstimate){ prediction, novelty, base->terms[ODM_SIZE_LINKS] };
}

static void
add_hour (float *inputs, const OdmHours hours, float hour)
{
  if (isnan (hour)) {
    odm_add_scaled (inputs, 1, hours[ODM_HOURS_A_WEEK], ODM_WIDTH);
    return;
  }
  gsize before = (gsize) hour, after = (before + 1) % ODM_HOURS_A_WEEK;
  float past = hour - (float) before;
  odm_add_scaled (inputs, 1 - past, hours[before], ODM_WIDTH);
  odm_add_scaled (inputs, past, hours[after], ODM_WIDTH);
}

static OdmRawEstimate
predict (const OdmModel *model, const gint64 *links, const OdmFeatures *features, OdmModelFit *fit)
{
  const OdmWeights *weights = &model->weights;
  OdmBaselineOutput base = odm_baseline_predict (&weights->baseline, features, ODM_ALL_SIZES);
  fit->n_with_dist += (base.pattern & ODM_HAS_DIST) != 0;
  fit->n_with_simple_eta += (base.pattern & ODM_HAS_SIMPLE_ETA) != 0;
  OdmPrediction corrections[ODM_N_MEMBERS] = { 0 };
  if (model->facts.passes == 0)
    return odm_raw_estimate_of (&base, corrections, 0);
  OdmRouteSums sums;
  OdmUnits units;
  odm_route_table_sum (model->routes, links, features->n_links, &sums);
  fit->n_with_known_link += sums.route_usage.usage[ODM_LINK_USE] > 0;
  odm_units_describe (units, &weights->baseline, &base, features, &sums.route_usage);
  float route_weight = odm_route_weight (features);
  for (int member = 0; member < ODM_N_MEMBERS; member++) {
    memset (units + ODM_N_PLAIN_INPUTS, 0, (ODM_N_INPUTS - ODM_N_PLAIN_INPUTS) * sizeof *units);
    odm_add_scaled (units + ODM_ROUTE_INPUTS, route_weight, sums.embedding[member], ODM_WIDTH);
    add_hour (units + ODM_TIME_INPUTS, weights->members[member].hours, features->hour);
    corrections[member] = odm_network_forward (&weights->members[member].network, units);
  }
  return odm_raw_estimate_of (&base, corrections, odm_novelty (features, &sums.route_usage));
}

static double
to_seconds (float pace, const OdmFeatures *features)
{
  double log_seconds = (double) pace + features->sizes[ODM_SIZE_LINKS];
  return exp (CLAMP (log_seconds, -FURTHEST_LOG_SECONDS, FURTHEST_LOG_SECONDS));
}

void
odm_model_estimate (const OdmModel *model, const OdmDeparture *departure, OdmEstimate *estimate,
                    OdmModelFit *fit)
{
  if (departure->n_links == 0) {
    estimate->basis = ODM_BASIS_NONE;
    estimate->seconds = estimate->p10 = estimate->p90 = NAN;
    return;
  }
  OdmFeatures features = odm_features_of (departure);
  fit->n_queries++;
  fit->n_with_depart += !isnan (departure->depart);
  fit->n_in_period += departure->depart >= model->facts.first_depart
                      && departure->depart <= model->facts.last_depart;
  OdmRawEstimate raw = predict (model, departure->links, &features, fit);
  OdmPaces paces = odm_calibration_apply (&model->weights.calibration, &raw);
  estimate->basis = ODM_BASIS_MODEL;
  estimate->seconds = to_seconds (paces.estimate, &features);
  estimate->p10 = to_seconds (paces.p10, &features);
  estimate->p90 = to_seconds (paces.p90, &features);
}
