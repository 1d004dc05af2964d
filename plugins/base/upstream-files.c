#include "base/upstream-files.h"

#include "io/location.h"

static void add_source_pads (GstPad *sinkpad, GPtrArray *found);

static void
follow_link (const GValue *sinkpad, gpointer found)
{
  add_source_pads (g_value_get_object (sinkpad), found);
}

/* A query would reach only the branch that a concat or a selector plays at the moment. */
static void
add_source_pads (GstPad *sinkpad, GPtrArray *found)
{
  g_autoptr (GstPad) peer = gst_pad_get_peer (sinkpad);
  if (!peer)
    return;
  guint n_before = found->len;
  g_autoptr (GstIterator) links = gst_pad_iterate_internal_links (peer);
  if (links)
    gst_iterator_foreach (links, follow_link, found);
  if (found->len == n_before)
    g_ptr_array_add (found, g_steal_pointer (&peer));
}

static GPtrArray *
list_source_pads (GstPad *sinkpad)
{
  GPtrArray *found = g_ptr_array_new_with_free_func (gst_object_unref);
  add_source_pads (sinkpad, found);
  return found;
}

static char *
query_path (GstPad *srcpad)
{
  g_autoptr (GstQuery) query = gst_query_new_uri ();
  g_autofree char *uri = NULL;
  if (gst_pad_query (srcpad, query))
    gst_query_parse_uri (query, &uri);
  return uri ? g_filename_from_uri (uri, NULL, NULL) : NULL;
}

GPtrArray *
gst_odm_list_upstream_files (GstPad *sinkpad)
{
  g_autoptr (GPtrArray) pads = list_source_pads (sinkpad);
  GPtrArray *files = NULL;
  for (guint i = 0; i < pads->len; i++) {
    g_autofree char *path = query_path (pads->pdata[i]);
    GPtrArray *more = path ? odm_location_expand (path, NULL) : NULL;
    if (!files)
      files = more;
    else if (more)
      g_ptr_array_extend_and_steal (files, more);
  }
  return files;
}

char *
gst_odm_find_upstream_path (GstPad *sinkpad, const char *stream_id)
{
  g_autoptr (GPtrArray) pads = list_source_pads (sinkpad);
  for (guint i = 0; i < pads->len; i++) {
    g_autofree char *own_id = gst_pad_get_stream_id (pads->pdata[i]);
    if (pads->len == 1 || (own_id && g_strcmp0 (own_id, stream_id) == 0))
      return query_path (pads->pdata[i]);
  }
  return NULL;
}

double
gst_odm_ask_progress (GstPad *sinkpad)
{
  gint64 position, size;
  return gst_pad_peer_query_duration (sinkpad, GST_FORMAT_BYTES, &size) && size > 0
                 && gst_pad_peer_query_position (sinkpad, GST_FORMAT_BYTES, &position)
             ? (double) position / (double) size
             : 0;
}
