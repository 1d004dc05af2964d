/* odmatch features: every trip against those that had finished when it departed. */
#include "jobs/feature-columns.h"
#include "rows.h"
#include "run.h"

static gboolean
run (const CliArguments *arguments, GError **error)
{
  g_auto (CliScreen) screen = { 0 };
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_arguments_get (arguments, "ages"))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "say how far back the features look, as in --ages 1h,7d");
  if (!cli_pipeline_add_source (pipeline, arguments, error))
    return FALSE;
  cli_pipeline_keep_route_ends (pipeline, arguments);
  cli_pipeline_add (pipeline, "odfeatures");
  g_autofree char *usual = odm_feature_columns_list_usual (cli_arguments_get (arguments, "ages"));
  if (!odm_is_set (cli_arguments_get (arguments, "columns")))
    cli_pipeline_set (pipeline, "columns", usual);
  cli_pipeline_apply (pipeline, arguments);
  if (!cli_pipeline_add_output (pipeline, arguments, &screen, error))
    return FALSE;
  return cli_arguments_is_on (arguments, "print-pipeline")
             ? cli_pipeline_print (pipeline, error)
             : cli_run (pipeline, &(CliRunOptions){ .reading = "Reading" }, error);
}

const CliCommand cli_features = {
  .name = "features",
  .synopsis = "TRIPS... --ages AGE,... [-o FILE] [OPTION...]",
  .summary = "Make training features that cannot leak",
  .details = "Each trip is answered from the trips that had finished when it departed, once for "
             "each age. The columns of --ages 1h,7d start with past_1h_ and past_7d_. There is one "
             "row for each trip, in order. The trips may come in any order, and are read once and "
             "held in memory.",
  .examples = CLI_LIST ("odmatch features days --ages 1h,7d -o features.parquet",
                        "odmatch features days --ages 7d --min-age 5m -o 'features/{name}.csv'"),
  .missing_files = "there are no trips; name a file or a folder, or - for standard input",
  .options = (const CliOption[]){ CLI_OPTION_OUTPUT, CLI_OPTION_PRINT_PIPELINE, { 0 } },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ODFEATURES | ODM_FOR_MSGPACKSINK,
  .left_out = CLI_LIST ("batch-size"),
  .run = run,
};
