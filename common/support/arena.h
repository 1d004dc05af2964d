/* Memory for many pieces that are held for long. They share slabs of huge pages, which cost far
 * less to get and to free than the pieces' own pages would. Any thread may take some. */
#pragma once

#include <glib.h>

/* Starts as zeros. */
typedef struct {
  GMutex lock;
  GBytes *slab;
  gsize used;
} OdmArena;

/* Aligned, writable and not zeroed. A slab is freed with its last piece. */
GBytes *odm_arena_take (OdmArena *arena, gsize size, GError **error);

void odm_arena_clear (OdmArena *arena);
