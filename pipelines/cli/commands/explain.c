/* odmatch explain: the trips behind one answer. */
#include <stdio.h>

#include "base/model-query.h"
#include "console.h"
#include "probes.h"
#include "run.h"
#include "support/error.h"
#include "table.h"
#include "trips/ends.h"
#include "trips/pick.h"
#include "trips/time-kinds.h"

/* Under adapt, all rows first pass a reducer of their own, with this prefix. */
#define LIVE "live_"

typedef struct {
  const char *id;
  GstElement *matcher; /* NULL without a history */
  GstElement *reducer; /* NULL without a model */
  int min_matches;
  guint64 n_found, n_shown;
} Explanation;

static void
pick_by_id (const OdmBatch *batch, gboolean *is_wanted, gpointer data)
{
  Explanation *explanation = data;
  explanation->n_found += odm_pick_mark_id (batch, explanation->id, is_wanted);
}

static gboolean
check_found (gpointer data, GError **error)
{
  const Explanation *explanation = data;
  return explanation->n_found > 0
         || odm_fail (error, ODM_JOB_ERROR_NOT_FOUND,
                      "no query has the order_id %s; a trip without one goes by its row number, "
                      "from 0",
                      explanation->id);
}

/* ---- The explanation ---- */

static void
print_values (const OdmBatch *batch, gsize row, const char *const *names)
{
  for (; *names; names++) {
    const OdmColumn *column = odm_batch_find_column (batch, *names);
    if (!column || !odm_column_has_value (column, row))
      continue;
    g_autofree char *value = g_str_equal (*names, "depart")
                                 ? cli_describe_time (odm_column_get_float64s (column)[row],
                                                      odm_column_get_time_kinds (column))
                                 : cli_describe_value (column, row);
    const char *name = odm_column_get_written_name (column);
    printf ("  %-12s %s\n",
            name + (g_str_has_prefix (name, LIVE) && !column->format ? strlen (LIVE) : 0), value);
  }
}

static void
add_half_of_mask (CliTable *table, const guint8 *flags, gsize window, gboolean is_backwards)
{
  g_autofree char *picture = g_strnfill (window, '.');
  for (gsize i = 0; i < window; i++)
    picture[i] = flags[is_backwards ? window - 1 - i : i] ? 'x' : '.';
  cli_table_add_cell (table, "%s", picture);
}

static void
print_matches (const OdmColumn *trips, const OdmColumn *departs, gsize first, gsize count,
               OdmEndsKind ends, guint time_kinds)
{
  g_autoptr (CliTable) table = cli_table_new ();
  cli_table_add_column (table, "  order_id", FALSE);
  cli_table_add_column (table, "eta", TRUE);
  cli_table_add_column (table, "departed", FALSE);
  if (ends != ODM_ENDS_ZONES) {
    cli_table_add_column (table, ends == ODM_ENDS_LINKS ? "first links" : "first cells", FALSE);
    cli_table_add_column (table, ends == ODM_ENDS_LINKS ? "last links" : "last cells", FALSE);
  }
  for (gsize trip = first; trip < first + count; trip++) {
    gsize first_flag, n_flags;
    const guint8 *flags = odm_column_get_uint8s (
        odm_column_get_list (odm_column_find_member (trips, "mask"), trip, &first_flag, &n_flags));
    g_autofree char *id = cli_describe_value (odm_column_find_member (trips, "order_id"), trip);
    cli_table_add_cell (table, "  %s", id);
    cli_table_add_value (table, odm_column_find_member (trips, "eta"), trip);
    g_autofree char *date =
        odm_has_value (departs, trip)
            ? cli_describe_time (odm_column_get_number (departs, trip), time_kinds)
            : NULL;
    cli_table_add_cell (table, "%s", date ? date : "-");
    for (gsize side = 0; side < 2 && ends != ODM_ENDS_ZONES; side++) {
      /* The second half runs towards the trip's end, and so lists the cells backwards. */
      add_half_of_mask (table, flags + first_flag + side * n_flags / 2, n_flags / 2,
                        side == 1 && ends == ODM_ENDS_POINTS);
    }
  }
  cli_table_print (table);
  if (ends == ODM_ENDS_LINKS)
    printf ("  (x marks the query's origin and destination among a trip's links)\n");
  else if (ends == ODM_ENDS_POINTS)
    printf ("  (x marks the query's among the nine cells around a trip's end, in rows from the "
            "south-west)\n");
}

static void
print_neighbours (const OdmBatch *batch, gsize row, guint64 n_matches, OdmEndsKind ends)
{
  gsize first = 0, count = 0;
  const OdmColumn *lists = odm_batch_find_column (batch, "match_list");
  const OdmColumn *trips = lists ? odm_column_get_list (lists, row, &first, &count) : NULL;
  printf ("\nMatching trips: %s", ODM_COUNT (n_matches));
  if (count < n_matches)
    printf (", of which --list-matches lets the last %s be listed", ODM_COUNT (count));
  printf ("\n");
  if (count > 0)
    print_matches (trips, odm_batch_find_column (batch, "match_departs")->children, first, count,
                   ends, odm_batch_get_time_kinds (batch));
}

static void
print_part (const char *name, double *seconds, double factor, const char *meaning)
{
  printf ("  %-12s %+7.1f s  %s\n", name, *seconds * (factor - 1), meaning);
  *seconds *= factor;
}

static void
print_zones (const OdmShapes *shapes, const OdmDeparture *departure)
{
  for (guint side = 0; shapes && side < 2; side++) {
    const OdmShape *zone = odm_shapes_get (shapes, departure->ids[side]);
    if (zone)
      printf ("It %s in zone %s%s%s.\n", side == 0 ? "starts" : "ends", zone->id,
              *zone->name ? ", " : "", zone->name);
  }
}

static void
print_parts (const Explanation *explanation, const OdmBatch *batch, gsize row)
{
  OdmDepartures departures;
  g_auto (GstOdmSharedModel) shared = gst_odm_model_query_ask (explanation->reducer);
  g_auto (OdmSlabs) slabs = { 0 };
  odm_departures_init (&departures, batch, odm_model_get_facts (shared.model)->columns, NULL);
  OdmDeparture departure =
      odm_departures_get (&departures, row, odm_model_get_facts (shared.model)->ends, &slabs);
  odm_model_put_in_zones (shared.model, &departure, 1);
  print_zones (odm_model_get_shapes (shared.model), &departure);
  OdmEstimateParts parts = odm_model_split_estimate (shared.model, &departure);
  const OdmColumn *live = odm_batch_find_column (batch, LIVE "estimate");
  double seconds = parts.baseline;
  printf ("The estimate is the model's%s. Its parts are:\n",
          explanation->matcher ? ", which does not use the matching trips" : "");
  printf ("  %-12s %7.1f s  %s\n", "baseline", seconds, "for any trip of this length");
  print_part ("place", &seconds, parts.place,
              departures.n_inputs > 0 ? "for where it goes, and for its inputs"
                                      : "for where it goes");
  print_part ("hour", &seconds, parts.hour, "for when it leaves");
  print_part ("live", &seconds, live ? odm_column_get_number (live, row) / seconds : 1,
              live ? "for how the trips before it ran" : "without --adapt");
}

static void
print_reason (const Explanation *explanation, const OdmBatch *batch, gsize row)
{
  g_autofree char *basis = cli_describe_value (odm_batch_find_column (batch, "basis"), row);
  if (g_str_equal (basis, "extrapolated"))
    printf ("An end is unknown to the model or far from its trips, so the interval is wider.\n");
  if (g_str_equal (basis, "neighbours"))
    printf ("The estimate is the geometric mean of the matching trips' eta.\n");
  else if (g_str_equal (basis, "model") || g_str_equal (basis, "extrapolated"))
    print_parts (explanation, batch, row);
  else if (explanation->reducer)
    printf ("There is no estimate, since the query lacks the ends that the model takes.\n");
  else if (g_str_equal (basis, "fallback"))
    printf ("The estimate is simple_eta, since a mean needs %d matching trips.\n",
            explanation->min_matches);
  else if (!odm_column_has_value (odm_batch_find_column (batch, "log_sum"), row))
    printf ("There is no estimate, since the query lacks its ends, or what --neighbours or --same "
            "needs.\n");
  else
    printf ("There is no estimate, since a mean needs %d matching trips, and there is no "
            "simple_eta above 0.\n",
            explanation->min_matches);
}

static void
print_places (const OdmBatch *batch, gsize row)
{
  OdmEndColumns ends = odm_end_columns_find (batch);
  for (gsize side = 0; side < 2 && odm_has_ends (&ends, ODM_ENDS_POINTS, row); side++)
    printf ("  %-12s %.6f, %.6f\n", side == 0 ? "from" : "to",
            odm_get_coordinate (&ends, 2 * side, row),
            odm_get_coordinate (&ends, 2 * side + 1, row));
}

/* The model's inputs, and those of --same and --keep. */
static void
print_kept (const OdmBatch *batch, gsize row)
{
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++)
    if (odm_batch_get_column (batch, i)->format)
      print_values (batch, row, CLI_LIST (odm_batch_get_column (batch, i)->name));
}

static gboolean
explain_rows (const OdmBatch *batch, gpointer data, G_GNUC_UNUSED GError **error)
{
  Explanation *explanation = data;
  const OdmColumn *matches = odm_batch_find_column (batch, "matches");
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++) {
    cli_console_yield ();
    printf ("%sQuery\n",
            explanation->n_shown++ > 0 ? "\nAnother query has the same order_id.\n\n" : "");
    print_values (batch, row, CLI_LIST ("order_id", "origin", "destination"));
    print_places (batch, row);
    print_values (batch, row, CLI_LIST ("depart", "dist", "simple_eta", "eta"));
    print_kept (batch, row);
    if (explanation->matcher)
      print_neighbours (batch, row, (guint64) odm_column_get_int64s (matches)[row],
                        cli_get_ends (explanation->matcher));
    printf ("\nAnswer\n");
    print_values (batch, row,
                  odm_batch_find_column (batch, LIVE "estimate")
                      ? CLI_LIST (LIVE "estimate", "basis", LIVE "p10", LIVE "p90")
                      : CLI_LIST ("estimate", "basis", "p10", "p90"));
    print_values (batch, row, CLI_LIST ("eta_z", "spread"));
    printf ("\n");
    print_reason (explanation, batch, row);
  }
  return TRUE;
}

/* ---- The pipeline ---- */

static gboolean
run (const CliArguments *arguments, GError **error)
{
  Explanation explanation = { .id = cli_arguments_get (arguments, "id") };
  if (!explanation.id)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "name the query's order_id with --id");
  const char *path = cli_arguments_get (arguments, "model");
  if (arguments->histories->len == 0 && !path)
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "there is no history; name the finished trips with --history, or a model with --model");
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_pipeline_add_source (pipeline, arguments, error))
    return FALSE;
  if (cli_arguments_is_on (arguments, "adapt")) {
    cli_pipeline_add (pipeline, "etareduce");
    cli_pipeline_set (pipeline, "prefix", LIVE);
    cli_pipeline_apply (pipeline, arguments);
  }
  cli_pipeline_pick_rows (pipeline, pick_by_id, &explanation);
  if (arguments->histories->len > 0
      && !cli_pipeline_add_matcher (pipeline, arguments->histories, arguments, error))
    return FALSE;
  explanation.matcher = pipeline->matcher;
  GstElement *reducer = cli_pipeline_add (pipeline, "etareduce");
  explanation.reducer = path ? reducer : NULL;
  cli_pipeline_set (pipeline, "adapt", cli_arguments_get (arguments, "adapt") ? "false" : NULL);
  cli_pipeline_apply (pipeline, arguments);
  if (cli_arguments_is_on (arguments, "print-pipeline")) {
    cli_pipeline_add_writer (pipeline, NULL, arguments);
    return cli_pipeline_print (pipeline, error);
  }
  g_object_get (reducer, "min-matches", &explanation.min_matches, NULL);
  cli_pipeline_add_callback (pipeline, explain_rows, &explanation);
  CliRunOptions options = { .reading = "Searching",
                            .check_input = check_found,
                            .data = &explanation };
  return cli_run (pipeline, &options, error);
}

const CliCommand cli_explain = {
  .name = "explain",
  .synopsis = "QUERY... --id ORDER [--history HISTORY] [--model MODEL] [OPTION...]",
  .summary = "Show the trips, or the parts of a model's estimate, behind one answer",
  .details = "With the same options, the answer is the one that odmatch match gives. The text is "
             "for people; for programs, use odmatch match --list-matches N.",
  .examples = CLI_LIST ("odmatch explain today.msgpack --id 7000 --history days"),
  .missing_files = "there are no queries; name a file or a folder, or - for standard input",
  .options =
      (const CliOption[]){
          { "id", "ORDER", .help = "The query's order_id, or its row number if it has none" },
          CLI_OPTION_HISTORY,
          CLI_OPTION_MODEL,
          { "print-pipeline", NULL,
            .help = "Print a gst-launch-1.0 line that lists the matches of every query, and run "
                    "nothing" },
          CLI_OPTIONS_FIELDS,
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ODMATCHGPU | ODM_FOR_ETAREDUCE,
  .left_out = CLI_LIST ("batch-size", "save-history", "learn", "prefix"),
  .presets = (const CliPreset[]){ { "list-matches", "1000" }, { 0 } },
  .run = run,
};
