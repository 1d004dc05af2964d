#include "backtest-report.h"

#include <math.h>
#include <stdio.h>

#include "pipeline.h"
#include "table.h"

static void
print_split (const OdmTimeSplit *split)
{
  double moment = odm_time_split_get_moment (split);
  g_autofree char *time = isnan (moment) ? NULL : cli_describe_time (moment);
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

/* `prefix` starts the names of the method's figures. */
static void
add_method (CliTable *table, const char *method, const GstStructure *score, const char *prefix)
{
  g_autofree char *trips = g_strconcat (prefix, "trips", NULL);
  cli_table_add_cell (table, "%s", method);
  cli_table_add_cell (table, "%s", ODM_COUNT (cli_stats_get_count (score, trips)));
  for (const char *const *figure = CLI_LIST ("mape", "mae", "rmse", "bias"); *figure; figure++) {
    g_autofree char *name = g_strconcat (prefix, *figure, NULL);
    double value = cli_stats_get_number (score, name);
    if (isnan (value))
      cli_table_add_cell (table, "-");
    else
      cli_table_add_cell (table, "%.1f", value);
  }
}

static void
print_methods (const GstStructure *classic, const GstStructure *model)
{
  g_autoptr (CliTable) table = cli_table_new ();
  cli_table_add_column (table, "", FALSE);
  const char *titles[] = { "trips", "MAPE %", "MAE s", "RMSE s", "bias s" };
  for (gsize i = 0; i < G_N_ELEMENTS (titles); i++)
    cli_table_add_column (table, titles[i], TRUE);
  add_method (table, "simple_eta", model, "simple-");
  add_method (table, "classic rule", classic, "");
  add_method (table, "model", model, "");
  cli_table_print (table);
}

/* NULL if no trip had that basis. */
static const GstStructure *
find_basis (const GstStructure *stats, const char *basis)
{
  const GValue *groups = gst_structure_get_value (stats, "by-basis");
  for (guint i = 0; i < gst_value_array_get_size (groups); i++) {
    const GstStructure *group = gst_value_get_structure (gst_value_array_get_value (groups, i));
    if (g_str_equal (gst_structure_get_string (group, "group"), basis))
      return group;
  }
  return NULL;
}

void
cli_print_backtest_report (const OdmTimeSplit *split, const CliScorers *scorers, int min_matches)
{
  g_autoptr (GstStructure) classic = cli_get_stats (scorers->classic);
  g_autoptr (GstStructure) model = cli_get_stats (scorers->model);
  g_autoptr (GstStructure) model_with_neighbours = cli_get_stats (scorers->model_with_neighbours);
  print_split (split);

  printf ("\nAll later trips\n");
  print_methods (classic, model);
  if (cli_stats_get_count (model, "interval-trips") > 0)
    printf ("Inside the model's p10 to p90: %.1f%%; its mean width is %.0f s\n",
            cli_stats_get_number (model, "coverage"), cli_stats_get_number (model, "width"));

  const GstStructure *neighbours = find_basis (classic, "neighbours");
  printf ("\nLater trips with neighbours (%d or more): %.1f%%\n", min_matches,
          100.0 * (double) cli_stats_get_count (model_with_neighbours, "rows")
              / (double) cli_stats_get_count (classic, "rows"));
  if (neighbours)
    print_methods (neighbours, model_with_neighbours);
}
