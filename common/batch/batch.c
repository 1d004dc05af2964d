#include "batch/batch.h"

#include <string.h>

#include "batch/block-view.h"
#include "support/error.h"
#include "support/memory.h"

struct OdmBatch {
  gsize n_rows;
  GArray *entries;
  GPtrArray *allocations;
  guint8 *joined; /* our copy of spans that could not be borrowed */
  const char *open_rule;
  guint run;
  gsize n_blocks;
};

static OdmBatchEntry *
entry_at (const OdmBatch *batch, gsize index)
{
  return &g_array_index (batch->entries, OdmBatchEntry, index);
}

static gboolean
holds_whole_blocks (const OdmSpan *span)
{
  if ((guintptr) span->data % ODM_ALIGNMENT != 0)
    return FALSE;
  for (gsize at = 0; at < span->size;) {
    const OdmBlockHeader *block = (const OdmBlockHeader *) ((const guint8 *) span->data + at);
    if (span->size - at < sizeof *block || block->size == 0 || block->size % ODM_ALIGNMENT != 0
        || block->size > span->size - at)
      return FALSE;
    at += block->size;
  }
  return TRUE;
}

static OdmSpan
join_spans (OdmBatch *batch, const OdmSpan *spans, gsize n_spans)
{
  gsize size = 0;
  for (gsize i = 0; i < n_spans; i++)
    size += spans[i].size;
  guint8 *end = batch->joined = odm_alloc (size);
  for (gsize i = 0; i < n_spans; i++)
    if (spans[i].size > 0)
      end = mempcpy (end, spans[i].data, spans[i].size);
  return (OdmSpan){ batch->joined, size };
}

/* Otherwise a column that only the earlier run has would pass for one of the later. */
static void
hide_runs_with_prefix (OdmBatch *batch, const char *prefix)
{
  for (guint i = batch->entries->len; i-- > 0;) {
    const OdmBatchEntry *entry = entry_at (batch, i);
    if (entry->run < batch->run && entry->role != ODM_ROLE_PLAIN
        && g_str_has_prefix (entry->column.name, prefix)
        && strcmp (entry->column.name + strlen (prefix), entry->base_name) == 0)
      g_array_remove_index (batch->entries, i);
  }
}

/* The prefix names the run's columns without copying them. */
static void
end_run (OdmBatch *batch, const char *prefix)
{
  hide_runs_with_prefix (batch, prefix);
  for (guint i = 0; i < batch->entries->len && *prefix; i++) {
    OdmBatchEntry *entry = entry_at (batch, i);
    if (entry->run == batch->run && entry->role != ODM_ROLE_PLAIN) {
      char *name = g_strconcat (prefix, entry->base_name, NULL);
      g_ptr_array_add (batch->allocations, name);
      entry->column.name = name;
    }
  }
  batch->run++;
  batch->open_rule = NULL;
}

static gboolean
add_block (OdmBatch *batch, const OdmBlockView *block, GError **error)
{
  g_ptr_array_add (batch->allocations, block->columns);
  if (batch->n_blocks++ > 0 && block->n_rows != batch->n_rows)
    return odm_refuse_batch (error, "its blocks differ in their number of rows");
  batch->n_rows = block->n_rows;
  for (gsize i = 0; i < block->n_columns; i++) {
    OdmBatchEntry entry = { block->columns[i], block->columns[i].name, block->role, batch->run };
    g_array_append_val (batch->entries, entry);
  }
  if (block->role == ODM_ROLE_MATCH)
    batch->open_rule = block->label;
  else if (block->role == ODM_ROLE_REDUCE)
    end_run (batch, block->label);
  return TRUE;
}

static gboolean
add_span (OdmBatch *batch, OdmSpan span, GError **error)
{
  OdmBlockView block;
  for (gsize at = 0; at < span.size; at += block.size)
    if (!odm_block_view_init (&block, (const guint8 *) span.data + at, span.size - at, error)
        || !add_block (batch, &block, error))
      return FALSE;
  return TRUE;
}

static void
drop_hidden_columns (OdmBatch *batch)
{
  g_autoptr (GHashTable) later_names = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = batch->entries->len; i-- > 0;)
    if (!g_hash_table_add (later_names, (gpointer) entry_at (batch, i)->column.name))
      g_array_remove_index (batch->entries, i);
}

OdmBatch *
odm_batch_new (const OdmSpan *spans, gsize n_spans, GError **error)
{
  g_return_val_if_fail (spans || n_spans == 0, NULL);
  g_autoptr (OdmBatch) batch = g_new0 (OdmBatch, 1);
  batch->entries = g_array_sized_new (FALSE, FALSE, sizeof (OdmBatchEntry), 24);
  batch->allocations = g_ptr_array_new_with_free_func (g_free);

  gboolean can_borrow = TRUE;
  for (gsize i = 0; i < n_spans; i++)
    can_borrow &= holds_whole_blocks (&spans[i]);
  for (gsize i = 0; i < (can_borrow ? n_spans : 1); i++)
    if (!add_span (batch, can_borrow ? spans[i] : join_spans (batch, spans, n_spans), error))
      return NULL;
  if (batch->entries->len == 0) {
    odm_refuse_batch (error, "it has no columns");
    return NULL;
  }
  drop_hidden_columns (batch);
  return g_steal_pointer (&batch);
}

OdmBatch *
odm_batch_new_from_block (GBytes *block, GError **error)
{
  OdmSpan span;
  span.data = g_bytes_get_data (block, &span.size);
  return odm_batch_new (&span, 1, error);
}

void
odm_batch_free (OdmBatch *batch)
{
  if (!batch)
    return;
  g_array_unref (batch->entries);
  g_ptr_array_unref (batch->allocations);
  odm_free (batch->joined);
  g_free (batch);
}

gsize
odm_batch_get_n_rows (const OdmBatch *batch)
{
  g_return_val_if_fail (batch, 0);
  return batch->n_rows;
}

gsize
odm_batch_get_n_columns (const OdmBatch *batch)
{
  g_return_val_if_fail (batch, 0);
  return batch->entries->len;
}

const OdmColumn *
odm_batch_get_column (const OdmBatch *batch, gsize index)
{
  g_return_val_if_fail (batch && index < batch->entries->len, NULL);
  return &entry_at (batch, index)->column;
}

const OdmBatchEntry *
odm_batch_get_entry (const OdmBatch *batch, gsize index)
{
  return entry_at (batch, index);
}

static const OdmBatchEntry *
find_entry (const OdmBatch *batch, const char *name)
{
  for (guint i = 0; i < batch->entries->len; i++)
    if (strcmp (entry_at (batch, i)->column.name, name) == 0)
      return entry_at (batch, i);
  return NULL;
}

const OdmColumn *
odm_batch_find_column (const OdmBatch *batch, const char *name)
{
  g_return_val_if_fail (batch && name, NULL);
  const OdmBatchEntry *entry = find_entry (batch, name);
  return entry ? &entry->column : NULL;
}

const char *
odm_batch_get_open_rule (const OdmBatch *batch)
{
  return batch->open_rule;
}

const OdmColumn *
odm_batch_find_open_column (const OdmBatch *batch, const char *name)
{
  const OdmBatchEntry *entry = find_entry (batch, name);
  return entry && entry->role == ODM_ROLE_MATCH && entry->run == batch->run ? &entry->column : NULL;
}

/* NULL if nothing adds such a column. */
static const char *
advise_on_column (const OdmBatch *batch, const char *name)
{
  const struct {
    OdmAdvice advice;
    const char *columns[9];
  } makers[] = {
    { ODM_ADVICE_ADD_SOURCE,
      { "order_id", "origin", "destination", "link_id", "eta", "simple_eta", "dist", "depart" } },
    { ODM_ADVICE_ADD_MATCHER, { "matches", "log_sum", "log_squares_low", "log_squares_high" } },
    { ODM_ADVICE_ADD_MATCH_LIST, { "match_list", "match_departs" } },
    { ODM_ADVICE_ADD_REDUCER, { "estimate", "basis" } },
    { odm_batch_get_open_rule (batch) ? ODM_ADVICE_ADD_REDUCER : ODM_ADVICE_ADD_MATCHER_AND_REDUCER,
      { "eta_z", "trajlen", "spread" } },
    { ODM_ADVICE_ADD_MODEL, { "p10", "p50", "p90", "mean", "metres", "distrusted" } },
  };
  for (gsize i = 0; i < G_N_ELEMENTS (makers); i++)
    if (g_strv_contains (makers[i].columns, name))
      return odm_advice (makers[i].advice);
  return NULL;
}

void
odm_batch_set_missing_error (const OdmBatch *batch, const char *name, GError **error)
{
  g_autoptr (GString) message = g_string_new (NULL);
  g_string_printf (message, "there is no column '%s'; ", name);
  const char *advice = advise_on_column (batch, name);
  if (advice)
    g_string_append_printf (message, "%s, or use one of ", advice);
  else
    g_string_append (message, "the columns are ");
  for (guint i = 0; i < batch->entries->len; i++)
    g_string_append_printf (message, "%s%s", i ? ", " : "", entry_at (batch, i)->column.name);
  g_set_error_literal (error, ODM_ERROR, ODM_ERROR_COLUMN, message->str);
}

gboolean
odm_batch_find_optional (const OdmBatch *batch, const char *name, OdmType type,
                         const OdmColumn **column, GError **error)
{
  const OdmColumn *found = *column = odm_batch_find_column (batch, name);
  if (!found || found->type == type || (type == ODM_TYPE_ID && found->type == ODM_TYPE_INT64))
    return TRUE;
  g_set_error (error, ODM_ERROR, ODM_ERROR_COLUMN,
               "column '%s' has the type %s, not %s; check the element that added it", name,
               odm_type_name (found->type), odm_type_name (type));
  return FALSE;
}

const OdmColumn *
odm_batch_require_column (const OdmBatch *batch, const char *name, OdmType type, GError **error)
{
  g_return_val_if_fail (batch && name && type >= ODM_TYPE_INT64 && type <= ODM_TYPE_STRUCT, NULL);
  const OdmColumn *column;
  if (!odm_batch_find_optional (batch, name, type, &column, error))
    return NULL;
  if (!column)
    odm_batch_set_missing_error (batch, name, error);
  return column;
}

OdmBatch *
odm_batch_new_from_blocks (const GPtrArray *blocks, GError **error)
{
  g_autofree OdmSpan *spans = g_new (OdmSpan, blocks->len);
  for (guint i = 0; i < blocks->len; i++)
    spans[i].data = g_bytes_get_data (blocks->pdata[i], &spans[i].size);
  return odm_batch_new (spans, blocks->len, error);
}

GPtrArray *
odm_blocks_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
}

gsize
odm_blocks_count_bytes (const GPtrArray *blocks)
{
  gsize size = 0;
  for (guint i = 0; i < blocks->len; i++)
    size += g_bytes_get_size (blocks->pdata[i]);
  return size;
}

GPtrArray *
odm_blocks_copy (const GPtrArray *blocks)
{
  GPtrArray *copy = odm_blocks_new ();
  for (guint i = 0; i < blocks->len; i++)
    g_ptr_array_add (copy, g_bytes_ref (blocks->pdata[i]));
  return copy;
}
