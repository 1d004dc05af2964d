#include "estimate/network.h"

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
odm_strangeness (const OdmTraits *traits, const OdmFamiliarity *familiarity)
{
  return lack_of (familiarity->marks[ODM_TURN_TRUST], (float) traits->n_links + 1);
}

/* The factors and offsets only bring each input near the range -1 to 1. */
void
odm_units_describe (OdmUnits units, const OdmBaseline *baseline, const OdmOutline *outline,
                    const OdmTraits *traits, const OdmFamiliarity *familiarity)
{
  const float *terms = outline->terms, *scales = baseline->scales, *marks = familiarity->marks;
  float n_links = (float) traits->n_links, n_revisits = (float) traits->n_revisits;
  float log_seconds = terms[ODM_SIZE_LINKS] + outline->guess.pace
                      - baseline->weights[outline->pattern][ODM_N_SIZES];
  gboolean has_both = outline->pattern == ODM_ALL_SIZES;
  const float inputs[ODM_N_PLAIN_INPUTS] = {
    1,
    terms[ODM_SIZE_LINKS] * scales[ODM_SIZE_LINKS],
    terms[ODM_SIZE_DIST] * scales[ODM_SIZE_DIST],
    terms[ODM_SIZE_SIMPLE_ETA] * scales[ODM_SIZE_SIMPLE_ETA],
    has_both ? 3 * (terms[ODM_SIZE_SIMPLE_ETA] - terms[ODM_SIZE_DIST]) : 0,
    2 * log_seconds,
    outline->pattern & ODM_HAS_DIST ? 0 : 1,
    outline->pattern & ODM_HAS_SIMPLE_ETA ? 0 : 1,
    marks[ODM_LINK_USE] / n_links / 2 - 2.5F,
    marks[ODM_TURN_USE] / (n_links + 1) / 2 - 2,
    3 * lack_of (marks[ODM_LINK_TRUST], n_links),
    3 * odm_strangeness (traits, familiarity),
    0.3F * familiarity->origin_use - 1,
    0.3F * familiarity->destination_use - 1,
    3 * sqrtf (n_revisits / n_links),
    logf (n_revisits + 1),
  };
  for (int i = 0; i < ODM_N_PLAIN_INPUTS; i++)
    units[i] = bounded (inputs[i]);
}

/* Between a mean, which suits a pace, and a sum, which trusts more links further. */
float
odm_route_weight (const OdmTraits *traits)
{
  float n_links = (float) traits->n_links;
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

OdmGuess
odm_network_run (const OdmNetwork *network, OdmUnits units)
{
  float first[ODM_N_FIRST] = { 0 }, second[ODM_N_SECOND];
  for (int i = 0; i < ODM_N_INPUTS; i++)
    odm_add_scaled (first, units[i], network->first[i], ODM_N_FIRST);
  rectify (units + FIRST, first, ODM_N_FIRST);
  memcpy (second, network->second_bias, sizeof second);
  for (int i = 0; i < ODM_N_FIRST; i++)
    odm_add_scaled (second, units[FIRST + i], network->second[i], ODM_N_SECOND);
  rectify (units + SECOND, second, ODM_N_SECOND);
  return (OdmGuess){ OUTPUT_SCALE * dot (units, network->pace, ODM_N_UNITS),
                     OUTPUT_SCALE * dot (units, network->doubt, ODM_N_UNITS) };
}

static inline void
silence_idle_units (float *restrict slopes, const float *restrict units, int count)
{
  for (int i = 0; i < count; i++) {
    float slope = slopes[i];
    slopes[i] = units[i] > 0 ? slope : 0;
  }
}

void
odm_network_trace_back (const OdmNetwork *network, const OdmUnits units, OdmGuess slope,
                        OdmNetwork *slopes, OdmUnits unit_slopes)
{
  float pace = OUTPUT_SCALE * slope.pace, doubt = OUTPUT_SCALE * slope.doubt;
  float *first = unit_slopes + FIRST, *second = unit_slopes + SECOND;
  odm_add_scaled (slopes->pace, pace, units, ODM_N_UNITS);
  odm_add_scaled (slopes->doubt, doubt, units, ODM_N_UNITS);
  for (int i = 0; i < ODM_N_UNITS; i++)
    unit_slopes[i] = pace * network->pace[i] + doubt * network->doubt[i];

  silence_idle_units (second, units + SECOND, ODM_N_SECOND);
  odm_add_scaled (slopes->second_bias, 1, second, ODM_N_SECOND);
  for (int i = 0; i < ODM_N_FIRST; i++) {
    odm_add_scaled (slopes->second[i], units[FIRST + i], second, ODM_N_SECOND);
    first[i] += dot (second, network->second[i], ODM_N_SECOND);
  }

  silence_idle_units (first, units + FIRST, ODM_N_FIRST);
  for (int i = 0; i < ODM_N_INPUTS; i++)
    odm_add_scaled (slopes->first[i], units[i], first, ODM_N_FIRST);
  for (int i = ODM_N_PLAIN_INPUTS; i < ODM_N_INPUTS; i++)
    unit_slopes[i] += dot (first, network->first[i], ODM_N_FIRST);
}
