#include "read/import.h"

#include "read/diagnostics.h"
#include "read/geo/columns.h"
#include "read/keep/unifier.h"
#include "support/memory.h"
#include "support/pool.h"

/* A slice's columns stay in a core's cache until they are copied into its block. */
#define SLICE_ROWS 4096
#define SURVEY_ROWS 1024

struct OdmImporter {
  OdmSchema *schema;
  OdmDiagnostics diagnostics;
  OdmUnifier unifier;
  char *name;
  guint threads;
  gboolean looks_ahead;
  GAsyncQueue *idle_rows;
  OdmSurvey survey; /* of the part in hand */
};

typedef struct {
  OdmParsed parsed;
  GError *error;
} Slice;

typedef struct {
  OdmImporter *importer;
  OdmImportFunc add;
  gconstpointer source;
  gsize n_records;
  Slice *slices;
} Job;

static OdmHabits
survey_part (gconstpointer data, const OdmSchema *asking)
{
  const Job *job = data;
  g_autoptr (OdmRows) rows = odm_rows_new (asking);
  gboolean goes_on = TRUE;
  for (gsize first = 0; goes_on && first < job->n_records; first += SURVEY_ROWS) {
    goes_on = job->add (job->source, first, MIN (first + SURVEY_ROWS, job->n_records), rows, NULL);
    OdmParsed parsed = odm_rows_take (rows);
    g_clear_pointer (&parsed.block, g_bytes_unref);
    goes_on = goes_on && !odm_habits_answer (&parsed.habits, first + SURVEY_ROWS, asking);
  }
  return rows->records.habits;
}

OdmImporter *
odm_importer_new (OdmSchema *schema, const char *name, const OdmReadOptions *options)
{
  OdmImporter *importer = g_new (OdmImporter, 1);
  schema->leaves_gaps = TRUE;
  *importer = (OdmImporter){ .schema = schema,
                             .diagnostics = odm_diagnostics_start (options),
                             .unifier = { .schema = schema },
                             .name = g_strdup (name),
                             .threads = options->threads,
                             .survey = { survey_part, .is_repeatable = TRUE },
                             .idle_rows = g_async_queue_new_full ((GDestroyNotify) odm_rows_free) };
  return importer;
}

void
odm_importer_free (OdmImporter *importer)
{
  g_async_queue_unref (importer->idle_rows);
  odm_unifier_clear (&importer->unifier);
  odm_schema_free (importer->schema);
  odm_survey_clear (&importer->survey);
  g_free (importer->name);
  g_free (importer);
}

/* A failure stays with its slice, so that the first in the table is the one reported. */
static gboolean
read_slice (gsize number, gpointer data, GError **error)
{
  const Job *job = data;
  Slice *slice = &job->slices[number];
  if (!odm_check_memory (0, error))
    return FALSE;
  OdmRows *rows = g_async_queue_try_pop (job->importer->idle_rows);
  if (!rows) {
    rows = odm_rows_new (job->importer->schema);
    rows->records.input_name = g_strdup (job->importer->name);
    rows->records.survey = &job->importer->survey;
  }
  gsize first = number * SLICE_ROWS;
  job->add (job->source, first, MIN (first + SLICE_ROWS, job->n_records), rows, &slice->error);
  slice->parsed = odm_rows_take (rows);
  g_async_queue_push (job->importer->idle_rows, rows);
  return TRUE;
}

static gboolean
accept_slice (OdmImporter *importer, Slice *slice, GError **error)
{
  if (!odm_unifier_apply (&importer->unifier, &slice->parsed, error)
      || !odm_diagnostics_add (&importer->diagnostics, importer->name, &slice->parsed, error))
    return FALSE;
  if (!slice->error)
    return TRUE;
  g_propagate_error (error, g_steal_pointer (&slice->error));
  odm_diagnostics_place_error (&importer->diagnostics, importer->name, ODM_NO_BYTE, error);
  return FALSE;
}

/* The part is then left unread, and its error says which record it is about. */
static gboolean
check_date_order (const Job *job, gsize n_slices, GError **error)
{
  for (gsize i = 0; i < n_slices; i++) {
    const Slice *slice = &job->slices[i];
    if (!slice->error)
      continue;
    if (!g_error_matches (slice->error, ODM_JOB_ERROR, ODM_JOB_ERROR_DATE_ORDER))
      break;
    guint64 record =
        job->importer->diagnostics.input.n_records + i * SLICE_ROWS + slice->parsed.n_records;
    return odm_fail (error, ODM_JOB_ERROR_DATE_ORDER, "%s: record %s: %s", job->importer->name,
                     ODM_COUNT (record), slice->error->message);
  }
  return TRUE;
}

static GPtrArray *
run_job (Job job, gboolean may_share, GError **error)
{
  OdmSurvey *survey = &job.importer->survey;
  survey->source = &job;
  if (!survey->habits.date_order)
    survey->answered &= ~(guint) ODM_ASK_DATE_ORDER;
  if (job.importer->looks_ahead) {
    job.importer->looks_ahead =
        !odm_survey_ask (survey, job.importer->schema, ODM_ASK_DATE_ORDER).date_order;
    return g_ptr_array_new ();
  }
  gsize n_slices = (job.n_records + SLICE_ROWS - 1) / SLICE_ROWS;
  g_autofree Slice *slices = job.slices = g_new0 (Slice, n_slices);
  if (n_slices > 1)
    job.importer->threads = odm_thread_count (job.importer->threads);
  gboolean accepted = odm_run_tasks (may_share && n_slices > 1 ? job.importer->threads : 1,
                                     n_slices, read_slice, &job, NULL, error)
                      && check_date_order (&job, n_slices, error);
  g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (Slice *slice = slices; slice < slices + n_slices; slice++) {
    accepted = accepted && accept_slice (job.importer, slice, error);
    if (slice->parsed.block)
      g_ptr_array_add (blocks, slice->parsed.block);
    g_clear_error (&slice->error);
  }
  return accepted ? g_steal_pointer (&blocks) : NULL;
}

GPtrArray *
odm_importer_read (OdmImporter *importer, OdmImportFunc add, gconstpointer source, gsize n_records,
                   GError **error)
{
  return run_job ((Job){ importer, add, source, n_records, NULL }, FALSE, error);
}

GPtrArray *
odm_importer_read_arrow (OdmImporter *importer, const OdmArrowSchema *types,
                         const OdmArrowArray *array, GError **error)
{
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, types, array);
  OdmArrowTable table;
  g_autoptr (OdmGeoColumns) shapes = odm_geo_columns_new (types, importer->schema, error);
  if (shapes)
    odm_geo_columns_apply (shapes, &view, (gsize) array->length);
  if (!shapes || !odm_arrow_table_init (&table, &view, importer->schema, error)) {
    g_prefix_error (error, "%s: ", importer->name);
    return NULL;
  }
  return run_job ((Job){ importer, odm_arrow_table_read, &table, (gsize) array->length, NULL },
                  TRUE, error);
}

gboolean
odm_importer_look_ahead (OdmImporter *importer, gboolean looks_ahead)
{
  importer->looks_ahead = looks_ahead;
  return importer->survey.habits.date_order != ODM_DATE_ORDER_AUTO;
}

gboolean
odm_importer_end (OdmImporter *importer, guint64 *n_records, GError **error)
{
  if ((*n_records = importer->diagnostics.input.n_records) == 0)
    return TRUE;
  if (odm_diagnostics_check_keys (&importer->diagnostics, error))
    return odm_diagnostics_end_input (&importer->diagnostics, importer->name, TRUE, error);
  g_prefix_error (error, "%s: ", importer->name);
  return FALSE;
}
