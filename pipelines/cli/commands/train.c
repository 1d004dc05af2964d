/* odmatch train: trips -> a model. */
#include <math.h>

#include "console.h"
#include "outputs.h"
#include "run.h"
#include "support/error.h"

static void
sum_up (GstElement *trainer, const char *path)
{
  g_autoptr (GstStructure) stats = cli_get_stats (trainer);
  double mape = cli_stats_get_number (stats, "held-back-mape");
  cli_console_sum_up ("Trips learnt into %s: %s", path,
                      ODM_COUNT (cli_stats_get_count (stats, "trips")));
  if (!isnan (mape))
    cli_console_sum_up ("Mean error on the %s that were held back: %.1f%%",
                        ODM_COUNT (cli_stats_get_count (stats, "held-back-trips")), mape);
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  const char *path = cli_arguments_get (arguments, "output");
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_check_model_output ("-o", path, error)
      || !cli_pipeline_add_source (pipeline, arguments, error))
    return FALSE;
  GstElement *trainer = cli_pipeline_add (pipeline, "etatrain");
  cli_pipeline_set (pipeline, "location", path);
  cli_pipeline_apply (pipeline, arguments);
  if (cli_arguments_is_on (arguments, "print-pipeline"))
    return cli_pipeline_print (pipeline, error);
  if (!cli_run (pipeline, &(CliRunOptions){ .reading = "Reading" }, error))
    return FALSE;
  sum_up (trainer, path);
  return TRUE;
}

const CliCommand cli_train = {
  .name = "train",
  .synopsis = "HISTORY... -o MODEL [OPTION...]",
  .summary = "Learn a model of travel times from finished trips",
  .details = "There is nothing to tune. The trips may have zones, points, tracks or routes, but a "
             "saved history will not do. Give the city's --timezone, so that the model learns its "
             "local hours. --inputs names your own columns, such as the driver, which the model "
             "then reads from the queries unasked. With --zones, a model of zones also answers "
             "points. It serves as --model for odmatch match, matrix, "
             "score and serve.",
  .examples = CLI_LIST ("odmatch train days -o city.model",
                        "odmatch match today.msgpack --model city.model -o eta.csv"),
  .missing_files = "there is no history; name the files or the folder of finished trips",
  .options =
      (const CliOption[]){
          { "output", "MODEL", "The file to write", .letter = 'o' },
          CLI_OPTION_PRINT_PIPELINE,
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ETATRAIN,
  .left_out = CLI_LIST ("batch-size", "keep"),
  .run = run,
};
