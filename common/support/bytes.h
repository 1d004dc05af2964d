/* A growing run of bytes. Unlike GByteArray it passes 4 GiB and appends without a call. */
#pragma once

#include <glib.h>
#include <string.h>

typedef struct {
  guint8 *data;
  gsize size, capacity;
} OdmBytes;

/* Makes room after the last byte and returns it. The size stays as it is. */
static inline gpointer
odm_bytes_reserve (OdmBytes *bytes, gsize room)
{
  if (G_UNLIKELY (!bytes->data || bytes->capacity - bytes->size < room)) {
    bytes->capacity = MAX (bytes->size + room + 64, 2 * bytes->capacity);
    g_assert (bytes->capacity > 0); /* for the analyser */
    bytes->data = (guint8 *) g_realloc (bytes->data, bytes->capacity);
  }
  return bytes->data + bytes->size;
}

/* Adds bytes for the caller to fill. */
static inline gpointer
odm_bytes_extend (OdmBytes *bytes, gsize size)
{
  gpointer added = odm_bytes_reserve (bytes, size);
  bytes->size += size;
  return added;
}

static inline void
odm_bytes_append (OdmBytes *bytes, gconstpointer data, gsize size)
{
  if (size > 0)
    memcpy (odm_bytes_extend (bytes, size), data, size);
}

static inline void
odm_bytes_clear (OdmBytes *bytes)
{
  g_free (bytes->data);
  memset (bytes, 0, sizeof *bytes);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmBytes, odm_bytes_clear)
