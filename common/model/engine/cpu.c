#include "model/engine/cpu.h"

#include "support/memory.h"

const OdmEngineRoutines *const *
odm_engine_list_routines (void)
{
#if defined(__x86_64__)
  static const OdmEngineRoutines *const all[] = { &odm_avx512_engine, &odm_avx2_engine,
                                                  &odm_plain_engine, NULL };
  if (!__builtin_cpu_supports ("avx2") || !__builtin_cpu_supports ("fma"))
    return all + 2;
  return __builtin_cpu_supports ("avx512vl") && __builtin_cpu_supports ("avx512dq") ? all : all + 1;
#elif defined(__aarch64__)
  static const OdmEngineRoutines *const all[] = { &odm_neon_engine, &odm_plain_engine, NULL };
  return all;
#else
  static const OdmEngineRoutines *const all[] = { &odm_plain_engine, NULL };
  return all;
#endif
}

void
odm_network_run (const OdmNetwork *network, const OdmSamples *samples, const OdmShares *shares,
                 float (*outputs)[ODM_N_OUTPUTS])
{
  (*odm_engine_list_routines ())->run (network, samples, shares, outputs);
}

void
odm_network_find_shares (const OdmNetwork *network, const OdmSamples *samples, OdmPart part,
                         OdmFirstRow *shares)
{
  (*odm_engine_list_routines ())->find_shares (network, samples, part, shares);
}

/* ---- Learning ---- */

static float *
get_embedding (const OdmLearner *learner, gsize row)
{
  const OdmNetwork *network = learner->network;
  return network->embeddings + (row * network->n_members + learner->member) * ODM_DIMS;
}

OdmLearner *
odm_learner_new (const OdmNetwork *network, guint member, const OdmRowRule *rules, gsize n_tiles,
                 GError **error)
{
  gsize n_weights = odm_network_count_weights (network),
        n_floats =
            (3 + n_tiles) * n_weights + n_tiles * ODM_TILE * odm_network_count_inputs (network);
  OdmLearntRow *rows = odm_try_alloc (
      network->n_rows * (sizeof *rows + sizeof (OdmRowNotes)) + n_floats * sizeof (float), error);
  if (!rows)
    return NULL;
  float *floats = memset (rows + network->n_rows, 0, n_floats * sizeof (float));
  OdmLearner *learner = g_new (OdmLearner, 1);
  *learner = (OdmLearner){ network,
                           member,
                           n_tiles,
                           rows,
                           .notes = (OdmRowNotes *) (floats + n_floats),
                           .means = floats,
                           .squares = floats + n_weights,
                           .transposed = floats + 2 * n_weights,
                           .gradients = floats + 3 * n_weights,
                           .inputs = floats + (3 + n_tiles) * n_weights,
                           .visited = g_new0 (OdmBytes, network->n_bags) };
  for (gsize row = 0; row < network->n_rows; row++) {
    rows[row] = (OdmLearntRow){ 0 };
    learner->notes[row] = (OdmRowNotes){ rules[row], 0 };
    memcpy (rows[row].embedding, get_embedding (learner, row), sizeof rows->embedding);
  }
  for (gsize slice = 0; slice < odm_network_count_slices (network); slice++)
    odm_learner_transpose (learner, slice);
  return learner;
}

void
odm_learner_free (OdmLearner *learner)
{
  for (guint bag = 0; bag < learner->network->n_bags; bag++)
    odm_bytes_clear (&learner->visited[bag]);
  g_free (learner->visited);
  odm_free (learner->rows);
  g_free (learner);
}

void
odm_learner_export (const OdmLearner *learner)
{
  for (gsize row = 0; row < learner->network->n_rows; row++)
    memcpy (get_embedding (learner, row), learner->rows[row].embedding,
            sizeof learner->rows->embedding);
}

static inline void
transpose (float *restrict to, gsize to_step, const float *restrict from, gsize from_step,
           gsize n_rows, gsize n_columns)
{
  for (gsize column = 0; column < n_columns; column++)
    for (gsize row = 0; row < n_rows; row++)
      to[column * to_step + row] = from[row * from_step + column];
}

void
odm_learner_transpose (OdmLearner *learner, gsize slice)
{
  const OdmNetwork *network = learner->network;
  OdmLayers from = odm_layers_at (network, network->layers, learner->member),
            to = odm_layers_at (network, learner->transposed, 0);
  gsize first = slice * ODM_LANES, n_bag_inputs = odm_network_count_bag_inputs (network);
  if (first < n_bag_inputs) {
    transpose (learner->transposed + first, n_bag_inputs, from.first[first].at, ODM_FIRST_UNITS,
               ODM_LANES, ODM_FIRST_UNITS);
  } else if (first == odm_network_count_inputs (network)) {
    transpose ((float *) to.upper->second, ODM_FIRST_UNITS, (float *) from.upper->second,
               ODM_SECOND_UNITS, ODM_FIRST_UNITS, ODM_SECOND_UNITS);
    transpose ((float *) to.upper->last, ODM_SECOND_UNITS, (float *) from.upper->last, ODM_LANES,
               ODM_SECOND_UNITS, ODM_N_OUTPUTS);
  }
}

typedef struct {
  OdmLearner *learner;
  const OdmEngineRoutines *routines;
  const OdmSamples *tiles;
  OdmStep step;
} Stepping;

static gboolean
find_gradients (gsize tile, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Stepping *own = data;
  own->routines->find_gradients (own->learner, own->tiles, tile);
  return TRUE;
}

static gboolean
update (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Stepping *own = data;
  guint n_bags = own->learner->network->n_bags;
  if (task < n_bags)
    own->routines->update_rows (own->learner, own->tiles, task, own->step);
  else
    own->routines->update_layers (own->learner, task - n_bags, own->step);
  return TRUE;
}

static void
run_tasks (OdmPool *pool, gsize n_tasks, OdmTaskFunc run, Stepping *stepping)
{
  if (pool)
    odm_pool_run (pool, n_tasks, run, stepping, NULL, NULL);
  for (gsize task = 0; !pool && task < n_tasks; task++)
    run (task, stepping, NULL);
}

void
odm_learner_step (OdmLearner *learner, const OdmEngineRoutines *routines, const OdmSamples *tiles,
                  OdmStep step, OdmPool *pool)
{
  Stepping stepping = { learner, routines, tiles, step };
  run_tasks (pool, learner->n_tiles, find_gradients, &stepping);
  run_tasks (pool, learner->network->n_bags + odm_network_count_slices (learner->network), update,
             &stepping);
}
