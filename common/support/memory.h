/* Aligned memory for blocks and indexes.
 *
 * Page faults cost more than filling a batch does, so large allocations ask for huge pages, and a
 * few freed ones are kept for the next batch. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define ODM_ALIGNMENT 64

static inline gsize
odm_round_up (gsize size, gsize unit)
{
  return (size + unit - 1) / unit * unit;
}

/* Without the asm, GCC takes a function that only prefetches for one that does nothing. */
static inline void
odm_prefetch (gconstpointer memory)
{
  __builtin_prefetch (memory);
  __asm__ volatile("");
}

static inline void
odm_prefetch_bytes (gconstpointer memory, gsize size)
{
  const guint8 *start = (const guint8 *) memory;
  for (gsize at = 0; at < size; at += ODM_ALIGNMENT)
    odm_prefetch (start + at);
  if (size > 0)
    odm_prefetch (start + size - 1);
}

/* Not zeroed. Aborts without memory, as g_malloc does: for what the size of a batch bounds. */
gpointer odm_alloc (gsize size);

/* Under a limit on the process's memory, fails unless so many bytes could be had, with room to
 * spare for the small allocations that abort. Call it before a batch, or a step of growth. */
gboolean odm_check_memory (gsize size, GError **error);

/* For what grows with the input. It leaves that room too. */
gpointer odm_try_alloc (gsize size, GError **error);

/* Frees `old`, which may be NULL, and allocates. The contents are not kept, but if it has enough
 * pages for a size of 2 MiB or more, they are used again. */
gpointer odm_try_recycle (gpointer old, gsize size, GError **error);

void odm_free (gpointer memory);

G_END_DECLS
