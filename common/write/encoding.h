/* Batches -> bytes, wherever those go: the format, the layout and the columns of one output. */
#pragma once

#include "write/encoder.h"

typedef enum {
  ODM_LAYOUT_RECORDS, /* one array of maps */
  ODM_LAYOUT_ROWS,    /* one array of arrays */
  ODM_LAYOUT_STREAM,  /* maps one after another */
} OdmLayout;

typedef enum {
  ODM_OUTPUT_FORMAT_AUTO, /* by the location's extension, or else MessagePack */
  ODM_OUTPUT_FORMAT_MSGPACK,
  ODM_OUTPUT_FORMAT_CSV,
  ODM_OUTPUT_FORMAT_JSONL,
} OdmOutputFormat;

/* As the properties of msgpacksink. */
typedef struct {
  char *location, *columns;
  OdmLayout layout;
  OdmOutputFormat format;
  gboolean atomic;
} OdmWriteSettings;

typedef struct {
  const OdmEncoder *encoder;
  GStrv names;
  OdmTable table;
  gboolean has_begun;
} OdmEncoding;

/* The location may be NULL. */
OdmEncoding *odm_encoding_new (const OdmWriteSettings *settings, GError **error);
void odm_encoding_free (OdmEncoding *encoding);

/* Finds the batch's columns. The first batch settles the default ones, and adds any header. */
gboolean odm_encoding_start_batch (OdmEncoding *encoding, const OdmBatch *batch, OdmBytes *bytes,
                                   GError **error);

/* Adds rows of that batch. */
void odm_encoding_add_rows (const OdmEncoding *encoding, gsize first, gsize count, OdmBytes *bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEncoding, odm_encoding_free)
