/* An element from outside the project: it reads dist and estimate, and adds the column speed.
 *
 *   cc -shared -fPIC gsttripspeed.c -o libgsttripspeed.so \
 *       $(pkg-config --cflags --libs odmatch gstreamer-base-1.0)
 */
#include <gst/base/gstbasetransform.h>
#include <odmatch.h>

#define PACKAGE "tripspeed"

typedef GstBaseTransform GstTripSpeed;
typedef GstBaseTransformClass GstTripSpeedClass;
GType gst_trip_speed_get_type (void);
G_DEFINE_TYPE (GstTripSpeed, gst_trip_speed, GST_TYPE_BASE_TRANSFORM)

static GBytes *
new_speeds (const OdmSpan *spans, gsize n_spans, GError **error)
{
  g_autoptr (OdmBatch) batch = odm_batch_new (spans, n_spans, error);
  const OdmColumn *metres, *seconds;
  if (!batch || !(metres = odm_batch_require_column (batch, "dist", ODM_TYPE_FLOAT64, error))
      || !(seconds = odm_batch_require_column (batch, "estimate", ODM_TYPE_FLOAT64, error)))
    return NULL;
  gsize n_rows = odm_batch_get_n_rows (batch);
  g_autofree double *speeds = g_new0 (double, n_rows);
  g_autofree gboolean *has_speed = g_new (gboolean, n_rows);
  for (gsize row = 0; row < n_rows; row++) {
    has_speed[row] = odm_column_has_value (metres, row) && odm_column_has_value (seconds, row);
    if (has_speed[row])
      speeds[row] = odm_column_get_float64s (metres)[row] / odm_column_get_float64s (seconds)[row];
  }
  g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (n_rows);
  odm_block_builder_add_float64s (builder, "speed", speeds, has_speed);
  return odm_block_builder_finish (builder);
}

/* Each memory is mapped by itself, since mapping the buffer would copy them into one. */
static GstFlowReturn
transform_ip (GstBaseTransform *self, GstBuffer *buffer)
{
  guint n_memories = gst_buffer_n_memory (buffer), n = 0;
  g_autofree GstMapInfo *maps = g_new (GstMapInfo, n_memories);
  g_autofree OdmSpan *spans = g_new (OdmSpan, n_memories);
  for (; n < n_memories && gst_buffer_map_range (buffer, n, 1, &maps[n], GST_MAP_READ); n++)
    spans[n] = (OdmSpan){ maps[n].data, maps[n].size };
  g_autoptr (GError) error = NULL;
  g_autoptr (GBytes) block = n == n_memories ? new_speeds (spans, n, &error) : NULL;
  while (n > 0)
    gst_buffer_unmap (buffer, &maps[--n]);
  if (!block) {
    GST_ELEMENT_ERROR (self, STREAM, FORMAT, ("%s", error ? error->message : "unreadable"), (NULL));
    return GST_FLOW_ERROR;
  }
  g_autoptr (GstBuffer) added = gst_buffer_new_wrapped_bytes (block);
  gst_buffer_append_memory (buffer, gst_buffer_get_memory (added, 0));
  return GST_FLOW_OK;
}

static void
gst_trip_speed_class_init (GstTripSpeedClass *klass)
{
  static GstStaticPadTemplate pads[] = {
    GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS (ODM_CAPS)),
    GST_STATIC_PAD_TEMPLATE ("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS (ODM_CAPS)),
  };
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &pads[0]);
  gst_element_class_add_static_pad_template (GST_ELEMENT_CLASS (klass), &pads[1]);
  gst_element_class_set_static_metadata (GST_ELEMENT_CLASS (klass), "Trip speed", "Filter",
                                         "Adds each trip's estimated speed", "gst-odmatch");
  klass->transform_ip = transform_ip;
}

static void
gst_trip_speed_init (GstTripSpeed *self)
{
  gst_base_transform_set_in_place (self, TRUE);
}

static gboolean
register_element (GstPlugin *plugin)
{
  return gst_element_register (plugin, "tripspeed", GST_RANK_NONE, gst_trip_speed_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, tripspeed, "An example for odmatch.h",
                   register_element, "1", "MIT/X11", PACKAGE, "gst-odmatch")
