#include "arrow/import.h"

#include "arrow/plain.h"
#include "read/format.h"
#include "read/tally.h"
#include "support/pool.h"

/* A slice's columns stay in a core's cache until they are copied into its block. */
#define SLICE_ROWS 4096

struct OdmImporter {
  OdmFields *fields;
  OdmHistoryNeeds history;
  OdmTally tally;
  char *name, *path;
  guint threads, reach;
  gboolean takes_ends;
  guint64 first_record;
  GAsyncQueue *idle_rows;
  OdmRows *loose_rows; /* for records that come one by one */
};

typedef struct {
  OdmParsed parsed;
  GError *error;
} Slice;

typedef struct {
  OdmImporter *importer;
  const OdmArrowTable *table;
  gsize n_rows;
  Slice *slices;
} Job;

static OdmRows *
new_rows (const OdmImporter *importer)
{
  OdmRows *rows =
      odm_rows_new (importer->fields, importer->tally.is_history ? &importer->history : NULL);
  odm_rows_set_file (rows, importer->path);
  return rows;
}

OdmImporter *
odm_importer_new (const OdmImportOptions *options, GError **error)
{
  const OdmReadOptions *reading = &options->reading;
  OdmFields *fields = odm_fields_new (reading->fields, error);
  if (!fields)
    return NULL;
  OdmImporter *importer = g_new0 (OdmImporter, 1);
  *importer = (OdmImporter){ .fields = fields,
                             .tally = { .listener = reading->listener,
                                        .is_strict = reading->strict,
                                        .is_history = reading->history != NULL,
                                        .n_records = reading->first_record },
                             .name = g_strdup (options->name),
                             .path = g_strdup (options->path),
                             .threads = reading->threads,
                             .reach = reading->history ? reading->history->window : options->reach,
                             .takes_ends = options->takes_ends,
                             .first_record = reading->first_record,
                             .idle_rows = g_async_queue_new_full ((GDestroyNotify) odm_rows_free) };
  if (reading->history)
    importer->history = *reading->history;
  return importer;
}

void
odm_importer_free (OdmImporter *importer)
{
  g_clear_pointer (&importer->loose_rows, odm_rows_free);
  g_async_queue_unref (importer->idle_rows);
  odm_fields_free (importer->fields);
  g_free (importer->name);
  g_free (importer->path);
  g_free (importer);
}

/* Takes what the slice holds. */
static gboolean
accept_slice (OdmImporter *importer, Slice *slice, GPtrArray *blocks, GError **error)
{
  if (importer->tally.is_history)
    slice->parsed.n_rows -= slice->parsed.bad_records.count;
  if (!odm_tally_add (&importer->tally, importer->name, &slice->parsed, error))
    return FALSE;
  if (slice->error) {
    g_propagate_error (error, g_steal_pointer (&slice->error));
    odm_tally_place_error (&importer->tally, importer->name, ODM_NO_BYTE, error);
    return FALSE;
  }
  if (slice->parsed.block)
    g_ptr_array_add (blocks, g_steal_pointer (&slice->parsed.block));
  return TRUE;
}

static GPtrArray *
accept_slices (OdmImporter *importer, Slice *slices, gsize n_slices, GError **error)
{
  g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  gboolean accepted = TRUE;
  for (Slice *slice = slices; slice < slices + n_slices; slice++) {
    accepted = accepted && accept_slice (importer, slice, blocks, error);
    g_clear_pointer (&slice->parsed.block, g_bytes_unref);
    g_clear_error (&slice->error);
  }
  return accepted ? g_steal_pointer (&blocks) : NULL;
}

static void
read_rows (const Job *job, gsize first, gsize end, OdmRows *rows, GError **error)
{
  for (gsize reach = job->importer->reach, count; first < end; first += count) {
    count = MIN (ODM_MOST_PLAIN_ROWS, end - first);
    if (!odm_arrow_copy_plain_rows (job->table, first, count, reach, rows)
        && !odm_arrow_table_read (job->table, first, count, reach, rows, error))
      return;
  }
}

/* A failure stays with its slice, so that the first in the table is the one reported. */
static gboolean
read_slice (gsize number, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Job *job = data;
  OdmRows *rows = g_async_queue_try_pop (job->importer->idle_rows);
  if (!rows)
    rows = new_rows (job->importer);
  gsize first = number * SLICE_ROWS;
  read_rows (job, first, MIN (first + SLICE_ROWS, job->n_rows), rows, &job->slices[number].error);
  job->slices[number].parsed = odm_rows_take (rows);
  g_async_queue_push (job->importer->idle_rows, rows);
  return TRUE;
}

GPtrArray *
odm_importer_read (OdmImporter *importer, const OdmArrowSchema *schema, const OdmArrowArray *array,
                   GError **error)
{
  g_auto (OdmArrowTable) table;
  if (!odm_arrow_table_init (&table, schema, array, importer->fields, importer->takes_ends,
                             error)) {
    g_prefix_error (error, "%s: ", importer->name);
    return NULL;
  }
  gsize n_slices = ((gsize) array->length + SLICE_ROWS - 1) / SLICE_ROWS;
  g_autofree Slice *slices = g_new0 (Slice, n_slices);
  Job job = { importer, &table, (gsize) array->length, slices };
  if (n_slices > 1)
    importer->threads = odm_thread_count (importer->threads);
  odm_run_tasks (importer->threads, n_slices, read_slice, &job, NULL, NULL);
  return accept_slices (importer, slices, n_slices, error);
}

OdmRecord *
odm_importer_get_record (OdmImporter *importer)
{
  if (!importer->loose_rows)
    importer->loose_rows = new_rows (importer);
  return &importer->loose_rows->record;
}

gboolean
odm_importer_add_record (OdmImporter *importer, gsize n_links, GError **error)
{
  Slice slice = { 0 };
  if (n_links > ODM_MOST_LINKS ? odm_fail_too_many_links (&slice.error)
                               : odm_arrow_add_row (importer->loose_rows, &slice.error))
    return TRUE;
  slice.parsed = odm_rows_take (importer->loose_rows);
  accept_slices (importer, &slice, 1, error);
  return FALSE;
}

GPtrArray *
odm_importer_take (OdmImporter *importer, GError **error)
{
  Slice slice = { 0 };
  if (importer->loose_rows)
    slice.parsed = odm_rows_take (importer->loose_rows);
  return accept_slices (importer, &slice, 1, error);
}

gboolean
odm_importer_end (OdmImporter *importer, GError **error)
{
  /* Unlike an empty file, an empty table is nothing to wonder at. */
  if (importer->tally.input.n_records == 0)
    return TRUE;
  if (odm_tally_check_fields (&importer->tally, importer->fields, error))
    return odm_tally_end_input (&importer->tally, importer->name, error);
  g_prefix_error (error, "%s: ", importer->name);
  return FALSE;
}

guint64
odm_importer_count_records (const OdmImporter *importer)
{
  return importer->tally.n_records - importer->first_record;
}
