#include "model/archive.h"

#include <math.h>

#define LARGEST_FLOAT 1e35F

typedef struct {
  char name[55], type;
  guint64 size; /* in bytes, which are then padded to a multiple of 8 */
} Heading;

gboolean
odm_archive_require (OdmArchive *archive, gboolean holds, const char *name)
{
  if (!holds && !archive->error)
    odm_fail (&archive->error, ODM_JOB_ERROR_FORMAT, "its part '%s' is invalid", name);
  return !archive->error;
}

static gboolean
is_of_type (const guint8 *data, gsize size, char type)
{
  if (type != 'f')
    return type == 't' ? size == 0 || data[size - 1] == 0 : size % 8 == 0;
  gsize n_bounded = 0;
  for (gsize i = 0; i < size / sizeof (float); i++)
    n_bounded += fabsf (((const float *) data)[i]) <= LARGEST_FLOAT;
  return n_bounded * sizeof (float) == size;
}

/* Returns the next tensor's bytes, or NULL. */
static const guint8 *
pass (OdmArchive *archive, const char *name, char type, gconstpointer data, gsize *size)
{
  Heading heading = { .type = type, .size = *size };
  g_strlcpy (heading.name, name, sizeof heading.name);
  if (archive->error)
    return NULL;
  if (archive->written) {
    guint8 *room = odm_bytes_try_extend (archive->written, sizeof heading + odm_round_up (*size, 8),
                                         &archive->error);
    if (room)
      memcpy (room, &heading, sizeof heading);
    if (room && *size > 0 && odm_archive_require (archive, is_of_type (data, *size, type), name))
      memcpy (room + sizeof heading, data, *size);
    return NULL;
  }
  gsize left = (gsize) (archive->end - archive->at);
  if (!odm_archive_require (archive,
                            left >= sizeof heading
                                && memcmp (archive->at, &heading, offsetof (Heading, size)) == 0,
                            name))
    return NULL;
  const guint8 *bytes = archive->at + sizeof heading;
  *size = ((const Heading *) archive->at)->size;
  if (!odm_archive_require (
          archive, *size <= (left - sizeof heading) / 8 * 8 && is_of_type (bytes, *size, type),
          name))
    return NULL;
  archive->at = bytes + odm_round_up (*size, 8);
  return bytes;
}

void
odm_archive_bytes (OdmArchive *archive, const char *name, char type, OdmBytes *bytes)
{
  gsize size = bytes->size;
  const guint8 *read = pass (archive, name, type, bytes->data, &size);
  if (!read)
    return;
  bytes->size = 0;
  if (odm_bytes_try_extend (bytes, size, &archive->error))
    memcpy (bytes->data, read, size);
}

void
odm_archive_fixed (OdmArchive *archive, const char *name, char type, gpointer data, gsize size)
{
  gsize found = size;
  const guint8 *read = pass (archive, name, type, data, &found);
  if (read && odm_archive_require (archive, found == size, name))
    memcpy (data, read, size);
}

void
odm_archive_floats (OdmArchive *archive, const char *name, float **floats, gsize count)
{
  gsize size = count * sizeof **floats;
  const guint8 *read = pass (archive, name, 'f', *floats, &size);
  if (read && odm_archive_require (archive, size == count * sizeof **floats, name)
      && (*floats = odm_try_alloc (size, &archive->error)))
    memcpy (*floats, read, size);
}

guint64
odm_archive_number (OdmArchive *archive, const char *name, guint64 number, guint64 most)
{
  odm_archive_fixed (archive, name, 'u', &number, sizeof number);
  return odm_archive_require (archive, number <= most, name) ? number : 0;
}

GStrv
odm_archive_strings (OdmArchive *archive, const char *name, const char *const *strings)
{
  g_auto (OdmBytes) text = { 0 };
  for (; archive->written && *strings; strings++)
    odm_bytes_append (&text, *strings, strlen (*strings) + 1);
  odm_archive_bytes (archive, name, 't', &text);
  g_autoptr (GStrvBuilder) builder = g_strv_builder_new ();
  gboolean is_well = odm_archive_require (archive, text.size <= G_MAXUINT16, name);
  for (gsize at = 0; is_well && at < text.size; at += strlen ((const char *) text.data + at) + 1)
    g_strv_builder_add (builder, (const char *) text.data + at);
  return g_strv_builder_end (builder);
}

static void
list_keys (OdmArchive *archive, const OdmTable *table, OdmBytes *keys, OdmBytes *uses)
{
  if (archive->error
      || !odm_bytes_try_extend (keys, table->map.count * sizeof (guint64), &archive->error)
      || !odm_bytes_try_extend (uses, table->map.count * sizeof (float), &archive->error))
    return;
  for (gsize i = 0; i < table->map.n_slots; i++) {
    const OdmKeySlot *slot = &table->map.slots[i];
    if (slot->key != 0) {
      ((guint64 *) keys->data)[slot->number] = slot->key;
      ((float *) uses->data)[slot->number] = slot->uses;
    }
  }
}

void
odm_archive_table (OdmArchive *archive, const char *name, OdmTable *table)
{
  g_auto (OdmBytes) keys = { 0 }, uses = { 0 };
  g_autofree char *keys_name = g_strconcat (name, ".keys", NULL),
                  *uses_name = g_strconcat (name, ".uses", NULL),
                  *values_name = g_strconcat (name, ".values", NULL);
  if (archive->written)
    list_keys (archive, table, &keys, &uses);
  odm_archive_bytes (archive, keys_name, 'u', &keys);
  odm_archive_bytes (archive, uses_name, 'f', &uses);
  odm_archive_bytes (archive, values_name, 'f', &table->values);
  gsize count = keys.size / sizeof (guint64);
  if (archive->written
      || !odm_archive_require (archive,
                               count < G_MAXUINT32 && uses.size == count * sizeof (float)
                                   && table->values.size == uses.size * table->width,
                               name)
      || !odm_key_map_reserve (&table->map, count, &archive->error))
    return;
  for (guint32 i = 0; i < count; i++) {
    guint64 key = ((const guint64 *) keys.data)[i];
    odm_key_map_prefetch (&table->map, ((const guint64 *) keys.data)[MIN (i + 16, count - 1)]);
    if (!odm_archive_require (
            archive, key % 2 == 1 && odm_key_map_add (&table->map, key, &archive->error) == i,
            keys_name))
      return;
    odm_key_map_probe (&table->map, key)->uses = ((const float *) uses.data)[i];
  }
}
