/* The scorer, against figures worked out by hand. */
#include <math.h>

#include "batch/batch.h"
#include "estimate/scorer.h"
#include "scratch.h"

#define N_ROWS 6

static const double etas[N_ROWS] = { 100, 200, 400, NAN, 50, 0 };
static const double estimates[N_ROWS] = { 110, 150, 400, 70, NAN, 10 };

static GBytes *
new_rows (gsize first, gsize count)
{
  static const double p10[N_ROWS] = { 100, 120, NAN, 1, NAN, 1 };
  static const double p90[N_ROWS] = { 130, 190, NAN, 99, NAN, 99 };
  static const double guesses[N_ROWS] = { 50, NAN, 500, 1, 1, 1 };
  static const double departs[N_ROWS] = { 3599.9, 86400, -1, NAN, 7200, 1e300 };
  static const char *const bases[N_ROWS] = {
    "model", "model", "fallback", "model", "none", "mine"
  };
  static const gsize lengths[N_ROWS] = { 9, 10, 160, 159, 0, 19 };
  static const gint64 links[160];
  static const gint64 *const routes[N_ROWS] = { links, links, links, links, NULL, links };
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (count);
  odm_block_builder_add_float64s (builder, "eta", etas + first, NULL);
  odm_block_builder_add_float64s (builder, "estimate", estimates + first, NULL);
  odm_block_builder_add_float64s (builder, "p10", p10 + first, NULL);
  odm_block_builder_add_float64s (builder, "p90", p90 + first, NULL);
  odm_block_builder_add_float64s (builder, "simple_eta", guesses + first, NULL);
  odm_block_builder_add_float64s (builder, "depart", departs + first, NULL);
  odm_block_builder_add_strings (builder, "basis", bases + first);
  odm_block_builder_add_int64_lists (builder, "link_id", routes + first, lengths + first);
  return odm_block_builder_finish (builder);
}

/* Takes the block. */
static gboolean
add_block (OdmScorer *scorer, GBytes *taken, GError **error)
{
  g_autoptr (GBytes) block = taken;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
  return odm_scorer_add (scorer, batch, NULL, error);
}

static void
score_rows (OdmScores *scores)
{
  g_autoptr (OdmScorer) scorer = odm_scorer_new (&(OdmSettings){ 0 }, NULL);
  g_assert_true (add_block (scorer, new_rows (0, 1), NULL));
  g_assert_true (add_block (scorer, new_rows (1, 0), NULL));
  g_assert_true (add_block (scorer, new_rows (1, N_ROWS - 1), NULL));
  odm_scorer_get_scores (scorer, scores);
}

static void
assert_errors (const OdmErrors *errors, OdmErrors expected)
{
  g_assert_cmpuint (errors->trips, ==, expected.trips);
  g_assert_cmpfloat_with_epsilon (errors->mape, expected.mape, 1e-9);
  g_assert_cmpfloat_with_epsilon (errors->mae, expected.mae, 1e-9);
  g_assert_cmpfloat_with_epsilon (errors->rmse, expected.rmse, 1e-9);
  g_assert_cmpfloat_with_epsilon (errors->bias, expected.bias, 1e-9);
}

static void
test_overall (void)
{
  OdmScores scores;
  score_rows (&scores);
  g_assert_cmpuint (scores.all.rows, ==, N_ROWS);
  assert_errors (&scores.all.estimate,
                 (OdmErrors){ 3, 35.0 / 3, 20, sqrt (2600.0 / 3), -40.0 / 3 });
  assert_errors (&scores.all.simple_eta, (OdmErrors){ 2, 37.5, 75, sqrt (6250), 25 });
  g_assert_cmpuint (scores.all.interval_trips, ==, 2);
  g_assert_cmpfloat (scores.all.coverage, ==, 50);
  g_assert_cmpfloat (scores.all.width, ==, 50);
}

static void
assert_groups (const OdmScore *scores, gsize count, const char *expected)
{
  g_autoptr (GString) text = g_string_new (NULL);
  for (const OdmScore *score = scores; score < scores + count; score++) {
    g_assert_cmpint (isnan (score->estimate.mape) != 0, ==, score->estimate.trips == 0);
    if (score->rows > 0)
      g_string_append_printf (text, "%s: %d of %d, %.1f; ", score->group,
                              (int) score->estimate.trips, (int) score->rows,
                              score->estimate.trips ? score->estimate.mape : 0);
  }
  g_assert_cmpstr (text->str, ==, expected);
}

static void
test_groups (void)
{
  OdmScores scores;
  score_rows (&scores);
  assert_groups (scores.by_basis, ODM_N_BASES,
                 "none: 0 of 1, 0.0; fallback: 1 of 1, 0.0; model: 2 of 3, 17.5; ");
  assert_groups (scores.by_hour, ODM_N_HOURS,
                 "00: 2 of 2, 17.5; 02: 0 of 1, 0.0; 23: 1 of 1, 0.0; ");
  assert_groups (
      scores.by_length, ODM_N_LENGTHS,
      "1-9: 1 of 1, 10.0; 10-19: 1 of 2, 25.0; 80-159: 0 of 1, 0.0; 160+: 1 of 1, 0.0; ");
}

static void
test_table (void)
{
  OdmScores scores;
  score_rows (&scores);
  g_autofree char *table = odm_scores_to_table (&scores);
  assert_contains (table,
                   "\nall                         3    11.7    20.0    29.4   -13.3    50.0 |"
                   "    37.5    75.0    79.1    25.0\n");
  assert_contains (table, "\nbasis none                  0       -       -");
  g_assert_null (strstr (table, "neighbours"));
}

static GBytes *
new_columns (const char *one, const double *values, const char *other, const double *other_values)
{
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (N_ROWS);
  odm_block_builder_add_float64s (builder, one, values, NULL);
  odm_block_builder_add_float64s (builder, other, other_values, NULL);
  return odm_block_builder_finish (builder);
}

static void
test_needs_only_two_columns (void)
{
  g_autoptr (OdmScorer) scorer = odm_scorer_new (&(OdmSettings){ 0 }, NULL);
  g_autoptr (GError) error = NULL;
  g_assert_false (add_block (scorer, new_columns ("eta", etas, "dist", etas), &error));
  assert_contains (error->message, "put etareduce before");
  g_assert_true (add_block (scorer, new_columns ("eta", etas, "estimate", estimates), NULL));
  OdmScores scores;
  odm_scorer_get_scores (scorer, &scores);
  g_assert_cmpfloat (scores.all.estimate.mae, ==, 20);
  g_assert_true (isnan (scores.all.coverage) && isnan (scores.all.simple_eta.mape));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/scores/overall", test_overall);
  g_test_add_func ("/scores/groups", test_groups);
  g_test_add_func ("/scores/table", test_table);
  g_test_add_func ("/scores/needs-only-two-columns", test_needs_only_two_columns);
  return g_test_run ();
}
