#include "model/slabs.h"

#include "support/memory.h"

#define FIRST_SLAB_SIZE ((gsize) 4 << 10)
#define LARGEST_SLAB_SIZE ((gsize) 32 << 20)

static gsize
size_next_slab (const OdmSlabs *slabs)
{
  return CLAMP (2 * slabs->slab_size, FIRST_SLAB_SIZE, LARGEST_SLAB_SIZE);
}

gpointer
odm_slabs_take (OdmSlabs *slabs, gsize size)
{
  size = odm_round_up (size, sizeof (double));
  if (!slabs->free || size > slabs->n_free) {
    slabs->slab_size = size_next_slab (slabs);
    slabs->n_free = MAX (size, slabs->slab_size);
    slabs->free = odm_alloc (slabs->n_free);
    slabs->all = g_slist_prepend (slabs->all, slabs->free);
  }
  slabs->n_free -= size;
  return (slabs->free += size) - size;
}

gsize
odm_slabs_bound_growth (const OdmSlabs *slabs, gsize size)
{
  return size <= slabs->n_free ? 0 : size_next_slab (slabs);
}

void
odm_slabs_clear (OdmSlabs *slabs)
{
  g_slist_free_full (slabs->all, odm_free);
  *slabs = (OdmSlabs){ 0 };
}
