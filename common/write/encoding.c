#include "write/encoding.h"

#include "support/error.h"

static const OdmEncoder *const encoders[] = {
  [ODM_OUTPUT_FORMAT_MSGPACK] = &odm_encoder_msgpack,
  [ODM_OUTPUT_FORMAT_CSV] = &odm_encoder_csv,
  [ODM_OUTPUT_FORMAT_JSONL] = &odm_encoder_jsonl,
};

/* MessagePack under a name that has no encoder here would only mislead. */
static const struct {
  const char *suffix;
  const OdmEncoder *encoder;
} extensions[] = {
  { ".csv", &odm_encoder_csv },
  { ".jsonl", &odm_encoder_jsonl },
  { ".ndjson", &odm_encoder_jsonl },
  { ".json", NULL },
  { ".tsv", NULL },
  { ".parquet", NULL },
  { ".xlsx", NULL },
  { ".gz", NULL },
  { ".zst", NULL },
};

static const OdmEncoder *
choose_encoder (const OdmSettings *settings, GError **error)
{
  if (settings->format != ODM_OUTPUT_FORMAT_AUTO)
    return encoders[settings->format];
  g_autofree char *name = g_ascii_strdown (settings->location ? settings->location : "", -1);
  for (gsize i = 0; i < G_N_ELEMENTS (extensions); i++) {
    if (!g_str_has_suffix (name, extensions[i].suffix))
      continue;
    if (!extensions[i].encoder)
      odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                "a %s file cannot be written; end the location in .msgpack, .csv or .jsonl, or set "
                "format",
                extensions[i].suffix);
    return extensions[i].encoder;
  }
  return &odm_encoder_msgpack;
}

OdmEncoding *
odm_encoding_new (const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmEncoding) encoding = g_new0 (OdmEncoding, 1);
  encoding->table.has_keys = settings->layout != ODM_LAYOUT_ROWS;
  if (!(encoding->encoder = choose_encoder (settings, error))
      || !odm_selection_init (&encoding->selection, settings->columns, error))
    return NULL;
  return g_steal_pointer (&encoding);
}

void
odm_encoding_free (OdmEncoding *encoding)
{
  odm_selection_clear (&encoding->selection);
  g_free (encoding);
}

gboolean
odm_encoding_start_batch (OdmEncoding *encoding, const OdmBatch *batch, OdmBytes *bytes,
                          GError **error)
{
  OdmTable *table = &encoding->table;
  if (!odm_selection_find (&encoding->selection, batch, error))
    return FALSE;
  table->columns = encoding->selection.columns;
  table->n_columns = encoding->selection.n_columns;
  if (!encoding->has_begun && encoding->encoder->add_header)
    encoding->encoder->add_header (bytes, table);
  encoding->has_begun = TRUE;
  return TRUE;
}

void
odm_encoding_add_rows (const OdmEncoding *encoding, gsize first, gsize count, OdmBytes *bytes)
{
  encoding->encoder->add_rows (bytes, &encoding->table, first, count);
}
