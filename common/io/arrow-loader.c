#include "io/arrow-loader.h"

#include <dlfcn.h>
#include <string.h>

#include "support/memory.h"
#include "support/threads.h"

/* The run path of whatever links the core leads to it. */
#define MODULE "libodmatch-arrow.so"

/* Of addresses, for Arrow's code and for its allocators, which crash if they cannot start. */
#define BYTES_TO_LOAD ((gsize) 192 << 20)

/* The lock protects the library, which is never unloaded. */
static GMutex lock;
static const OdmArrowLibrary *loaded;

static bool
has_room (size_t size)
{
  return odm_check_memory (size, NULL);
}

const OdmArrowLibrary *
odm_arrow_library_get (GError **error)
{
  ODM_LOCK (&lock);
  if (!odm_check_memory (loaded ? 0 : BYTES_TO_LOAD, error))
    return NULL;
  void *module = loaded ? NULL : dlopen (MODULE, RTLD_NOW | RTLD_LOCAL);
  if (module)
    loaded = dlsym (module, G_STRINGIFY (ODM_ARROW_LIBRARY));
  if (module && loaded)
    loaded->set_room_check (has_room);
  if (!loaded)
    odm_fail (error, ODM_JOB_ERROR_FORMAT,
              "Parquet and Arrow need a module that cannot be loaded (%s); run ./bootstrap, which "
              "gets Apache Arrow from pyarrow's wheel, or install libparquet-dev and build again",
              dlerror ());
  return loaded;
}

void
odm_arrow_library_set (const OdmArrowLibrary *library)
{
  loaded = library;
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
