#include "backtest-report.h"

#include <math.h>
#include <stdio.h>

#include "support/error.h"
#include "table.h"

static void
print_split (const OdmBacktest *test)
{
  guint kinds;
  const OdmTimeSplit *split = odm_backtest_get_split (test, &kinds);
  double moment = odm_time_split_get_moment (split);
  g_autofree char *time = isnan (moment) ? NULL : cli_describe_time (moment, kinds);
  printf ("Split %s%s\n", time ? "at " : "by the order of the trips", time ? time : "");
  g_autoptr (CliTable) table = cli_table_new ();
  cli_table_add_column (table, "", FALSE);
  cli_table_add_column (table, "trips", TRUE);
  const char *sides[] = { [ODM_SIDE_EARLIER] = "earlier, to learn from",
                          [ODM_SIDE_LATER] = "later, to score",
                          [ODM_SIDE_NEITHER] = "under way then, or undated" };
  for (OdmSide side = 0; side < ODM_N_SIDES; side++) {
    cli_table_add_cell (table, "%s", sides[side]);
    cli_table_add_cell (table, "%s", ODM_COUNT (odm_time_split_get_count (split, side)));
  }
  cli_table_print (table);
}

static void
add_method (CliTable *table, const char *method, const OdmErrors *errors)
{
  const double figures[] = { errors->mape, errors->mae, errors->rmse, errors->bias };
  cli_table_add_cell (table, "%s", method);
  cli_table_add_cell (table, "%s", ODM_COUNT (errors->trips));
  for (gsize i = 0; i < G_N_ELEMENTS (figures); i++) {
    if (isnan (figures[i]))
      cli_table_add_cell (table, "-");
    else
      cli_table_add_cell (table, "%.1f", figures[i]);
  }
}

/* `planner` may be NULL. */
static CliTable *
list_methods (const OdmScore *planner, const OdmScore *classic, const OdmScore *model)
{
  CliTable *table = cli_table_new ();
  cli_table_add_column (table, "", FALSE);
  const char *titles[] = { "trips", "MAPE %", "MAE s", "RMSE s", "bias s" };
  for (gsize i = 0; i < G_N_ELEMENTS (titles); i++)
    cli_table_add_column (table, titles[i], TRUE);
  add_method (table, "simple_eta", &model->simple_eta);
  if (planner)
    add_method (table, "planner", &planner->estimate);
  add_method (table, "classic rule", &classic->estimate);
  add_method (table, "model", &model->estimate);
  return table;
}

void
cli_print_backtest_report (const OdmBacktest *test, int min_matches)
{
  g_autofree OdmScores *scores = g_new0 (OdmScores, ODM_N_METHODS);
  for (OdmMethod method = 0; method < ODM_N_METHODS; method++)
    if (odm_backtest_get_scorer (test, method))
      odm_scorer_get_scores (odm_backtest_get_scorer (test, method), &scores[method]);
  const OdmScores *classic = &scores[ODM_METHOD_CLASSIC];
  const OdmScore *model = &scores[ODM_METHOD_MODEL].all,
                 *some = &scores[ODM_METHOD_MODEL_WITH_NEIGHBOURS].all;
  print_split (test);

  printf ("\nAll later trips\n");
  const OdmScore *planner =
      odm_backtest_get_scorer (test, ODM_METHOD_PLANNER) ? &scores[ODM_METHOD_PLANNER].all : NULL;
  g_autoptr (CliTable) all = list_methods (planner, &classic->all, model);
  add_method (all, "  with adapt", &scores[ODM_METHOD_ADAPT].all.estimate);
  if (odm_backtest_get_scorer (test, ODM_METHOD_ENDS))
    add_method (all, "  ends alone", &scores[ODM_METHOD_ENDS].all.estimate);
  for (OdmMethod method = ODM_METHOD_WITHOUT_INPUT;
       method < ODM_N_METHODS && odm_backtest_get_scorer (test, method); method++) {
    g_autofree char *name = g_strconcat ("  ", odm_backtest_get_name (test, method), NULL);
    add_method (all, name, &scores[method].all.estimate);
  }
  cli_table_print (all);
  if (planner)
    printf ("The planner is simple_eta times %#.3g, which was best for the earlier trips\n",
            odm_backtest_get_planner_factor (test));
  if (model->interval_trips > 0)
    printf ("Inside the model's p10 to p90: %.1f%%; its mean width is %.0f s\n", model->coverage,
            model->width);

  printf ("\nLater trips with neighbours (%d or more): %.1f%%\n", min_matches,
          100.0 * (double) some->rows / (double) classic->all.rows);
  g_autoptr (CliTable) with_neighbours =
      list_methods (NULL, &classic->by_basis[ODM_BASIS_NEIGHBOURS], some);
  if (some->rows > 0)
    cli_table_print (with_neighbours);
}
