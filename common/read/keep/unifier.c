#include "read/keep/unifier.h"

#include "batch/batch.h"
#include "batch/widen.h"

void
odm_unifier_clear (OdmUnifier *unifier)
{
  g_clear_pointer (&unifier->shape, odm_column_builder_free);
}

static gboolean
has_shape (const OdmBatch *batch, const OdmColumnBuilder *shape)
{
  for (guint i = 0; i < shape->children->len; i++) {
    const OdmColumnBuilder *wanted = odm_column_builder_get_child (shape, i);
    const OdmColumn *column = odm_batch_find_column (batch, wanted->name);
    if (!column || !odm_column_builder_is_like (wanted, column))
      return FALSE;
  }
  return TRUE;
}

static OdmBatch *
open_block (OdmParsed *parsed, GError **error)
{
  OdmBatch *batch = odm_batch_new_from_block (parsed->block, NULL);
  if (!batch) {
    g_clear_pointer (&parsed->block, g_bytes_unref);
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "the kept columns are too many, too deeply nested or too long in name; keep fewer");
  }
  return batch;
}

gboolean
odm_unifier_apply (OdmUnifier *unifier, OdmParsed *parsed, GError **error)
{
  const OdmSchema *schema = unifier->schema;
  if (!parsed->block
      || !(unifier->shape || odm_schema_keeps (schema)
           || parsed->seen.fields & schema->optional & (schema->markers | schema->incidental)))
    return TRUE;
  g_autoptr (OdmBatch) batch = open_block (parsed, error);
  if (!batch)
    return FALSE;
  OdmColumnBuilder *shape = unifier->shape =
      unifier->shape ? unifier->shape : odm_column_builder_new_like (batch);
  odm_table_append (shape, batch, 0, 0);
  if (has_shape (batch, shape))
    return TRUE;
  odm_table_append (shape, batch, 0, odm_batch_get_n_rows (batch));
  g_bytes_unref (parsed->block);
  parsed->block = odm_column_builder_to_block (shape, shape->length);
  odm_column_builder_reset (shape);
  g_autoptr (OdmBatch) wider = open_block (parsed, error);
  return wider != NULL;
}

GBytes *
odm_unifier_new_empty_block (OdmUnifier *unifier)
{
  g_autoptr (OdmRows) rows = odm_rows_new (unifier->schema);
  OdmParsed none = { .block = odm_rows_to_block (rows) };
  return odm_unifier_apply (unifier, &none, NULL) ? none.block : NULL;
}
