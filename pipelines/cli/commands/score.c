/* odmatch score: how near a model comes to the times that trips really took. */
#include <stdio.h>

#include "estimate/scorer.h"
#include "model/model.h"
#include "probes.h"
#include "results.h"
#include "run.h"

static gboolean
score_batch (const OdmBatch *batch, gpointer scorer, GError **error)
{
  return odm_scorer_add (scorer, batch, NULL, error);
}

/* Hours and days are the model's, unless another zone is given. */
static OdmScorer *
new_scorer (OdmSettings *settings, GError **error)
{
  g_autoptr (OdmModel) model = odm_model_open (settings->model, error);
  if (model && !odm_is_set (settings->timezone))
    settings->timezone = (char *) odm_zone_get_name (odm_model_get_facts (model)->zone);
  return model ? odm_scorer_new (settings, error) : NULL;
}

static gboolean
report (const OdmScorer *scorer, const char *by, CliResults *results, GError **error)
{
  if (!by && !results->writer) {
    OdmScores scores;
    odm_scorer_get_scores (scorer, &scores);
    g_autofree char *text = odm_scores_to_table (&scores);
    fputs (text, stdout);
    return TRUE;
  }
  g_autoptr (OdmColumnBuilder) table = odm_score_table_new (FALSE);
  odm_score_table_add (table, NULL, scorer, by);
  g_autoptr (GBytes) block = odm_column_builder_to_block (table, table->length);
  return cli_results_add (results, block, error) && cli_results_finish (results, error);
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  OdmSettings settings = cli_arguments_to_settings (arguments);
  const char *by = cli_arguments_get (arguments, "by");
  if (!settings.model)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "name the model with --model, or use odmatch backtest, which trains one");
  g_auto (CliResults) results = { 0 };
  g_autoptr (OdmScorer) scorer =
      odm_score_check_by (by, error) ? new_scorer (&settings, error) : NULL;
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!scorer || !cli_results_open (&results, arguments, NULL, TRUE, error)
      || !cli_pipeline_add_source (pipeline, arguments, error))
    return FALSE;
  cli_pipeline_add (pipeline, "etareduce");
  cli_pipeline_apply (pipeline, arguments);
  cli_pipeline_add_callback (pipeline, score_batch, scorer);
  if (!cli_run (pipeline, &(CliRunOptions){ .reading = "Scoring" }, error))
    return FALSE;
  odm_scorer_warn (scorer, &settings.listener);
  return report (scorer, by, &results, error);
}

const CliCommand cli_score = {
  .name = "score",
  .synopsis = "TRIPS... --model MODEL [--by day] [-o FILE] [OPTION...]",
  .summary = "Score a model on finished trips",
  .details = "Give trips that are later than those it learnt from. Hours and days are those of the "
             "model's time zone, unless --timezone is given.",
  .examples =
      CLI_LIST ("odmatch score today.msgpack --model city.model",
                "odmatch score today.msgpack --model city.model --adapt --by day -o scores.csv"),
  .missing_files = "there are no trips; name the files or the folder of finished trips",
  .options = (const CliOption[]){ { "model", "MODEL", .help = "A file from odmatch train" },
                                  CLI_OPTIONS_SCORES,
                                  { 0 } },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_ETAREDUCE | ODM_FOR_ETASCORE,
  .only = CLI_LIST ("fields", "units", "date-order", "header", "timezone", "strict", "threads",
                    "device", "adapt", "min-eta", "max-eta", "keep-distrusted"),
  .run = run,
};
