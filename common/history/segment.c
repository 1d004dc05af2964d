#include "history/segment.h"

OdmSegment *
odm_segment_new_memtable (guint64 first, guint window, gsize capacity, GError **error)
{
  OdmMemtable *memtable = odm_memtable_new (window, capacity, error);
  if (!memtable)
    return NULL;
  OdmSegment segment = { .first = first, .end = first + capacity, .memtable = memtable };
  return g_atomic_rc_box_dup (sizeof segment, &segment);
}

OdmSegment *
odm_segment_new (guint64 first, guint64 n_trips, OdmIndex *index, OdmLabels labels,
                 const OdmBuildOptions *options)
{
  OdmSegment segment = { .first = first, .end = first + n_trips, .index = index, .labels = labels };
  if (index)
    segment.tables = odm_pair_tables_new (index, options->host_budget, options->threads);
  return g_atomic_rc_box_dup (sizeof segment, &segment);
}

/* Of the packer it uses only the labels and the count. */
static OdmSegment *
build (guint64 first, const GArray *chunks, const OdmPacker *packer, OdmBuildOptions options,
       OdmCancel *cancel, GError **error)
{
  options.threads = (options.threads + 1) / 2;
  g_autoptr (OdmIndex) index =
      odm_index_build ((const OdmChunk *) chunks->data, chunks->len, &options, cancel, error);
  OdmLabels labels;
  return index && odm_packer_make_labels (packer, &labels, error)
             ? odm_segment_new (first, packer->n_trips, g_steal_pointer (&index), labels, &options)
             : NULL;
}

OdmSegment *
odm_segment_index_memtable (const OdmSegment *segment, OdmBuildOptions options, OdmCancel *cancel,
                            GError **error)
{
  g_autoptr (GArray) chunks = odm_memtable_get_chunks (segment->memtable);
  g_auto (OdmPacker) packer;
  odm_packer_init (&packer, options.window, TRUE);
  for (; packer.n_trips < segment->end - segment->first; packer.n_trips++) {
    OdmPastTrip past = odm_memtable_get (segment->memtable, packer.n_trips);
    odm_labels_table_add (packer.labels, &past.label);
  }
  return build (segment->first, chunks, &packer, options, cancel, error);
}

static gboolean
unpack (const OdmSegment *segment, OdmRange numbers, OdmPacker *packer, OdmCancel *cancel,
        GError **error)
{
  if (segment->index)
    return odm_index_unpack (segment->index, &segment->labels, numbers, odm_packer_add, packer,
                             cancel, error);
  for (gsize number = numbers.begin; number < numbers.end; number++) {
    OdmPastTrip past = odm_memtable_get (segment->memtable, number);
    if (!odm_packer_add (&past, packer, error))
      return FALSE;
  }
  return TRUE;
}

OdmSegment *
odm_segment_merge (const GPtrArray *parts, guint64 first, guint64 end, OdmBuildOptions options,
                   OdmCancel *cancel, GError **error)
{
  g_auto (OdmPacker) packer;
  odm_packer_init (&packer, options.window, TRUE);
  for (guint i = 0; i < parts->len; i++)
    if (!unpack (parts->pdata[i], odm_segment_clip (parts->pdata[i], first, end), &packer, cancel,
                 error))
      return NULL;
  return build (first, packer.chunks, &packer, options, cancel, error);
}

static void
clear (gpointer data)
{
  OdmSegment *segment = data;
  if (segment->gpu)
    odm_gpu_index_free (segment->gpu);
  g_clear_pointer (&segment->memtable, odm_memtable_free);
  g_clear_pointer (&segment->tables, odm_pair_tables_free);
  g_clear_pointer (&segment->index, odm_index_unref);
  odm_labels_clear (&segment->labels);
  g_free (segment->bounds);
}

void
odm_segment_unref (OdmSegment *segment)
{
  g_atomic_rc_box_release_full (segment, clear);
}

gsize
odm_segment_count_bytes (const OdmSegment *segment)
{
  const OdmGpuIndex *gpu = segment->gpu;
  if (segment->memtable)
    return odm_memtable_count_bytes (segment->memtable);
  return (segment->index ? odm_index_count_bytes (segment->index) : 0) + (gpu ? gpu->n_bytes : 0)
         + (segment->labels.block ? g_bytes_get_size (segment->labels.block) : 0);
}

GPtrArray *
odm_segments_new (void)
{
  return g_ptr_array_new_with_free_func ((GDestroyNotify) odm_segment_unref);
}
