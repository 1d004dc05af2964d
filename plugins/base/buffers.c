#include "base/buffers.h"

#include "batch/batch.h"
#include "support/threads.h"

static gboolean
map_memory (GstBuffer *buffer, guint index, GstMapInfo *map, GError **error)
{
  if (index < GST_ODM_MOST_MEMORIES
      && gst_memory_map (gst_buffer_peek_memory (buffer, index), map, GST_MAP_READ))
    return TRUE;
  g_set_error (error, ODM_ERROR, ODM_ERROR_INVALID_BATCH,
               "a buffer's memory cannot be read; check the element that made it");
  return FALSE;
}

gboolean
gst_odm_mapping_open (GstOdmMapping *mapping, GstBuffer *buffer, GError **error)
{
  OdmSpan spans[GST_ODM_MOST_MEMORIES];
  mapping->batch = NULL;
  for (mapping->n_maps = 0; mapping->n_maps < gst_buffer_n_memory (buffer); mapping->n_maps++) {
    guint i = mapping->n_maps;
    if (!map_memory (buffer, i, &mapping->maps[i], error))
      return FALSE;
    spans[i] = (OdmSpan){ mapping->maps[i].data, mapping->maps[i].size };
  }
  return (mapping->batch = odm_batch_new (spans, mapping->n_maps, error)) != NULL;
}

void
gst_odm_mapping_close (GstOdmMapping *mapping)
{
  g_clear_pointer (&mapping->batch, odm_batch_free);
  for (; mapping->n_maps > 0; mapping->n_maps--) {
    GstMapInfo *map = &mapping->maps[mapping->n_maps - 1];
    gst_memory_unmap (map->memory, map);
  }
}

static void
release_memory (gpointer data)
{
  g_autofree GstMapInfo *map = data;
  gst_memory_unmap (map->memory, map);
  gst_memory_unref (map->memory);
}

GPtrArray *
gst_odm_buffer_get_blocks (GstBuffer *buffer, GError **error)
{
  g_autoptr (GPtrArray) blocks = odm_blocks_new ();
  for (guint i = 0; i < gst_buffer_n_memory (buffer); i++) {
    GstMapInfo map;
    if (!map_memory (buffer, i, &map, error))
      return NULL;
    gst_memory_ref (map.memory);
    g_ptr_array_add (blocks, g_bytes_new_with_free_func (map.data, map.size, release_memory,
                                                         g_memdup2 (&map, sizeof map)));
  }
  return g_steal_pointer (&blocks);
}

void
gst_odm_buffer_add_block (GstBuffer *buffer, GBytes *block)
{
  gsize size;
  gpointer data = (gpointer) g_bytes_get_data (block, &size);
  gst_buffer_append_memory (buffer, gst_memory_new_wrapped (GST_MEMORY_FLAG_READONLY, data, size, 0,
                                                            size, g_bytes_ref (block),
                                                            (GDestroyNotify) g_bytes_unref));
}

GstBuffer *
gst_odm_buffer_new (GBytes *block, guint64 *n_rows)
{
  GstBuffer *buffer = gst_buffer_new ();
  gst_odm_buffer_add_block (buffer, block);
  GST_BUFFER_OFFSET (buffer) = *n_rows;
  GST_BUFFER_OFFSET_END (buffer) = *n_rows += odm_block_get_n_rows (block);
  return buffer;
}

/* A pause or a flush shows in the pipeline's state before any of its sinks waits for the others. */
static gboolean
is_pipeline_playing (GstObject *object)
{
  g_autoptr (GstObject) parent = gst_object_get_parent (object);
  if (parent)
    return is_pipeline_playing (parent);
  ODM_LOCK (GST_OBJECT_GET_LOCK (object));
  return GST_STATE (object) == GST_STATE_PLAYING
         && GST_STATE_PENDING (object) == GST_STATE_VOID_PENDING;
}

void
gst_odm_push_gap (GstPad *srcpad)
{
  if (!is_pipeline_playing (GST_OBJECT (srcpad)))
    gst_pad_push_event (srcpad, gst_event_new_gap (0, GST_CLOCK_TIME_NONE));
}

void
gst_odm_add_pad_template (gpointer element_class, GstPadDirection direction)
{
  gst_odm_add_pad_template_for (element_class, direction, ODM_CAPS);
}

void
gst_odm_add_pad_template_for (gpointer element_class, GstPadDirection direction, const char *text)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (text);
  GST_MINI_OBJECT_FLAG_SET (caps, GST_MINI_OBJECT_FLAG_MAY_BE_LEAKED);
  gst_element_class_add_pad_template (
      element_class, gst_pad_template_new (direction == GST_PAD_SRC ? "src" : "sink", direction,
                                           GST_PAD_ALWAYS, caps));
}
