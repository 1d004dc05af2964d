/* odmatch backtest: learns from the earlier trips, and scores each method on the later ones. */
#include "backtest-report.h"
#include "batch/batch.h"
#include "console.h"
#include "interrupts.h"
#include "io/location.h"
#include "locations.h"
#include "probes.h"
#include "progress.h"
#include "results.h"
#include "run.h"
#include "trips/pick.h"

typedef struct {
  const CliArguments *arguments;
  OdmBacktest *test;
  GPtrArray *held; /* the blocks, if they come from a pipe; else NULL */
  CliProgress training;
  OdmCancel *cancel;
} Job;

static void
job_clear (Job *job)
{
  g_clear_pointer (&job->test, odm_backtest_free);
  g_clear_pointer (&job->held, g_ptr_array_unref);
  odm_cancel_free (job->cancel);
}

/* ---- Setting up ---- */

static void
show_training (guint64 done, guint64 total, gpointer data)
{
  Job *job = data;
  if (!job->training.activity)
    cli_progress_begin (&job->training, "Training", total);
  job->training.is_percent = TRUE;
  cli_progress_advance (&job->training, done);
  cli_progress_show (&job->training);
  if (cli_interrupts_get_status ())
    odm_cancel_request (job->cancel);
}

static gboolean
start_test (Job *job, GError **error)
{
  const char *time = cli_arguments_get (job->arguments, "split"),
             *share = cli_arguments_get (job->arguments, "test-share");
  if (time && share)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "give --split or --test-share, not both");
  OdmSettings settings = cli_arguments_to_settings (job->arguments);
  settings.fields = settings.header = settings.units = NULL;
  settings.listener.progress = show_training;
  settings.listener.data = job;
  char *end = "";
  double test_share = share ? g_ascii_strtod (share, &end) : ODM_USUAL_TEST_SHARE;
  if (*end || !(test_share > 0 && test_share < 1))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "--test-share takes a number between 0 and 1, not '%s'", share);
  return (job->test = odm_backtest_new (&settings, time, test_share, error)) != NULL;
}

static gboolean
find_trips (Job *job, GError **error)
{
  g_autofree char *location = cli_join_locations (job->arguments->files, error);
  g_autoptr (GPtrArray) inputs = location ? odm_location_expand (location, error) : NULL;
  for (guint i = 0; inputs && i < inputs->len && !job->held; i++)
    if (!((const OdmInput *) inputs->pdata[i])->is_regular)
      job->held = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  return inputs != NULL;
}

/* ---- The passes ---- */

static gboolean
take_batch (const OdmBatch *batch, gpointer data, GError **error)
{
  const Job *job = data;
  if (job->held)
    g_ptr_array_add (job->held, odm_pick_rows (batch, NULL));
  return odm_backtest_add (job->test, batch, error);
}

static gboolean
replay (const Job *job, GError **error)
{
  for (guint i = 0; i < job->held->len; i++) {
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (job->held->pdata[i], error);
    if (!batch || !odm_backtest_add (job->test, batch, error) || !cli_interrupts_check (error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_trips (Job *job, guint pass, GError **error)
{
  static const char *const activities[ODM_BACKTEST_PASSES] = { "Reading",
                                                               "Reading the earlier trips",
                                                               "Scoring" };
  if (pass > 0 && job->held)
    return replay (job, error);
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_pipeline_add_source (pipeline, job->arguments, error))
    return FALSE;
  cli_pipeline_add_callback (pipeline, take_batch, job);
  OdmSettings settings = cli_arguments_to_settings (job->arguments);
  cli_pipeline_tell_needs (pipeline, odm_needs_add_training, &settings);
  return cli_run (pipeline,
                  &(CliRunOptions){ .reading = activities[pass], .is_rereading = pass > 0 }, error);
}

static gboolean
run_test (Job *job, GError **error)
{
  const char *by = cli_arguments_get (job->arguments, "by");
  g_auto (CliResults) results = { 0 };
  if (!odm_score_check_by (by, error) || !start_test (job, error) || !find_trips (job, error)
      || !cli_results_open (&results, job->arguments, NULL, TRUE, error))
    return FALSE;
  for (guint pass = 0; pass < ODM_BACKTEST_PASSES; pass++)
    if (!read_trips (job, pass, error) || !odm_backtest_end_pass (job->test, job->cancel, error))
      return FALSE;
  if (!by && !results.writer) {
    cli_print_backtest_report (job->test, cli_arguments_to_settings (job->arguments).min_matches);
    return TRUE;
  }
  g_autoptr (GBytes) scores = odm_backtest_to_block (job->test, by);
  return cli_results_add (&results, scores, error) && cli_results_finish (&results, error);
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  Job job = { .arguments = arguments, .cancel = odm_cancel_new () };
  cli_interrupts_hold ();
  gboolean succeeded = run_test (&job, error);
  cli_console_show_progress (NULL);
  job_clear (&job);
  cli_interrupts_release ();
  return succeeded;
}

const CliCommand cli_backtest = {
  .name = "backtest",
  .synopsis = "TRIPS... [--test-share SHARE | --split TIME] [--by day] [-o FILE] [OPTION...]",
  .summary = "Score simple_eta, the classic rule and the model on your trips",
  .details = "The trips are split by time. Those that finished before the split are the history "
             "and train the model, and those that departed after it are scored. The model is also "
             "scored with --adapt, from the two ends alone, and without each of its --inputs. The "
             "row planner is simple_eta times the constant that was best for the earlier trips.",
  .examples = CLI_LIST ("odmatch backtest days today.msgpack",
                        "odmatch backtest days --split 2020-08-03T00:00 --window 1"),
  .missing_files = "there are no trips; name the files or the folder of finished trips",
  .options =
      (const CliOption[]){
          { "test-share", "SHARE",
            .help = "The share of the trips to score, the latest [default: " G_STRINGIFY (
                ODM_USUAL_TEST_SHARE) "]" },
          { "split", "TIME",
            .help = "Score those that depart from this date or time on; in --timezone unless it "
                    "has a zone" },
          CLI_OPTIONS_SCORES,
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ETATRAIN | ODM_FOR_ETASCORE,
  .left_out = CLI_LIST ("batch-size", "keep"),
  .also = CLI_LIST ("window", "cell", "min-matches"),
  .run = run,
};
