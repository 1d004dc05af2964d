/* odmatch matrix: a model's times between all of some places. */
#include "estimate/matrix-json.h"
#include "estimate/matrix-table.h"
#include "estimate/reducer.h"
#include "estimate/suitability.h"

#include "interrupts.h"
#include "locations.h"
#include "read/reader.h"
#include "results.h"
#include "trips/stops.h"
#include "write/encoding.h"

typedef struct {
  const CliArguments *arguments;
  OdmSettings settings;
  OdmMatrix *matrix;
  GArray *departs;
  OdmPool *pool;
  CliResults results;
  OdmOutput *json;
} Job;

static void
job_clear (Job *job)
{
  g_clear_pointer (&job->matrix, odm_matrix_free);
  g_clear_pointer (&job->json, odm_output_free);
  g_clear_pointer (&job->pool, odm_pool_free);
  g_array_unref (job->departs);
  cli_results_clear (&job->results);
}

/* ---- What is asked ---- */

static gboolean
read_departs (Job *job, const OdmModel *model, const OdmZone *zone, GError **error)
{
  g_auto (GStrv) times = g_strsplit (cli_arguments_get (job->arguments, "depart"), ",", -1);
  for (char **time = times; *time; time++) {
    double depart;
    if (!odm_model_parse_depart (model, "--depart", *time, zone, &depart, error))
      return FALSE;
    g_array_append_val (job->departs, depart);
  }
  return TRUE;
}

/* A place that was left out would shift every row after it, so reading is strict. */
static gboolean
read_places (const Job *job, GError **error)
{
  g_autofree char *location = cli_join_locations (job->arguments->files, error);
  g_autoptr (GPtrArray) inputs = location ? odm_location_expand (location, error) : NULL;
  g_autoptr (OdmSchema) schema = inputs ? odm_stop_schema_new (&job->settings, error) : NULL;
  if (!schema)
    return FALSE;
  OdmReadOptions options = { schema, .strict = TRUE, .threads = 1,
                             .listener = job->settings.listener };
  g_autoptr (OdmReader) reader =
      odm_reader_new ((const OdmInput *const *) inputs->pdata, inputs->len, &options);
  while (TRUE) {
    g_autoptr (GBytes) block = NULL;
    if (!odm_reader_next (reader, &block, NULL, error))
      return FALSE;
    if (!block)
      return odm_matrix_check (job->matrix, &job->settings.listener, error);
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, error);
    if (!batch || !odm_matrix_add_places (job->matrix, batch, error))
      return FALSE;
  }
}

static gboolean
prepare (Job *job, GError **error)
{
  if (!job->settings.model || !cli_arguments_get (job->arguments, "depart"))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s",
                     job->settings.model
                         ? "say when to leave, as in --depart 2020-08-24T08:00 or --depart now"
                         : "name the model with --model");
  if (odm_encoding_would_draw (
          &(OdmSettings){ .location = (char *) cli_arguments_get (job->arguments, "output") }))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a matrix is not written as a map; write a .csv, a .parquet or a .json");
  if (!odm_settings_check (&job->settings, ODM_FOR_MSGPACKSRC, error))
    return FALSE;
  job->pool = odm_pool_new ("odm-matrix", (guint) job->settings.threads);
  const OdmZone *zone;
  g_autoptr (OdmModel) model = odm_zone_find (job->settings.timezone, &zone, error)
                                   ? odm_model_open (job->settings.model, error)
                                   : NULL;
  g_autoptr (OdmRunner) runner =
      model ? odm_runner_new_in_zone (model, &job->settings, error) : NULL;
  return runner
         && (job->matrix =
                 odm_matrix_new (runner, cli_arguments_get (job->arguments, "column"), error))
         && read_departs (job, odm_runner_get_model (runner), zone, error)
         && read_places (job, error);
}

/* ---- Writing ---- */

static gboolean
write_rows (GBytes *block, gpointer results, GError **error)
{
  return cli_results_add (results, block, error);
}

static gboolean
write_table (Job *job, GError **error)
{
  CliResults *results = &job->results;
  g_autofree char *columns = g_strconcat ("origin,destination,depart,",
                                          odm_time_name (odm_matrix_get_time (job->matrix)), NULL);
  if (!cli_results_open (results, job->arguments, columns, FALSE, error))
    return FALSE;
  gboolean is_typed = results->writer && odm_writer_settles_types (results->writer);
  for (guint i = 0; i < job->departs->len; i++)
    if (!odm_matrix_stream_table (job->matrix, g_array_index (job->departs, double, i), is_typed,
                                  job->pool, write_rows, results, error))
      return FALSE;
  return cli_results_finish (results, error);
}

static gboolean
write_text (GBytes *text, gpointer output, GError **error)
{
  OdmSpan span = { g_bytes_get_data (text, NULL), g_bytes_get_size (text) };
  return cli_interrupts_check (error) && odm_output_write (output, &span, NULL, error);
}

static gboolean
write_json (Job *job, const char *path, GError **error)
{
  if (job->departs->len > 1)
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "a .json file holds one matrix; give one --depart, or write a .csv or a .parquet");
  return (job->json = odm_output_new (path, ODM_OUTPUT_ATOMIC, error))
         && cli_check_output_is_no_input (job->json, job->arguments, error)
         && odm_matrix_stream_json (job->matrix, g_array_index (job->departs, double, 0), job->pool,
                                    write_text, job->json, error)
         && odm_output_publish (job->json, error);
}

static gboolean
run (const CliArguments *arguments, GError **error)
{
  const char *path = cli_arguments_get (arguments, "output");
  Job job = { arguments, cli_arguments_to_settings (arguments),
              .departs = g_array_new (FALSE, FALSE, sizeof (double)) };
  gboolean succeeded = prepare (&job, error);
  cli_interrupts_hold ();
  succeeded = succeeded
              && (path && g_str_has_suffix (path, ".json") ? write_json (&job, path, error)
                                                           : write_table (&job, error));
  job_clear (&job);
  cli_interrupts_release ();
  return succeeded;
}

const CliCommand cli_matrix = {
  .name = "matrix",
  .synopsis = "PLACES... --model MODEL --depart TIME... [--column COLUMN] [-o FILE] [OPTION...]",
  .summary = "Give a model's times between all of some places",
  .details = "A place has a lat and a lon, or an id if the model learnt from zones or links. There "
             "is a row for each time and pair. A .json file gets {\"durations\": [[...]]} instead, "
             "as route solvers take it.",
  .examples = CLI_LIST ("odmatch matrix stops.csv --model taxi.model --depart 2020-08-24T08:00 "
                        "--column p90 -o times.json"),
  .missing_files = "there are no places; name a file that lists them, or - for standard input",
  .options =
      (const CliOption[]){
          { "model", "MODEL", .help = "A file from odmatch train" },
          { "depart", "TIME",
            .help = "When to leave, or now; in the model's time zone unless it has one. May be "
                    "repeated." },
          { "column", "estimate|p10|p50|p90|mean", .help = "Which time to give [default: mean]" },
          { "output", "FILE",
            "Write a .json, .parquet, .arrow, .csv or .jsonl, or else MessagePack", .letter = 'o' },
          { 0 },
      },
  .elements = ODM_FOR_MSGPACKSRC,
  .only = CLI_LIST ("fields", "header", "timezone", "threads"),
  .also = CLI_LIST ("device"),
  .needs_no_plugin = TRUE,
  .run = run,
};
