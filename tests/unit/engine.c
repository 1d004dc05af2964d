/* The engine against a network and a loss in doubles, each set of its routines against forward.h
 * and the plain ones, and its arithmetic against the C library's. */
#include "model/engine/cpu.h"
#include "model/engine/forward.h"

/* The bags do not fill whole vectors. */
enum {
  N_MEMBERS = 3,
  N_TILES = 3,
  N_SAMPLES = N_TILES * ODM_TILE,
  N_BAGS = 5,
  N_NUMBERS = 24,
  N_USED_NUMBERS = 21,
  ROWS_A_BAG = 4,
  N_ROWS = N_BAGS * ROWS_A_BAG,
  MOST_TERMS = 4,
  N_INPUTS = N_BAGS * ODM_DIMS + N_NUMBERS,

  /* Where each part of a member's parameters begins. */
  W1 = 0,
  W2 = W1 + N_INPUTS * ODM_FIRST_UNITS,
  W3 = W2 + ODM_FIRST_UNITS * ODM_SECOND_UNITS,
  B2 = W3 + ODM_SECOND_UNITS * ODM_LANES,
  B3 = B2 + ODM_SECOND_UNITS,
  ROWS = B3 + ODM_LANES,
  N_PARAMETERS = ROWS + N_ROWS * ODM_DIMS
};

static float parameters[N_MEMBERS][N_PARAMETERS];
static alignas (64) float layers[N_MEMBERS][ROWS], embeddings[N_ROWS][N_MEMBERS][ODM_DIMS];
static const OdmNetwork network = { N_MEMBERS,
                                    N_BAGS,
                                    N_NUMBERS,
                                    N_ROWS,
                                    { { 0, 0 }, { 2, 7 }, { 4, 10 }, { N_BAGS, N_USED_NUMBERS } },
                                    (float *) layers,
                                    (float *) embeddings };

/* The engine looks ahead in the terms, so they have room to spare. */
static OdmTerm terms[N_SAMPLES * N_BAGS * MOST_TERMS];
static float numbers[N_SAMPLES][N_NUMBERS];
static guint32 starts[N_SAMPLES][N_BAGS + 1];
static OdmGoal goals[N_SAMPLES];
static OdmSamples tiles[N_TILES];
static GRand *dice;

static float
roll (double reach)
{
  return (float) g_rand_double_range (dice, -reach, reach);
}

static OdmSamples
get_samples (gsize first, gsize count)
{
  return (OdmSamples){ count, numbers[first], starts[first], terms, goals + first };
}

static void
reset_network (void)
{
  for (gsize member = 0; member < N_MEMBERS; member++) {
    memcpy (layers[member], parameters[member], sizeof *layers);
    for (gsize row = 0; row < N_ROWS; row++)
      memcpy (embeddings[row][member], &parameters[member][ROWS + row * ODM_DIMS],
              sizeof **embeddings);
  }
}

static float
get_parameter (gsize member, gsize i)
{
  return i < ROWS ? layers[member][i]
                  : embeddings[(i - ROWS) / ODM_DIMS][member][(i - ROWS) % ODM_DIMS];
}

/* Some bags are empty, some have a row twice, and some goals are absurd or have no metres. */
static void
invent (void)
{
  dice = g_rand_new_with_seed (1);
  for (guint32 sample = 0, n_terms = 0; sample < N_SAMPLES; sample++) {
    for (gsize i = 0; i < N_USED_NUMBERS; i++)
      numbers[sample][i] = roll (2);
    starts[sample][0] = n_terms;
    for (guint32 bag = 0; bag < N_BAGS; bag++) {
      for (guint32 left = g_rand_int (dice) % (MOST_TERMS + 1); left > 0; left--)
        terms[n_terms++] = (OdmTerm){ bag * ROWS_A_BAG + g_rand_int (dice) % ROWS_A_BAG, roll (1) };
      starts[sample][bag + 1] = n_terms;
    }
    goals[sample] = (OdmGoal){ roll (sample % 8 ? 1 : 6), sample % 3 ? roll (1) : NAN };
  }
  for (gsize tile = 0; tile < N_TILES; tile++)
    tiles[tile] = get_samples (tile * ODM_TILE, ODM_TILE);
  for (gsize member = 0; member < N_MEMBERS; member++)
    for (gsize i = 0; i < N_PARAMETERS; i++)
      parameters[member][i] = roll (i < ROWS ? 0.2 : 1);
  reset_network ();
}

/* Of the second member, so that its place among the others counts. */
static OdmLearner *
new_learner (OdmRowRule rule)
{
  OdmRowRule rules[N_ROWS];
  for (gsize row = 0; row < N_ROWS; row++)
    rules[row] = rule;
  reset_network ();
  return odm_learner_new (&network, 1, rules, N_TILES, NULL);
}

/* ---- In doubles ---- */

static double
dot (const double *inputs, const double *weights, gsize count, gsize step)
{
  double sum = 0;
  for (gsize i = 0; i < count; i++)
    sum += inputs[i] * weights[i * step];
  return sum;
}

static void
run_member (const double *p, gsize sample, double outputs[ODM_N_OUTPUTS])
{
  double inputs[N_INPUTS] = { 0 }, first[ODM_FIRST_UNITS], second[ODM_SECOND_UNITS];
  for (gsize bag = 0; bag < N_BAGS; bag++)
    for (guint32 term = starts[sample][bag]; term < starts[sample][bag + 1]; term++)
      for (gsize i = 0; i < ODM_DIMS; i++)
        inputs[bag * ODM_DIMS + i] += p[ROWS + terms[term].row * ODM_DIMS + i] * terms[term].share;
  for (gsize i = 0; i < N_NUMBERS; i++)
    inputs[N_INPUTS - N_NUMBERS + i] = numbers[sample][i];
  for (gsize i = 0; i < ODM_FIRST_UNITS; i++)
    first[i] =
        fmax (dot (inputs, p + W1 + i, N_INPUTS, ODM_FIRST_UNITS), i < ODM_FIRST_LINEAR ? -1e9 : 0);
  for (gsize i = 0; i < ODM_SECOND_UNITS; i++)
    second[i] = fmax (dot (first, p + W2 + i, ODM_FIRST_UNITS, ODM_SECOND_UNITS) + p[B2 + i],
                      i < ODM_SECOND_LINEAR ? -1e9 : 0);
  for (gsize i = 0; i < ODM_N_OUTPUTS; i++)
    outputs[i] = dot (second, p + W3 + i, ODM_SECOND_UNITS, ODM_LANES) + p[B3 + i];
}

/* |e^error - 1|, with a round tip and a straight far side. It has no closed form, so this is
 * Simpson's rule, in steps that are short near the tip. */
static double
percent_loss (double error, double rounding)
{
  const int steps = 200;
  double worst = ODM_WORST_MISS, near = fmin (error, worst), end = asinh (near / rounding), sum = 0;
  for (int i = 1; i <= steps; i++) {
    double at = rounding * sinh (end * i / steps);
    sum += (i == steps ? 1 : 2 + i % 2 * 2) * at * exp (at);
  }
  return sum * end / (3 * steps) + exp (worst) * (hypot (error, rounding) - hypot (near, rounding));
}

static double
output_loss (int output, double error)
{
  static const double shares_below[] = { [ODM_TIME_P10] = 0.1, 0.5, 0.9 };
  if (output == ODM_TIME_ESTIMATE || output == ODM_OUTPUT_METRES)
    return percent_loss (error, output == ODM_TIME_ESTIMATE ? ODM_PERCENT_ROUNDING
                                                            : ODM_QUANTILE_ROUNDING);
  if (output == ODM_TIME_MEAN) /* a gamma distribution's deviance, with a straight far side */
    return error + (error > -2 ? exp (-error) : exp (2) * (-1 - error));
  return hypot (error, ODM_QUANTILE_ROUNDING) / 2 + (0.5 - shares_below[output]) * error;
}

/* How much an output counts is a matter of tuning, so that one number is taken from the engine. */
static double
find_weight (int output)
{
  float gradient = odm_find_loss_gradient (output, 1);
  g_assert_cmpfloat (gradient, >, 0);
  return gradient * 2e-6 / (output_loss (output, 1 + 1e-6) - output_loss (output, 1 - 1e-6));
}

static double
find_loss (const double *direction, double step)
{
  static double p[N_PARAMETERS];
  double outputs[N_SAMPLES][ODM_N_OUTPUTS], loss = 0;
  for (gsize i = 0; i < N_PARAMETERS; i++)
    p[i] = parameters[1][i] + step * direction[i];
  for (gsize sample = 0; sample < N_SAMPLES; sample++)
    run_member (p, sample, outputs[sample]);
  for (int output = 0; output < ODM_N_OUTPUTS; output++) {
    double weight = find_weight (output);
    for (gsize sample = 0; sample < N_SAMPLES; sample++) {
      double goal = output == ODM_OUTPUT_METRES ? goals[sample].metres : goals[sample].time;
      if (!isnan (goal))
        loss += weight * output_loss (output, outputs[sample][output] - goal);
    }
  }
  return loss;
}

static void
test_answers (void)
{
  static double p[N_MEMBERS][N_PARAMETERS];
  for (gsize member = 0; member < N_MEMBERS; member++)
    for (gsize i = 0; i < N_PARAMETERS; i++)
      p[member][i] = parameters[member][i];
  reset_network ();
  for (gsize sample = 0; sample < ODM_TILE; sample++) {
    float found[ODM_N_OUTPUTS];
    double each[N_MEMBERS][ODM_N_OUTPUTS];
    odm_run_sample (&network, tiles, sample, found);
    for (gsize member = 0; member < N_MEMBERS; member++)
      run_member (p[member], sample, each[member]);
    for (gsize i = 0; i < ODM_N_OUTPUTS; i++)
      g_assert_cmpfloat_with_epsilon (found[i], (each[0][i] + each[1][i] + each[2][i]) / 3, 1e-5);
  }
}

/* A step that moves every parameter of a part, some up and some down, tries all of them at once. */
static void
test_gradients (void)
{
  static const gsize parts[] = { W1, W2, W3, B2, B3, ROWS, N_PARAMETERS };
  OdmLearner *learner = new_learner ((OdmRowRule){ .rate = 1 });
  odm_learner_step (learner, *odm_engine_list_routines (), tiles, (OdmStep){ 0, 1, 1 }, NULL);
  odm_learner_export (learner);
  for (gsize trial = 0; trial < 3 * (G_N_ELEMENTS (parts) - 1); trial++) {
    g_autofree double *direction = g_new0 (double, N_PARAMETERS);
    double slope = 0, length = 0;
    for (gsize i = parts[trial / 3]; i < parts[trial / 3 + 1]; i++) {
      /* A row keeps no gradient, but has taken a step down it. */
      double gradient = i < ROWS ? learner->gradients[i] : parameters[1][i] - get_parameter (1, i);
      direction[i] = g_rand_boolean (dice) ? 1 : -1;
      slope += gradient * direction[i];
      length = hypot (length, gradient);
    }
    double rise = find_loss (direction, 1e-8) - find_loss (direction, -1e-8);
    g_assert_cmpfloat (length, >, 1);
    g_assert_cmpfloat_with_epsilon (slope, rise / 2e-8, 3e-4 * length);
  }
  odm_learner_free (learner);
}

/* ---- Each set of routines ---- */

/* Each count starts at another sample, so the other samples do not change a bit either. */
static void
test_same_answers (gconstpointer data)
{
  const OdmEngineRoutines *routines = data;
  const OdmSamples all = get_samples (0, N_SAMPLES);
  float wanted[N_SAMPLES][ODM_N_OUTPUTS], found[ODM_TILE][ODM_N_OUTPUTS];
  reset_network ();
  for (gsize sample = 0; sample < all.count; sample++)
    odm_run_sample (&network, &all, sample, wanted[sample]);
  for (gsize count = 1; count <= ODM_TILE; count++) {
    OdmSamples some = get_samples (count, count);
    routines->run (&network, &some, NULL, found);
    g_assert_cmpmem (found, count * sizeof *found, wanted[count], count * sizeof *found);
  }
}

/* As in a row of a matrix, all samples have the first one's origin. */
static void
test_same_by_shares (gconstpointer data)
{
  const OdmEngineRoutines *routines = data;
  static OdmTerm own_terms[G_N_ELEMENTS (terms)];
  static OdmFirstRow origin[N_MEMBERS], destinations[ODM_TILE * N_MEMBERS];
  float own_numbers[ODM_TILE][N_NUMBERS], wanted[ODM_TILE][ODM_N_OUTPUTS],
      found[ODM_TILE][ODM_N_OUTPUTS];
  guint32 own_starts[ODM_TILE][N_BAGS + 1], n_terms = 0;
  OdmSamples row = { 1, (float *) own_numbers, (guint32 *) own_starts, .terms = own_terms };
  reset_network ();
  memcpy (own_numbers, numbers, sizeof own_numbers);
  for (gsize sample = 0; sample < ODM_TILE; sample++) {
    memcpy (own_numbers[sample], numbers, network.parts[1].number * sizeof (float));
    own_starts[sample][0] = n_terms;
    for (gsize bag = 0; bag < N_BAGS; bag++) {
      const guint32 *start = &starts[bag < network.parts[1].bag ? 0 : sample][bag];
      for (guint32 term = start[0]; term < start[1]; term++)
        own_terms[n_terms++] = terms[term];
      own_starts[sample][bag + 1] = n_terms;
    }
    odm_run_sample (&network, &row, sample, wanted[sample]);
  }
  routines->find_shares (&network, &row, ODM_PART_ORIGIN, origin);
  for (; row.count <= ODM_TILE; row.count++) {
    OdmSamples pairs = get_samples (0, row.count); /* whose own origins must not be read */
    memset (destinations, 0, sizeof destinations);
    routines->find_shares (&network, &row, ODM_PART_DESTINATION, destinations);
    routines->run (&network, &pairs, &(OdmShares){ origin, destinations }, found);
    g_assert_cmpmem (found, row.count * sizeof *found, wanted, row.count * sizeof *found);
  }
}

static void
learn (const OdmEngineRoutines *routines, OdmPool *pool, float learnt[N_PARAMETERS])
{
  OdmLearner *learner = new_learner ((OdmRowRule){ 0.1F, 0.01F });
  for (int step = 1; step <= 5; step++)
    odm_learner_step (learner, routines, tiles,
                      (OdmStep){ 0.003F / (float) step, 0.999F, 0.5F / (float) step }, pool);
  odm_learner_export (learner);
  odm_learner_free (learner);
  for (gsize i = 0; i < N_PARAMETERS; i++) {
    learnt[i] = get_parameter (1, i);
    g_assert_true (i >= B3 + ODM_N_OUTPUTS && i < ROWS ? isfinite (learnt[i])
                                                       : learnt[i] != parameters[1][i]);
    g_assert_true (get_parameter (0, i) == parameters[0][i]
                   && get_parameter (2, i) == parameters[2][i]);
  }
}

static void
test_same_learning (gconstpointer routines)
{
  static float wanted[N_PARAMETERS], found[N_PARAMETERS];
  OdmPool *pool = odm_pool_new ("test", 4);
  learn (&odm_plain_engine, NULL, wanted);
  learn (routines, NULL, found);
  g_assert_cmpmem (found, sizeof found, wanted, sizeof wanted);
  learn (routines, pool, found);
  g_assert_cmpmem (found, sizeof found, wanted, sizeof wanted);
  odm_pool_free (pool);
}

/* ---- Arithmetic ---- */

static void
test_arithmetic (void)
{
  for (int i = 0; i < 100000; i++) {
    float power = roll (i % 2 ? 80 : 1), number = expf (power * 0.86F), degrees = roll (360);
    g_assert_cmpfloat_with_epsilon (odm_exp (power) / exp ((double) power), 1, 2e-7);
    double exact = log ((double) number);
    g_assert_cmpfloat_with_epsilon (odm_log (number), exact, 2e-7 * (1 + fabs (exact)));
    OdmAngle angle = odm_angle_from_degrees (degrees);
    g_assert_cmpfloat_with_epsilon (angle.sine, sin (degrees * G_PI / 180), 1e-7);
    g_assert_cmpfloat_with_epsilon (angle.cosine, cos (degrees * G_PI / 180), 1e-7);
    g_assert_cmpfloat ((float) odm_floor (degrees), ==, floorf (degrees));
  }
  g_assert_true (odm_exp (0) == 1 && odm_log (1) == 0 && odm_floor (-3) == -3);
  g_assert_true (odm_exp (INFINITY) == odm_exp (80) && odm_exp (NAN) == odm_exp (-80));
  g_assert_true (odm_log (INFINITY) == odm_log (1e30F) && odm_log (-1) == odm_log (1e-30F));
  g_assert_true (isnan (odm_log (NAN)) && odm_floor (NAN) == -odm_floor (INFINITY));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  invent ();
  g_test_add_func ("/engine/answers", test_answers);
  g_test_add_func ("/engine/gradients", test_gradients);
  for (const OdmEngineRoutines *const *each = odm_engine_list_routines (); *each; each++) {
    g_autofree char *answers = g_strconcat ("/same-answers/", (*each)->name, NULL),
                    *shares = g_strconcat ("/same-by-shares/", (*each)->name, NULL),
                    *learning = g_strconcat ("/same-learning/", (*each)->name, NULL);
    g_test_add_data_func (answers, *each, test_same_answers);
    g_test_add_data_func (shares, *each, test_same_by_shares);
    g_test_add_data_func (learning, *each, test_same_learning);
  }
#ifdef __aarch64__
  g_assert_true (*odm_engine_list_routines () == &odm_neon_engine);
#endif
  g_test_add_func ("/arithmetic", test_arithmetic);
  return g_test_run ();
}
