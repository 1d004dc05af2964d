/* The engine against a network and a loss in doubles, its faster routines against the plain ones,
 * and its arithmetic against the C library's. */
#include "model/engine/cpu.h"
#include "model/engine/loss.h"

/* Neither the width nor the bags fill whole tiles. */
enum {
  N_MEMBERS = 2,
  WIDTH = 80,
  N_BAGS = 3,
  N_NUMBERS = 8,
  N_ROWS = 12,
  MOST_TERMS = 4,
  N_INPUTS = N_BAGS * ODM_DIMS + N_NUMBERS,

  /* Where each part of a member's parameters begins. */
  W1 = 0,
  W2 = W1 + N_INPUTS * WIDTH,
  W3 = W2 + WIDTH * WIDTH,
  B2 = W3 + WIDTH * ODM_LANES,
  B3 = B2 + WIDTH,
  ROWS = B3 + ODM_LANES,
  N_PARAMETERS = ROWS + N_ROWS * ODM_DIMS
};

static float numbers[ODM_BATCH * N_NUMBERS], parameters[N_MEMBERS][N_PARAMETERS];
static guint32 starts[ODM_BATCH * N_BAGS + 1];
static OdmTerm terms[ODM_BATCH * N_BAGS * MOST_TERMS];
static OdmGoal goals[ODM_BATCH];
static const OdmSamples samples = { ODM_BATCH, numbers, starts, terms, goals };
static OdmNetwork network = { N_MEMBERS, WIDTH, N_BAGS, N_NUMBERS, .n_rows = N_ROWS };
static OdmRowRule row_rules[N_ROWS];
static const OdmLearningRule rule = { 0.003F, 0.1F, (const float[]){ 0, 0.3F, 0.1F },
                                      .rows = row_rules };
static GRand *dice;

static float
roll (double reach)
{
  return (float) g_rand_double_range (dice, -reach, reach);
}

static OdmLearner *
new_learner (guint member)
{
  OdmLearner *learner = odm_learner_new (&network, member, &rule, NULL);
  memcpy (learner->weights, parameters[member], ROWS * sizeof (float));
  for (gsize i = ROWS; i < N_PARAMETERS; i++)
    learner->rows[(i - ROWS) / ODM_DIMS].embedding[(i - ROWS) % ODM_DIMS] = parameters[member][i];
  return learner;
}

/* Some bags are empty, some have a row twice, and some goals are absurd or have no metres. */
static void
invent (void)
{
  dice = g_rand_new_with_seed (1);
  for (gsize i = 0; i < G_N_ELEMENTS (numbers); i++)
    numbers[i] = roll (2);
  for (gsize i = 0; i < G_N_ELEMENTS (terms); i++)
    terms[i] = (OdmTerm){ g_rand_int (dice) % N_ROWS, roll (1) };
  for (gsize i = 1; i < G_N_ELEMENTS (starts); i++)
    starts[i] = starts[i - 1] + g_rand_int (dice) % (MOST_TERMS + 1);
  for (gsize i = 0; i < ODM_BATCH; i++)
    goals[i] = (OdmGoal){ roll (i % 8 ? 1 : 6), i % 3 ? roll (1) : NAN };
  for (gsize i = 0; i < N_ROWS; i++)
    row_rules[i].rate = 0.1F;
  odm_bytes_extend (&network.layers, sizeof (float[N_MEMBERS][ROWS]));
  odm_bytes_extend (&network.embeddings, sizeof (float[N_ROWS][N_MEMBERS][ODM_DIMS]));
  for (guint member = 0; member < N_MEMBERS; member++) {
    for (gsize i = 0; i < N_PARAMETERS; i++)
      parameters[member][i] = roll (i < ROWS ? 0.2 : 1);
    OdmLearner *learner = new_learner (member);
    odm_learner_export (learner, &network);
    odm_learner_free (learner);
  }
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

/* `scales` are those of the dropout, or NULL. */
static void
run_member (const double *p, gsize sample, const float *scales, double outputs[ODM_N_OUTPUTS])
{
  double inputs[N_INPUTS] = { 0 }, first[WIDTH], second[WIDTH];
  for (gsize bag = sample * N_BAGS; bag < (sample + 1) * N_BAGS; bag++)
    for (guint32 term = starts[bag]; term < starts[bag + 1]; term++)
      for (gsize i = 0; i < ODM_DIMS; i++)
        inputs[bag % N_BAGS * ODM_DIMS + i] += p[ROWS + terms[term].row * ODM_DIMS + i]
                                               * terms[term].share * (scales ? scales[bag] : 1);
  for (gsize i = 0; i < N_NUMBERS; i++)
    inputs[N_INPUTS - N_NUMBERS + i] = numbers[sample * N_NUMBERS + i];
  for (gsize i = 0; i < WIDTH; i++)
    first[i] = fmax (dot (inputs, p + W1 + i, N_INPUTS, WIDTH), i < ODM_LINEAR_UNITS ? -1e9 : 0);
  for (gsize i = 0; i < WIDTH; i++)
    second[i] = first[i] + fmax (dot (first, p + W2 + i, WIDTH, WIDTH) + p[B2 + i], 0);
  for (gsize i = 0; i < ODM_N_OUTPUTS; i++)
    outputs[i] = dot (second, p + W3 + i, WIDTH, ODM_LANES) + p[B3 + i];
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
  float gradients[ODM_N_OUTPUTS];
  odm_find_loss_gradients ((const float[ODM_N_OUTPUTS]){ 0 }, (OdmGoal){ -1, -1 }, gradients);
  g_assert_cmpfloat (gradients[output], >, 0);
  return gradients[output] * 2e-6
         / (output_loss (output, 1 + 1e-6) - output_loss (output, 1 - 1e-6));
}

static double
find_loss (const double *direction, double step, const float *scales)
{
  static double p[N_PARAMETERS];
  double outputs[ODM_BATCH][ODM_N_OUTPUTS], loss = 0;
  for (gsize i = 0; i < N_PARAMETERS; i++)
    p[i] = parameters[0][i] + step * direction[i];
  for (gsize sample = 0; sample < ODM_BATCH; sample++)
    run_member (p, sample, scales, outputs[sample]);
  for (int output = 0; output < ODM_N_OUTPUTS; output++) {
    double weight = find_weight (output);
    for (gsize sample = 0; sample < ODM_BATCH; sample++) {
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
  float found[ODM_BATCH][ODM_N_OUTPUTS];
  static double p[N_MEMBERS][N_PARAMETERS];
  for (gsize member = 0; member < N_MEMBERS; member++)
    for (gsize i = 0; i < N_PARAMETERS; i++)
      p[member][i] = parameters[member][i];
  odm_network_run (&network, &samples, found);
  for (gsize sample = 0; sample < ODM_BATCH; sample++) {
    double one[ODM_N_OUTPUTS], other[ODM_N_OUTPUTS];
    run_member (p[0], sample, NULL, one);
    run_member (p[1], sample, NULL, other);
    for (gsize i = 0; i < ODM_N_OUTPUTS; i++)
      g_assert_cmpfloat_with_epsilon (found[sample][i], (one[i] + other[i]) / 2, 1e-5);
  }
}

/* A step that moves every parameter of a part, some up and some down, tries all of them at once. */
static void
test_gradients (void)
{
  static const gsize parts[] = { W1, W2, W3, B2, B3, ROWS, N_PARAMETERS };
  OdmLearner *learner = new_learner (0);
  odm_learner_step (learner, &samples, (OdmPace){ 1, 1 });
  for (gsize trial = 0; trial < 3 * (G_N_ELEMENTS (parts) - 1); trial++) {
    g_autofree double *direction = g_new0 (double, N_PARAMETERS);
    double slope = 0, length = 0;
    for (gsize i = parts[trial / 3]; i < parts[trial / 3 + 1]; i++) {
      /* A row keeps no gradient, but has taken a step down it. */
      double gradient = learner->gradients[MIN (i, ROWS - 1)];
      if (i >= ROWS)
        gradient = (parameters[0][i]
                    - learner->rows[(i - ROWS) / ODM_DIMS].embedding[(i - ROWS) % ODM_DIMS])
                   / row_rules->rate;
      direction[i] = g_rand_boolean (dice) ? 1 : -1;
      slope += gradient * direction[i];
      length = hypot (length, gradient);
    }
    double rise = find_loss (direction, 1e-8, learner->bag_scales)
                  - find_loss (direction, -1e-8, learner->bag_scales);
    g_assert_cmpfloat (length, >, 1);
    g_assert_cmpfloat_with_epsilon (slope, rise / 2e-8, 1e-4 * length);
  }
  odm_learner_free (learner);
}

/* ---- Each set of routines ---- */

/* Nor do the other samples change a bit. */
static void
test_same_answers (gconstpointer routines)
{
  float wanted[ODM_BATCH][ODM_N_OUTPUTS], found[ODM_BATCH][ODM_N_OUTPUTS];
  odm_plain_engine.run (&network, &samples, wanted);
  for (gsize count = 1; count <= ODM_BATCH; count += count < 20 ? 1 : 27) {
    gsize first = ODM_BATCH - count;
    OdmSamples last = { count, numbers + first * N_NUMBERS, starts + first * N_BAGS,
                        .terms = terms };
    ((const OdmEngineRoutines *) routines)->run (&network, &last, found);
    g_assert_cmpmem (found, count * sizeof *found, wanted[first], count * sizeof *found);
  }
}

static OdmLearner *
learn (const OdmEngineRoutines *routines)
{
  OdmLearner *learner = new_learner (1);
  for (gsize row = 0; row < N_ROWS; row++)
    learner->rows[row].rule.shrink = 0.01F;
  for (int step = 1; step <= 5; step++) {
    routines->find_gradients (learner, &samples);
    routines->update (learner, &samples, (OdmPace){ 0.7F / (float) step, 0.5F / (float) step });
  }
  return learner;
}

static void
test_same_learning (gconstpointer routines)
{
  OdmLearner *wanted = learn (&odm_plain_engine), *found = learn (routines);
  g_assert_cmpfloat (wanted->weights[W2], !=, parameters[1][W2]);
  g_assert_cmpmem (found->weights, ROWS * sizeof (float), wanted->weights, ROWS * sizeof (float));
  for (gsize row = 0; row < N_ROWS; row++)
    g_assert_cmpmem (found->rows[row].embedding, sizeof found->rows->embedding,
                     wanted->rows[row].embedding, sizeof found->rows->embedding);
  odm_learner_free (wanted);
  odm_learner_free (found);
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
                    *learning = g_strconcat ("/same-learning/", (*each)->name, NULL);
    g_test_add_data_func (answers, *each, test_same_answers);
    g_test_add_data_func (learning, *each, test_same_learning);
  }
  g_test_add_func ("/arithmetic", test_arithmetic);
  return g_test_run ();
}
