/* Memory for many small pieces that are freed together. */
#pragma once

#include <glib.h>

/* It starts as zeros. */
typedef struct {
  GSList *all;
  guint8 *free;
  gsize n_free, slab_size;
} OdmSlabs;

/* Aligned for any number, and not zeroed. As odm_alloc, it aborts without memory, so one who keeps
 * them from batch to batch checks the room before each. */
gpointer odm_slabs_take (OdmSlabs *slabs, gsize size);

/* 0 if so many bytes fit. Else they need up to twice their size, and this much more. */
gsize odm_slabs_bound_growth (const OdmSlabs *slabs, gsize size);

void odm_slabs_clear (OdmSlabs *slabs);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmSlabs, odm_slabs_clear)
