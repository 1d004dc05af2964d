/* odmatch backtest: learns from the earlier trips, and scores each method on the later ones.
 *
 * The trips stream by three times, so that only the history and the trainer take memory. */
#include <glib/gstdio.h>
#include <math.h>

#include "backtest-report.h"
#include "console.h"
#include "interrupts.h"
#include "io/location.h"
#include "locations.h"
#include "probes.h"
#include "read/dialect/times.h"
#include "run.h"

#define USUAL_TEST_SHARE "0.2"

typedef struct {
  const CliArguments *arguments;
  double moment, test_share;
  OdmTimeSplit *split;
  char *location;      /* of all trips */
  gboolean is_spooled; /* they came from a pipe, and are in `all` now */
  char *folder, *all, *earlier, *model;
} Backtest;

static void
backtest_clear (Backtest *test)
{
  char *paths[] = { test->all, test->earlier, test->model, test->folder };
  for (gsize i = 0; i < G_N_ELEMENTS (paths); i++) {
    if (paths[i])
      g_remove (paths[i]);
    g_free (paths[i]);
  }
  g_free (test->location);
  g_clear_pointer (&test->split, odm_time_split_free);
}

/* ---- Setting up ---- */

/* As `depart` is read, except that 20200803 is a date, as in a file's name, and no time in 1970. */
static gboolean
parse_time (const char *text, const OdmZone *zone, double *moment)
{
  gboolean may_be_date = strlen (text) == strlen ("20200803");
  g_autofree char *midnight = g_strconcat (text, "T00:00:00", NULL);
  OdmValue date = { .kind = ODM_VALUE_STRING, .text = midnight, .size = strlen (midnight) },
           time = { .kind = ODM_VALUE_STRING, .text = text, .size = strlen (text) };
  return (may_be_date && odm_value_to_time (&date, zone, moment))
         || odm_value_to_time (&time, zone, moment);
}

static gboolean
read_split_options (Backtest *test, GError **error)
{
  const char *time = cli_arguments_get (test->arguments, "split"),
             *share = cli_arguments_get (test->arguments, "test-share");
  if (time && share)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "give --split or --test-share, not both");
  test->moment = NAN;
  const OdmZone *zone;
  if (!odm_zone_find (cli_arguments_get (test->arguments, "timezone"), &zone, error))
    return FALSE;
  if (time && !parse_time (time, zone, &test->moment))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "--split takes a time such as 2020-08-24 or 2020-08-24T06:00, or Unix seconds, not '%s'",
        time);
  char *end;
  test->test_share = g_ascii_strtod (share ? share : USUAL_TEST_SHARE, &end);
  return (!*end && test->test_share > 0 && test->test_share < 1)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "--test-share takes a number between 0 and 1, not '%s'", share);
}

static gboolean
find_trips (Backtest *test, GError **error)
{
  if (!(test->location = cli_join_locations (test->arguments->files, error)))
    return FALSE;
  g_autoptr (GPtrArray) inputs = odm_location_expand (test->location, error);
  for (guint i = 0; inputs && i < inputs->len; i++)
    test->is_spooled |= !((const OdmInput *) inputs->pdata[i])->is_regular;
  return inputs != NULL;
}

static gboolean
make_folder (Backtest *test, GError **error)
{
  if (!(test->folder = g_dir_make_tmp ("odmatch-XXXXXX", error))) {
    g_prefix_error (error, "backtest needs a temporary folder, which TMPDIR may name: ");
    return FALSE;
  }
  test->all = g_build_filename (test->folder, "all.msgpack", NULL);
  test->earlier = g_build_filename (test->folder, "earlier.msgpack", NULL);
  test->model = g_build_filename (test->folder, "earlier.model", NULL);
  return TRUE;
}

/* ---- The passes ---- */

static void
pass_on (CliPipeline *pipeline, const Backtest *test, const char *const *options)
{
  for (; *options; options++)
    cli_pipeline_set (pipeline, *options, cli_arguments_get (test->arguments, *options));
}

/* The user's --fields and --strict are for the user's files, not for those that we wrote. */
static CliPipeline *
start_reading (const Backtest *test, const char *location)
{
  CliPipeline *pipeline = cli_pipeline_new ();
  cli_pipeline_add (pipeline, "msgpacksrc");
  cli_pipeline_set (pipeline, "location", location);
  pass_on (pipeline, test, CLI_LIST ("threads", "timezone"));
  if (location == test->location)
    pass_on (pipeline, test, CLI_LIST ("fields", "header", "strict"));
  return pipeline;
}

static void
mark_side (const OdmBatch *batch, gboolean *is_wanted, gpointer pass)
{
  odm_time_split_mark (pass, batch, is_wanted);
}

static CliPipeline *
start_reading_side (const Backtest *test, OdmTimeSplitPass *pass)
{
  CliPipeline *pipeline = start_reading (test, test->is_spooled ? test->all : test->location);
  cli_pipeline_pick_rows (pipeline, mark_side, pass);
  return pipeline;
}

static void
end_in_file (CliPipeline *pipeline, const char *path)
{
  cli_pipeline_add (pipeline, "msgpacksink");
  cli_pipeline_set (pipeline, "location", path);
}

static gboolean
run_again (CliPipeline *pipeline, const char *activity, GError **error)
{
  return cli_run (pipeline, &(CliRunOptions){ .reading = activity, .is_rereading = TRUE }, error);
}

static void
note_times (const OdmBatch *batch, gboolean *is_wanted, gpointer data)
{
  const Backtest *test = data;
  odm_time_split_add (test->split, batch);
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
    is_wanted[row] = test->is_spooled;
}

static void
warn (const char *message, G_GNUC_UNUSED gpointer data)
{
  cli_console_complain ("warning: %s", message);
}

static gboolean
settle_split (Backtest *test, GError **error)
{
  g_autoptr (CliPipeline) pipeline = start_reading (test, test->location);
  cli_pipeline_pick_rows (pipeline, note_times, test);
  end_in_file (pipeline, test->all);
  return cli_run (pipeline, &(CliRunOptions){ .reading = "Reading" }, error)
         && odm_time_split_settle (test->split, test->moment, test->test_share,
                                   &(OdmListener){ .warn = warn }, error);
}

static gboolean
write_earlier (const Backtest *test, GError **error)
{
  OdmTimeSplitPass pass = { .split = test->split, .side = ODM_SIDE_EARLIER };
  g_autoptr (CliPipeline) pipeline = start_reading_side (test, &pass);
  end_in_file (pipeline, test->earlier);
  return run_again (pipeline, "Splitting", error);
}

static gboolean
train (const Backtest *test, GError **error)
{
  g_autoptr (CliPipeline) pipeline = start_reading (test, test->earlier);
  cli_pipeline_add (pipeline, "etatrain");
  cli_pipeline_set (pipeline, "location", test->model);
  pass_on (pipeline, test, CLI_LIST ("threads"));
  return run_again (pipeline, "Reading the earlier trips", error);
}

static void
mark_with_neighbours (const OdmBatch *batch, gboolean *is_wanted, gpointer min_matches)
{
  const gint64 *matches = odm_column_get_int64s (odm_batch_find_column (batch, "classic_matches"));
  for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
    is_wanted[row] = matches[row] >= *(const int *) min_matches;
}

/* Returns its etareduce. */
static GstElement *
add_classic_rule (CliPipeline *pipeline, const Backtest *test, const char *history)
{
  pipeline->matcher = cli_pipeline_add (pipeline, "odmatchgpu");
  cli_pipeline_set (pipeline, "history", history);
  pass_on (pipeline, test, CLI_LIST ("window", "device", "threads"));
  GstElement *reducer = cli_pipeline_add (pipeline, "etareduce");
  cli_pipeline_set (pipeline, "prefix", "classic_");
  pass_on (pipeline, test, CLI_LIST ("min-matches"));
  return reducer;
}

/* A wrong --window should not come to light only after the training. */
static gboolean
try_classic_rule (const Backtest *test, GError **error)
{
  g_autoptr (CliPipeline) pipeline = start_reading (test, "/dev/null");
  add_classic_rule (pipeline, test, "/dev/null");
  cli_pipeline_add_callback (pipeline, NULL, NULL);
  return cli_run (pipeline, &(CliRunOptions){ .reading = "Starting", .is_trial = TRUE }, error);
}

static gboolean
score (const Backtest *test, GError **error)
{
  OdmTimeSplitPass pass = { .split = test->split, .side = ODM_SIDE_LATER };
  g_autoptr (CliPipeline) pipeline = start_reading_side (test, &pass);
  int min_matches;
  g_object_get (add_classic_rule (pipeline, test, test->earlier), "min-matches", &min_matches,
                NULL);
  CliScorers scorers = { .classic = cli_pipeline_add (pipeline, "etascore") };
  cli_pipeline_add (pipeline, "etareduce");
  cli_pipeline_set (pipeline, "model", test->model);
  scorers.model = cli_pipeline_add (pipeline, "etascore");
  cli_pipeline_pick_rows (pipeline, mark_with_neighbours, &min_matches);
  scorers.model_with_neighbours = cli_pipeline_add (pipeline, "etascore");
  cli_pipeline_add_callback (pipeline, NULL, NULL);
  if (!run_again (pipeline, "Scoring", error))
    return FALSE;
  cli_print_backtest_report (test->split, &scorers, min_matches);
  return TRUE;
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  Backtest test = { .arguments = arguments, .split = odm_time_split_new () };
  /* So that the temporary files go, whenever Ctrl-C comes. */
  cli_interrupts_hold ();
  gboolean succeeded = read_split_options (&test, error) && find_trips (&test, error)
                       && try_classic_rule (&test, error) && make_folder (&test, error)
                       && settle_split (&test, error) && write_earlier (&test, error)
                       && train (&test, error) && score (&test, error);
  backtest_clear (&test);
  cli_interrupts_release ();
  return succeeded;
}

const CliCommand cli_backtest = {
  .name = "backtest",
  .synopsis = "TRIPS... [--test-share SHARE | --split TIME] [OPTION...]",
  .summary = "Score simple_eta, the classic rule and the model on your trips",
  .details = "The trips are split by time. Those that finished before the split are the history "
             "and train the model, and those that departed after it are scored. A copy of the "
             "earlier trips is kept in TMPDIR meanwhile.",
  .examples = CLI_LIST ("odmatch backtest days today.msgpack",
                        "odmatch backtest days --split 2020-08-03T00:00 --window 1"),
  .missing_files = "there are no trips; name the files or the folder of finished trips",
  .options =
      (const CliOption[]){
          { "test-share", "SHARE",
            .help = "The share of the trips to score, the latest [default: " USUAL_TEST_SHARE "]" },
          { "split", "TIME",
            .help = "Score those that depart from this date or time on; in --timezone unless it "
                    "has a zone" },
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ODMATCHGPU | ODM_FOR_ETAREDUCE,
  .only = CLI_LIST ("fields", "header", "timezone", "strict", "threads", "window", "device",
                    "min-matches"),
  .run = run,
};
