/* odmatch trips: GPS fixes -> trips. */
#include "console.h"
#include "io/location.h"
#include "rows.h"
#include "run.h"

/* A pipe may never end, so its fixes cannot all be held. */
static gboolean
are_all_files (const GPtrArray *paths)
{
  for (guint i = 0; i < paths->len; i++) {
    g_autoptr (GPtrArray) inputs = odm_location_expand (paths->pdata[i], NULL);
    for (guint j = 0; inputs && j < inputs->len; j++)
      if (!((const OdmInput *) inputs->pdata[j])->is_regular)
        return FALSE;
  }
  return TRUE;
}

static void
sum_up (GstElement *cutter)
{
  g_autoptr (GstStructure) stats = cli_get_stats (cutter);
  guint64 n_dropped = 0;
  for (const char *const *name =
           CLI_LIST ("bad-fixes", "repeated-fixes", "late-fixes", "jumped-fixes");
       *name; name++)
    n_dropped += cli_stats_get_count (stats, *name);
  cli_console_sum_up ("Fixes: %s, dropped: %s, trips: %s",
                      ODM_COUNT (cli_stats_get_count (stats, "fixes")), ODM_COUNT (n_dropped),
                      ODM_COUNT (cli_stats_get_count (stats, "trips")));
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  g_auto (CliScreen) screen = { 0 };
  g_autoptr (CliPipeline) pipeline = cli_pipeline_new ();
  if (!cli_pipeline_add_source_of_fixes (pipeline, arguments, error))
    return FALSE;
  GstElement *cutter = cli_pipeline_add (pipeline, "tripcut");
  if (!cli_arguments_get (arguments, "reorder") && are_all_files (arguments->files))
    cli_pipeline_set (pipeline, "reorder", "-1");
  cli_pipeline_apply (pipeline, arguments);
  if (!cli_pipeline_add_output (pipeline, arguments, &screen, error))
    return FALSE;
  if (cli_arguments_is_on (arguments, "print-pipeline"))
    return cli_pipeline_print (pipeline, error);
  if (!cli_run (pipeline, &(CliRunOptions){ .reading = "Reading" }, error))
    return FALSE;
  sum_up (cutter);
  return TRUE;
}

const CliCommand cli_trips = {
  .name = "trips",
  .synopsis = "FIXES... [-o FILE] [OPTION...]",
  .summary = "Cut a GPS log into trips",
  .details =
      "A fix has a vehicle, a time, a lat and a lon. If it also says whether the vehicle is "
      "occupied, each occupied run is a trip. If not, each move between two stops is. Files may "
      "be in any order, since for them --reorder is -1 unless it is given.",
  .examples = CLI_LIST ("odmatch trips gps.csv -o trips.parquet",
                        "odmatch trips gps.csv --max-gap 10m --stop-time 3m | head -3"),
  .missing_files = "there are no fixes; name a file or a folder, or - for standard input",
  .options =
      (const CliOption[]){
          { "output", "FILE",
            "Write a .parquet, .arrow, .csv, .jsonl, .geojson or .gpkg, or else MessagePack",
            .letter = 'o' },
          CLI_OPTION_PRINT_PIPELINE,
          { 0 } },
  .elements = ODM_FOR_MSGPACKSRC | ODM_FOR_TRIPCUT | ODM_FOR_MSGPACKSINK,
  .left_out = CLI_LIST ("batch-size", "keep"),
  .run = run,
};
