#include "estimate/model/network.h"

#include <math.h>
#include <string.h>

enum {
  FIRST = ODM_N_INPUTS,
  SECOND = FIRST + ODM_N_FIRST
};

/* A pace varies about this much, and a unit by about 1. */
#define OUTPUT_SCALE 0.25F

#define LARGEST_INPUT 5.0F

static float
bounded (float input)
{
  return CLAMP (input, -LARGEST_INPUT, LARGEST_INPUT);
}

static float
lack_of (float trust, float n_steps)
{
  float lack = 1 - trust / n_steps;
  return sqrtf (CLAMP (lack, 0, 1));
}

float
odm_novelty (const OdmFeatures *features, const OdmRouteUsage *route_usage)
{
  return lack_of (route_usage->usage[ODM_TURN_TRUST], (float) features->n_links + 1);
}

/* The factors and offsets only bring each input near the range -1 to 1. */
void
odm_units_describe (OdmUnits units, const OdmBaseline *baseline, const OdmBaselineOutput *base,
                    const OdmFeatures *features, const OdmRouteUsage *route_usage)
{
  const float *terms = base->terms, *scales = baseline->scales, *usage = route_usage->usage;
  float n_links = (float) features->n_links, n_revisits = (float) features->n_revisits;
  float log_seconds =
      terms[ODM_SIZE_LINKS] + base->prediction.pace - baseline->weights[base->pattern][ODM_N_SIZES];
  gboolean has_both = base->pattern == ODM_ALL_SIZES;
  const float inputs[ODM_N_PLAIN_INPUTS] = {
    1,
    terms[ODM_SIZE_LINKS] * scales[ODM_SIZE_LINKS],
    terms[ODM_SIZE_DIST] * scales[ODM_SIZE_DIST],
    terms[ODM_SIZE_SIMPLE_ETA] * scales[ODM_SIZE_SIMPLE_ETA],
    has_both ? 3 * (terms[ODM_SIZE_SIMPLE_ETA] - terms[ODM_SIZE_DIST]) : 0,
    2 * log_seconds,
    base->pattern & ODM_HAS_DIST ? 0 : 1,
    base->pattern & ODM_HAS_SIMPLE_ETA ? 0 : 1,
    usage[ODM_LINK_USE] / n_links / 2 - 2.5F,
    usage[ODM_TURN_USE] / (n_links + 1) / 2 - 2,
    3 * lack_of (usage[ODM_LINK_TRUST], n_links),
    3 * odm_novelty (features, route_usage),
    0.3F * route_usage->origin_use - 1,
    0.3F * route_usage->destination_use - 1,
    3 * sqrtf (n_revisits / n_links),
    logf (n_revisits + 1),
  };
  for (int i = 0; i < ODM_N_PLAIN_INPUTS; i++)
    units[i] = bounded (inputs[i]);
}

/* Between a mean, which suits a pace, and a sum, which trusts more links further. */
float
odm_route_weight (const OdmFeatures *features)
{
  float n_links = (float) features->n_links;
  return 1.6F * sqrtf (sqrtf (MIN (n_links, 400))) / (n_links + 1);
}

static inline float
dot (const float *one, const float *other, int count)
{
  OdmQuad sums = { 0 };
  for (int i = 0; i < count; i += 4)
    sums += *(const OdmQuad *) (one + i) * *(const OdmQuad *) (other + i);
  return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

static inline void
rectify (float *restrict units, const float *restrict sums, int count)
{
  for (int i = 0; i < count; i++)
    units[i] = sums[i] > 0 ? sums[i] : 0;
}

OdmPrediction
odm_network_forward (const OdmNetwork *network, OdmUnits units)
{
  float first[ODM_N_FIRST] = { 0 }, second[ODM_N_SECOND];
  for (int i = 0; i < ODM_N_INPUTS; i++)
    odm_add_scaled (first, units[i], network->first[i], ODM_N_FIRST);
  rectify (units + FIRST, first, ODM_N_FIRST);
  memcpy (second, network->second_bias, sizeof second);
  for (int i = 0; i < ODM_N_FIRST; i++)
    odm_add_scaled (second, units[FIRST + i], network->second[i], ODM_N_SECOND);
  rectify (units + SECOND, second, ODM_N_SECOND);
  return (OdmPrediction){ OUTPUT_SCALE * dot (units, network->pace, ODM_N_UNITS),
                          OUTPUT_SCALE * dot (units, network->log_scale, ODM_N_UNITS) };
}

static inline void
rectify_backward (float *restrict gradients, const float *restrict units, int count)
{
  for (int i = 0; i < count; i++) {
    float gradient = gradients[i];
    gradients[i] = units[i] > 0 ? gradient : 0;
  }
}

void
odm_network_backward (const OdmNetwork *network, const OdmUnits units, OdmPrediction gradient,
                      OdmNetwork *gradients, OdmUnits unit_gradients)
{
  float pace = OUTPUT_SCALE * gradient.pace, log_scale = OUTPUT_SCALE * gradient.log_scale;
  float *first = unit_gradients + FIRST, *second = unit_gradients + SECOND;
  odm_add_scaled (gradients->pace, pace, units, ODM_N_UNITS);
  odm_add_scaled (gradients->log_scale, log_scale, units, ODM_N_UNITS);
  for (int i = 0; i < ODM_N_UNITS; i++)
    unit_gradients[i] = pace * network->pace[i] + log_scale * network->log_scale[i];

  rectify_backward (second, units + SECOND, ODM_N_SECOND);
  odm_add_scaled (gradients->second_bias, 1, second, ODM_N_SECOND);
  for (int i = 0; i < ODM_N_FIRST; i++) {
    odm_add_scaled (gradients->second[i], units[FIRST + i], second, ODM_N_SECOND);
    first[i] += dot (second, network->second[i], ODM_N_SECOND);
  }

  rectify_backward (first, units + FIRST, ODM_N_FIRST);
  for (int i = 0; i < ODM_N_INPUTS; i++)
    odm_add_scaled (gradients->first[i], units[i], first, ODM_N_FIRST);
  for (int i = ODM_N_PLAIN_INPUTS; i < ODM_N_INPUTS; i++)
    unit_gradients[i] += dot (first, network->first[i], ODM_N_FIRST);
}
