/* The batch validator: whatever it accepts must be safe to read in full. */
#include "batch/column-builder.h"
#include "target.h"
#include "write/encoder.h"

/* A column without buffers can claim any length at no cost. */
#define MOST_ROWS 4096

static gboolean
is_small (const OdmColumn *column)
{
  gboolean small = column->length <= MOST_ROWS;
  for (gsize i = 0; i < column->n_children; i++)
    small = small && is_small (&column->children[i]);
  return small;
}

static void
encode (const OdmColumn *column, gsize n_rows)
{
  const OdmEncoder *encoders[] = { &odm_encoder_msgpack, &odm_encoder_csv, &odm_encoder_jsonl };
  for (gsize i = 0; i < G_N_ELEMENTS (encoders); i++) {
    g_auto (OdmBytes) bytes = { 0 };
    encoders[i]->add_rows (
        &bytes, &(OdmTable){ .columns = &column, .n_columns = 1, .has_keys = TRUE }, 0, n_rows);
    if (encoders[i] == &odm_encoder_jsonl && bytes.size > 0)
      g_assert_true (g_utf8_validate_len ((const char *) bytes.data, bytes.size, NULL));
  }
}

int
LLVMFuzzerTestOneInput (const guint8 *data, gsize size)
{
  g_autoptr (OdmBatch) batch = odm_batch_new (&(OdmSpan){ data, size }, 1, NULL);
  if (!batch)
    return 0;
  g_autoptr (OdmColumnBuilder) copy = odm_column_builder_new_like (batch);
  for (guint i = 0; i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    if (!is_small (column))
      continue;
    encode (column, odm_batch_get_n_rows (batch));
    odm_column_builder_add_rows (odm_column_builder_get_child (copy, i), column, 0,
                                 odm_batch_get_n_rows (batch));
  }
  return 0;
}
