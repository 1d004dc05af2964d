#include "batch/regrouper.h"

#include "batch/batch.h"
#include "batch/widen.h"

struct OdmRegrouper {
  gsize n_rows;
  OdmColumnBuilder *table;
  GBytes *block;
  OdmBatch *batch; /* over `block` */
  gsize n_taken;
};

OdmRegrouper *
odm_regrouper_new (gsize n_rows)
{
  OdmRegrouper *regrouper = g_new0 (OdmRegrouper, 1);
  regrouper->n_rows = n_rows;
  return regrouper;
}

static void
drop_block (OdmRegrouper *regrouper)
{
  g_clear_pointer (&regrouper->batch, odm_batch_free);
  g_clear_pointer (&regrouper->block, g_bytes_unref);
  regrouper->n_taken = 0;
}

void
odm_regrouper_free (OdmRegrouper *regrouper)
{
  drop_block (regrouper);
  odm_column_builder_free (regrouper->table);
  g_free (regrouper);
}

void
odm_regrouper_push (OdmRegrouper *regrouper, GBytes *block)
{
  g_assert (!regrouper->block);
  regrouper->block = block;
  regrouper->batch = odm_batch_new_from_block (block, NULL);
  if (!regrouper->table)
    regrouper->table = odm_column_builder_new_like (regrouper->batch);
}

static void
take_rows (OdmRegrouper *regrouper)
{
  OdmColumnBuilder *table = regrouper->table;
  gsize n_left = odm_batch_get_n_rows (regrouper->batch) - regrouper->n_taken;
  gsize count = MIN (n_left, regrouper->n_rows - table->length);
  odm_table_append (table, regrouper->batch, regrouper->n_taken, count);
  regrouper->n_taken += count;
  if (count == n_left)
    drop_block (regrouper);
}

GBytes *
odm_regrouper_pop (OdmRegrouper *regrouper, gboolean even_if_short)
{
  if (regrouper->block)
    take_rows (regrouper);
  OdmColumnBuilder *table = regrouper->table;
  if (!table || table->length < (even_if_short ? 1 : regrouper->n_rows))
    return NULL;
  GBytes *block = odm_column_builder_to_block (table, table->length);
  odm_column_builder_reset (table);
  return block;
}

gboolean
odm_regrouper_is_cutting (const OdmRegrouper *regrouper)
{
  return regrouper->block != NULL;
}
