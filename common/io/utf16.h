/* UTF-16 with a byte order mark -> UTF-8, however its bytes are cut. */
#pragma once

#include "support/bytes.h"

#define ODM_UTF16_MARK_SIZE 2

gboolean odm_is_utf16 (const guint8 *bytes, gsize size);

/* For an input that starts with these bytes. */
GIConv odm_utf16_open (const guint8 *bytes, GError **error);

/* The room that odm_utf16_convert may need. */
static inline gsize
odm_utf16_most_converted (const OdmBytes *wide)
{
  return wide->size / 2 * 3;
}

/* Takes the whole characters off `wide`, up to any that is invalid, and says how many bytes they
 * made. */
gboolean odm_utf16_convert (GIConv converter, OdmBytes *wide, gboolean is_last, guint8 *out,
                            gsize *size, GError **error);
