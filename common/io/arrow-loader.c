#include "io/arrow-loader.h"

#include <string.h>

#include "io/module.h"
#include "support/memory.h"

static bool
has_room (size_t size)
{
  return odm_check_memory (size, NULL);
}

static void
start (gconstpointer library)
{
  ((const OdmArrowLibrary *) library)->set_room_check (has_room);
}

static OdmModule module = {
  .file = "libodmatch-arrow.so",
  .symbol = G_STRINGIFY (ODM_ARROW_LIBRARY),
  .bytes_to_load = (gsize) 192 << 20,
  .start = start,
  .users = "Parquet and Arrow",
  .way_out = "run ./bootstrap, which gets Apache Arrow from pyarrow's wheel, or install "
             "libparquet-dev and build again",
};

const OdmArrowLibrary *
odm_arrow_library_get (GError **error)
{
  return odm_module_get (&module, error);
}

void
odm_arrow_library_set (const OdmArrowLibrary *library)
{
  module.library = library;
}

static const struct {
  const char *magic, *name;
} kinds[] = {
  [ODM_TABLE_PARQUET] = { "PAR1", "Parquet" },
  [ODM_TABLE_ARROW_FILE] = { "ARROW1", "Arrow file" },
};

OdmTableKind
odm_table_kind_detect (const guint8 *bytes, gsize size)
{
  for (OdmTableKind kind = ODM_TABLE_PARQUET; kind < G_N_ELEMENTS (kinds); kind++)
    if (size >= strlen (kinds[kind].magic)
        && memcmp (bytes, kinds[kind].magic, strlen (kinds[kind].magic)) == 0)
      return kind;
  return ODM_TABLE_NONE;
}

const char *
odm_table_kind_name (OdmTableKind kind)
{
  return kinds[kind].name;
}

gboolean
odm_fail_to_unpack (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_TOO_LARGE,
                   "it unpacks past the limit for tables; if it is not damaged, write it with "
                   "smaller row groups or record batches, or without dictionaries and compression");
}

gboolean
odm_fail_to_decode (const OdmArrowFault *fault, GError **error)
{
  g_autofree char *cause = g_strchomp (g_utf8_make_valid (fault->text, -1));
  if (fault->is_past_limit)
    return odm_fail_to_unpack (error);
  if (fault->is_out_of_memory)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "out of memory while decoding: %s", cause);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "cannot be read: %s; if it is truncated or damaged, write it again", cause);
}
