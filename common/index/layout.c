#include "index/layout.h"

#include "support/memory.h"

#define ARRAY(pointer, count) ((OdmArray){ (gpointer *) &(pointer), (count) * sizeof *(pointer) })

OdmArray
odm_index_get_array (const OdmIndex *index, OdmArrayName name)
{
  const OdmLists *heads = &index->heads, *tails = &index->tails;
  const OdmArray arrays[ODM_N_ARRAYS] = {
    [ODM_ARRAY_TRIPS] = ARRAY (index->trips, index->n_trips),
    [ODM_ARRAY_SUMMARIES] = ARRAY (index->summaries, odm_index_count_summaries (index)),
    [ODM_ARRAY_HEAD_KEYS] = ARRAY (heads->keys, heads->n_keys),
    [ODM_ARRAY_HEAD_STARTS] = ARRAY (heads->starts, heads->n_keys + 1),
    [ODM_ARRAY_HEAD_BUCKETS] = ARRAY (heads->buckets, odm_lists_count_buckets (heads)),
    [ODM_ARRAY_HEAD_VALUES] = ARRAY (heads->values, heads->n_values),
    [ODM_ARRAY_TAIL_KEYS] = ARRAY (tails->keys, tails->n_keys),
    [ODM_ARRAY_TAIL_STARTS] = ARRAY (tails->starts, tails->n_keys + 1),
    [ODM_ARRAY_TAIL_BUCKETS] = ARRAY (tails->buckets, odm_lists_count_buckets (tails)),
    [ODM_ARRAY_TAIL_VALUES] = ARRAY (tails->values, tails->n_values),
    [ODM_ARRAY_HEAD_WINDOWS] = ARRAY (heads->windows, index->n_trips * index->window),
    [ODM_ARRAY_TAIL_WINDOWS] = ARRAY (tails->windows, index->n_trips * index->window),
  };
  return arrays[name];
}

gsize
odm_index_count_bytes (const OdmIndex *index)
{
  gsize n_bytes = 0;
  for (OdmArrayName name = 0; name < ODM_N_ARRAYS; name++) {
    OdmArray array = odm_index_get_array (index, name);
    n_bytes += *array.data ? array.size : 0;
  }
  return n_bytes;
}

OdmIndex *
odm_index_new (guint window, gsize n_trips)
{
  OdmIndex *index = g_atomic_rc_box_new0 (OdmIndex);
  index->window = window;
  index->n_trips = n_trips;
  return index;
}

static void
free_arrays (gpointer index)
{
  for (OdmArrayName name = 0; name < ODM_N_ARRAYS; name++)
    odm_free (*odm_index_get_array (index, name).data);
}

void
odm_index_unref (OdmIndex *index)
{
  g_atomic_rc_box_release_full (index, free_arrays);
}
