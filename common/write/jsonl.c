/* JSON Lines output: an object, or an array, a line. */
#include "batch/text.h"
#include "write/encoder.h"

static void
add_rows (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count)
{
  /* What stands before each value is the same in every row, so it is printed once. */
  g_auto (OdmBytes) leads = { 0 };
  g_autofree gsize *lead_starts = g_new0 (gsize, table->n_columns + 1);
  for (gsize i = 0; i < table->n_columns; i++) {
    odm_print_word (&leads, i > 0 ? "," : table->has_keys ? "{" : "[");
    if (table->has_keys)
      odm_print_json_name (&leads, table->columns[i]->name);
    lead_starts[i + 1] = leads.size;
  }
  for (gsize row = first; row < first + count; row++) {
    for (gsize i = 0; i < table->n_columns; i++) {
      odm_bytes_append (bytes, leads.data + lead_starts[i], lead_starts[i + 1] - lead_starts[i]);
      odm_print_json (bytes, table->columns[i], row);
    }
    odm_print_word (bytes, table->has_keys ? "}\n" : "]\n");
  }
}

const OdmEncoder odm_encoder_jsonl = { .media_type = "application/x-ndjson", .add_rows = add_rows };
