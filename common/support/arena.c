#include "support/arena.h"

#include "support/memory.h"
#include "support/threads.h"

#define FIRST_SLAB_SIZE ((gsize) 64 << 10)
#define LARGEST_SLAB_SIZE ((gsize) 64 << 20)

GBytes *
odm_arena_take (OdmArena *arena, gsize size, GError **error)
{
  ODM_LOCK (&arena->lock);
  gsize slab_size = arena->slab ? g_bytes_get_size (arena->slab) : 0;
  if (!arena->slab || arena->used + size > slab_size) {
    slab_size = odm_round_up (MAX (size, CLAMP (4 * slab_size, FIRST_SLAB_SIZE, LARGEST_SLAB_SIZE)),
                              ODM_ALIGNMENT);
    gpointer memory = odm_try_alloc (slab_size, error);
    if (!memory)
      return NULL;
    g_clear_pointer (&arena->slab, g_bytes_unref);
    arena->slab = g_bytes_new_with_free_func (memory, slab_size, odm_free, memory);
    arena->used = 0;
  }
  GBytes *piece = g_bytes_new_from_bytes (arena->slab, arena->used, size);
  arena->used += odm_round_up (size, ODM_ALIGNMENT);
  return piece;
}

void
odm_arena_clear (OdmArena *arena)
{
  g_clear_pointer (&arena->slab, g_bytes_unref);
  g_mutex_clear (&arena->lock);
}
