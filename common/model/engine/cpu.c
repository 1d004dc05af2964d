#include "model/engine/cpu.h"

#include "model/arithmetic.h"
#include "support/memory.h"

#define FIRST_SPREAD 0.12F
#define PATH_FIRST 0.5F
#define PATH_LAST 0.15F

const OdmEngineRoutines *const *
odm_engine_list_routines (void)
{
#ifdef __x86_64__
  static const OdmEngineRoutines *const all[] = { &odm_avx512_engine, &odm_avx2_engine,
                                                  &odm_plain_engine, NULL };
  if (!__builtin_cpu_supports ("avx2") || !__builtin_cpu_supports ("fma"))
    return all + 2;
  return __builtin_cpu_supports ("avx512vl") && __builtin_cpu_supports ("avx512dq") ? all : all + 1;
#else
  static const OdmEngineRoutines *const all[] = { &odm_plain_engine, NULL };
  return all;
#endif
}

void
odm_network_run (const OdmNetwork *network, const OdmSamples *samples,
                 float (*outputs)[ODM_N_OUTPUTS])
{
  (*odm_engine_list_routines ())->run (network, samples, outputs);
}

/* ---- Learning ---- */

static float *
new_zeros (gsize count)
{
  return memset (odm_alloc (count * sizeof (float)), 0, count * sizeof (float));
}

static OdmUnits
new_units (const OdmNetwork *network)
{
  OdmUnits units = { .inputs = new_zeros (ODM_BATCH
                                          * (odm_network_count_inputs (network)
                                             + (gsize) 2 * network->width + ODM_LANES)) };
  units.first = units.inputs + ODM_BATCH * odm_network_count_inputs (network);
  units.second = units.first + (gsize) ODM_BATCH * network->width;
  units.outputs = units.second + (gsize) ODM_BATCH * network->width;
  return units;
}

/* Rows start as zeros. Each bag has a straight path to the times through a linear unit, so that
 * they learn from the first step on. The rest of the last layer is zeros, so the outputs start as
 * the rule says. */
static void
start_layers (OdmLearner *learner)
{
  const OdmNetwork *network = learner->network;
  OdmLayers layers = odm_layers_at (network, learner->weights);
  for (float *weight = layers.first; weight < layers.last; weight++) {
    float spread = weight < layers.second ? FIRST_SPREAD : 1 / sqrtf ((float) network->width);
    gboolean is_on_path = (weight - layers.first) % network->width == 0;
    *weight = is_on_path ? 0 : spread * odm_random_noise (&learner->random);
  }
  for (gsize bag = 0; bag < network->n_bags; bag++)
    layers.first[bag * ODM_DIMS * network->width] = PATH_FIRST;
  for (gsize time = 0; time < ODM_N_TIMES; time++)
    layers.last[time] = PATH_LAST;
  memcpy (layers.last_bias, learner->rule->start, sizeof learner->rule->start);
}

OdmLearner *
odm_learner_new (const OdmNetwork *network, guint member, const OdmLearningRule *rule,
                 GError **error)
{
  OdmLearntRow *rows = odm_try_alloc (((gsize) network->n_rows + 1) * sizeof *rows, error);
  if (!rows)
    return NULL;
  for (gsize row = 0; row < network->n_rows; row++)
    rows[row] = (OdmLearntRow){ .rule = rule->rows[row] };
  gsize count = odm_network_count_weights (network);
  float *floats = new_zeros (5 * count);
  OdmLearner *learner = odm_alloc (odm_round_up (sizeof *learner, ODM_ALIGNMENT));
  *learner = (OdmLearner){ network,
                           rule,
                           member,
                           member + 1,
                           .rows = rows,
                           .weights = floats,
                           .gradients = floats + count,
                           .means = floats + 2 * count,
                           .squares = floats + 3 * count,
                           .transposed = floats + 4 * count,
                           .units = new_units (network),
                           .unit_gradients = new_units (network),
                           .bag_scales = new_zeros ((gsize) ODM_BATCH * network->n_bags + 1) };
  start_layers (learner);
  return learner;
}

void
odm_learner_free (OdmLearner *learner)
{
  odm_free (learner->rows);
  odm_free (learner->weights);
  odm_free (learner->units.inputs);
  odm_free (learner->unit_gradients.inputs);
  odm_free (learner->bag_scales);
  odm_free (learner);
}

void
odm_learner_step (OdmLearner *learner, const OdmSamples *samples, OdmPace pace)
{
  const OdmEngineRoutines *routines = *odm_engine_list_routines ();
  routines->find_gradients (learner, samples);
  routines->update (learner, samples, pace);
}

void
odm_learner_export (const OdmLearner *learner, OdmNetwork *network)
{
  gsize size = odm_network_count_weights (network) * sizeof (float);
  memcpy (network->layers.data + learner->member * size, learner->weights, size);
  float (*embeddings)[ODM_DIMS] = (float (*)[ODM_DIMS]) network->embeddings.data;
  for (gsize row = 0; row < network->n_rows; row++)
    memcpy (embeddings[row * network->n_members + learner->member], learner->rows[row].embedding,
            sizeof *embeddings);
}
