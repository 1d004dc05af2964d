/* odmatch matrix: a model's times between all of some places. */
#include "estimate/matrix.h"
#include "estimate/suitability.h"

#include "batch/text.h"
#include "interrupts.h"
#include "locations.h"
#include "read/reader.h"
#include "results.h"
#include "trips/stops.h"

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
  if (!odm_settings_check (&job->settings, ODM_FOR_MSGPACKSRC, error))
    return FALSE;
  job->pool = odm_pool_new ("odm-matrix", (guint) job->settings.threads);
  const OdmZone *zone;
  g_autoptr (OdmModel) opened = odm_zone_find (job->settings.timezone, &zone, error)
                                    ? odm_model_open (job->settings.model, error)
                                    : NULL;
  g_autoptr (OdmModel) model = opened ? odm_model_place_in_zone (opened, zone) : NULL;
  return model
         && (job->matrix =
                 odm_matrix_new (model, cli_arguments_get (job->arguments, "column"), error))
         && read_departs (job, model, zone, error) && read_places (job, error);
}

/* ---- Writing ---- */

static gboolean
write_rows (const OdmMatrixPart *part, const double *seconds, gpointer data, GError **error)
{
  Job *job = data;
  g_autoptr (GBytes) block = odm_matrix_part_to_block (job->matrix, part, seconds);
  return cli_results_add (&job->results, block, error);
}

static gboolean
write_table (Job *job, GError **error)
{
  g_autofree char *columns =
      g_strconcat ("origin,destination,depart,", odm_matrix_get_column (job->matrix), NULL);
  if (!cli_results_open (&job->results, job->arguments, columns, FALSE, error))
    return FALSE;
  for (guint i = 0; i < job->departs->len; i++)
    if (!odm_matrix_for_each_part (job->matrix, g_array_index (job->departs, double, i), job->pool,
                                   write_rows, job, error))
      return FALSE;
  return cli_results_finish (&job->results, error);
}

static gboolean
write_durations (const OdmMatrixPart *part, const double *seconds, gpointer data, GError **error)
{
  const Job *job = data;
  g_auto (OdmBytes) text = { 0 };
  odm_print_word (&text, part->origins.first == 0 ? "{\"durations\":[" : ",");
  odm_matrix_part_print (part, seconds, &text);
  if (part->origins.first + part->origins.count == part->destinations.count)
    odm_print_word (&text, "]}\n");
  return cli_interrupts_check (error)
         && odm_output_write (job->json, &(OdmSpan){ text.data, text.size }, NULL, error);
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
         && odm_matrix_for_each_part (job->matrix, g_array_index (job->departs, double, 0),
                                      job->pool, write_durations, job, error)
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
  .run = run,
};
