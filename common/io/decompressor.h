/* zstd and gzip, in any number of frames or members. */
#pragma once

#include "odmatch.h"

#define ODM_COMPRESSION_MAGIC_SIZE 4

typedef struct OdmDecompressor OdmDecompressor;

gboolean odm_is_compressed (const guint8 *bytes, gsize size);

/* NULL if an input that starts with these bytes is not compressed. */
OdmDecompressor *odm_decompressor_new (const guint8 *bytes, gsize size);
void odm_decompressor_free (OdmDecompressor *decompressor);

/* Takes bytes off `in` and returns how many it wrote, or -1. A full `out` means call again. */
gssize odm_decompress (OdmDecompressor *decompressor, OdmSpan *in, guint8 *out, gsize room,
                       GError **error);

/* Fails if the input stopped inside a frame. */
gboolean odm_decompressor_may_end (const OdmDecompressor *decompressor, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmDecompressor, odm_decompressor_free)
