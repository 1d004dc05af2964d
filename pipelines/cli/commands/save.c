/* odmatch save: trips -> a saved history. */
#include "console.h"
#include "outputs.h"
#include "probes.h"
#include "run.h"
#include "support/error.h"

static guint64
count_trips (GstElement *matcher)
{
  g_autoptr (GstStructure) stats = cli_get_stats (matcher);
  return cli_stats_get_count (stats, "history-trips");
}

/* A program that fails before it has fed us anything looks like a whole input without trips. */
static gboolean
check_something_replaces_file (gpointer matcher, GError **error)
{
  g_autofree char *path = NULL;
  g_object_get (matcher, "save-history", &path, NULL);
  return count_trips (matcher) > 0 || !cli_file_has_content (path)
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "%s: not replaced, since there are no trips to save; check the input", path);
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  const char *path = cli_arguments_get (arguments, "output");
  if (!cli_check_history_output ("-o", path, error))
    return FALSE;
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  cli_pipeline_add (pipeline, "triptestsrc");
  cli_pipeline_set (pipeline, "trips", "0");
  if (!cli_pipeline_add_matcher (pipeline, arguments->files, arguments, error))
    return FALSE;
  cli_pipeline_set (pipeline, "save-history", path);
  cli_pipeline_add_callback (pipeline, NULL, NULL);
  if (cli_arguments_is_on (arguments, "print-pipeline"))
    return cli_pipeline_print (pipeline, error);
  CliRunOptions options = { .reading = "Saving",
                            .check_history = check_something_replaces_file,
                            .data = pipeline->matcher };
  if (!cli_run (pipeline, &options, error))
    return FALSE;
  cli_console_sum_up ("Trips saved in %s: %s", path, ODM_COUNT (count_trips (pipeline->matcher)));
  return TRUE;
}

const CliCommand cli_save = {
  .name = "save",
  .synopsis = "HISTORY... -o FILE [OPTION...]",
  .summary = "Index finished trips into a file that opens without parsing",
  .details = "The file serves as --history at its own --window or a smaller one. A saved history "
             "may be one of the inputs, and may be replaced by the result.",
  .examples = CLI_LIST ("odmatch save days -o month.odm",
                        "odmatch save month.odm today.msgpack -o month.odm"),
  .missing_files = "there is no history; name the files or the folder of finished trips",
  .options =
      (const CliOption[]){
          { "output", "FILE", "The file to write", .letter = 'o' },
          CLI_OPTION_PRINT_PIPELINE,
          { 0 },
      },
  .elements = ODM_FOR_ODMATCHGPU,
  .left_out = CLI_LIST ("history", "save-history", "save-every", "list-matches", "min-age",
                        "max-age", "learn"),
  /* Starting a GPU and fetching its index would cost more than its build saves. */
  .presets = (const CliPreset[]){ { "device", "cpu" }, { 0 } },
  .run = run,
};
