/* odmatch match: an answer for each query. */
#include "console.h"
#include "outputs.h"
#include "rows.h"
#include "run.h"
#include "support/error.h"

/* A model needs no matcher, but then nothing would heed the matcher's options. */
static gboolean
check_options_are_heeded (const CliArguments *arguments, GError **error)
{
  g_autoptr (GList) names = g_hash_table_get_keys (arguments->values);
  for (const GList *name = names; name; name = name->next)
    if (g_str_equal (name->data, "history-fields")
        || (odm_setting_find (name->data, ODM_FOR_ODMATCHGPU)
            && !odm_setting_find (name->data, ODM_FOR_MSGPACKSRC | ODM_FOR_ETAREDUCE)
            && g_strcmp0 (cli_arguments_get (arguments, name->data), "false") != 0))
      return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "--%s needs --history",
                       (const char *) name->data);
  return TRUE;
}

static gboolean
add_estimators (CliPipeline *pipeline, const CliArguments *arguments, GError **error)
{
  gboolean matches = arguments->histories->len > 0 || cli_arguments_is_on (arguments, "learn");
  if (!matches && !cli_arguments_get (arguments, "model"))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "there is no history; name the finished trips with --history, or a model with --model");
  const char *saved = cli_arguments_get (arguments, "save-history");
  if (saved && !cli_check_history_output ("--save-history", saved, error))
    return FALSE;
  if (!(matches ? cli_pipeline_add_matcher (pipeline, arguments->histories, arguments, error)
                : check_options_are_heeded (arguments, error)))
    return FALSE;
  cli_pipeline_add (pipeline, "etareduce");
  cli_pipeline_apply (pipeline, arguments);
  return TRUE;
}

static void
sum_up (const CliPipeline *pipeline, double seconds)
{
  g_autoptr (GstStructure) stats = cli_get_stats (pipeline->matcher);
  cli_console_sum_up ("Queries: %s, with a match: %s, history: %s; %.1f s on %s",
                      ODM_COUNT (cli_stats_get_count (stats, "rows")),
                      ODM_COUNT (cli_stats_get_count (stats, "matched-rows")),
                      ODM_COUNT (cli_stats_get_count (stats, "history-trips")), seconds,
                      gst_structure_get_string (stats, "device"));
}

static void
sum_up_model (GstElement *reducer, double seconds)
{
  g_autoptr (GstStructure) stats = cli_get_stats (reducer);
  cli_console_sum_up ("Queries: %s; %.1f s on %s", ODM_COUNT (cli_stats_get_count (stats, "rows")),
                      seconds, gst_structure_get_string (stats, "device"));
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  g_auto (CliScreen) screen = { 0 };
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_pipeline_add_source (pipeline, arguments, error))
    return FALSE;
  if (!cli_arguments_get (arguments, "model"))
    cli_pipeline_keep_route_ends (pipeline, arguments);
  if (!add_estimators (pipeline, arguments, error))
    return FALSE;
  GstElement *reducer = pipeline->last;
  if (!cli_pipeline_add_output (pipeline, arguments, &screen, error))
    return FALSE;
  if (cli_arguments_is_on (arguments, "print-pipeline"))
    return cli_pipeline_print (pipeline, error);
  g_autoptr (GTimer) timer = g_timer_new ();
  if (!cli_run (pipeline, &(CliRunOptions){ .reading = "Matching" }, error))
    return FALSE;
  if (pipeline->matcher)
    sum_up (pipeline, g_timer_elapsed (timer, NULL));
  else
    sum_up_model (reducer, g_timer_elapsed (timer, NULL));
  return TRUE;
}

const CliCommand cli_match = {
  .name = "match",
  .synopsis = "QUERY... [--history HISTORY] [--model MODEL] [-o FILE] [OPTION...]",
  .summary = "Estimate the travel time of each query trip",
  .details = "It needs a history, a model or both. There is one row for each query, in order. "
             "Without -o, a terminal gets a table, and "
             "anything else gets JSON Lines. For training features that cannot leak, use "
             "odmatch features, or --neighbours past.",
  .examples = CLI_LIST ("odmatch match today.msgpack --history days -o eta.csv",
                        "odmatch match days --history days --neighbours past -o features.msgpack",
                        "odmatch match today.msgpack --history 'days/*.msgpack' | head -3"),
  .missing_files = "there are no queries; name a file or a folder, or - for standard input",
  .options =
      (const CliOption[]){
          CLI_OPTION_HISTORY,
          CLI_OPTION_MODEL,
          CLI_OPTION_OUTPUT,
          CLI_OPTION_PRINT_PIPELINE,
          CLI_OPTIONS_FIELDS,
          { "save-history", "FILE", .help = "Save the history to this file when the queries end" },
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ODMATCHGPU | ODM_FOR_ETAREDUCE | ODM_FOR_MSGPACKSINK,
  .run = run,
};
