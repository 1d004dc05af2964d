/* JSON Lines output: an object, or an array, a line. */
#include "write/encoder.h"
#include "write/text.h"

static void
add_rows (OdmBytes *bytes, const OdmTable *table, gsize first, gsize count)
{
  for (gsize row = first; row < first + count; row++) {
    odm_print_char (bytes, table->has_keys ? '{' : '[');
    for (gsize i = 0; i < table->n_columns; i++) {
      if (i > 0)
        odm_print_char (bytes, ',');
      if (table->has_keys)
        odm_print_json_name (bytes, table->columns[i]->name);
      odm_print_json (bytes, table->columns[i], row);
    }
    odm_print_word (bytes, table->has_keys ? "}\n" : "]\n");
  }
}

const OdmEncoder odm_encoder_jsonl = { .media_type = "application/x-ndjson", .add_rows = add_rows };
