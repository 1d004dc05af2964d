/* Registers every element, with or without a GPU: the registry is cached, and the GPU may come
 * later. */
#include "base/launcher.h"
#include "elements.h"

GST_DEBUG_CATEGORY (gst_odm_debug);

static gboolean
plugin_init (GstPlugin *plugin)
{
  GST_DEBUG_CATEGORY_INIT (gst_odm_debug, "odmatch", 0, "trip matching");
  gst_odm_launcher_watch ();
  return gst_element_register (plugin, "msgpacksrc", GST_RANK_NONE, gst_msgpack_src_get_type ())
         && gst_element_register (plugin, "tripparse", GST_RANK_NONE, gst_trip_parse_get_type ())
         && gst_element_register (plugin, "triptestsrc", GST_RANK_NONE,
                                  gst_trip_test_src_get_type ())
         && gst_element_register (plugin, "odmatchgpu", GST_RANK_NONE, gst_odmatch_gpu_get_type ())
         && gst_element_register (plugin, "etareduce", GST_RANK_NONE, gst_eta_reduce_get_type ())
         && gst_element_register (plugin, "etascore", GST_RANK_NONE, gst_eta_score_get_type ())
         && gst_element_register (plugin, "etatrain", GST_RANK_NONE, gst_eta_train_get_type ())
         && gst_element_register (plugin, "tripenc", GST_RANK_NONE, gst_trip_enc_get_type ())
         && gst_element_register (plugin, "msgpacksink", GST_RANK_NONE,
                                  gst_msgpack_sink_get_type ());
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, odmatch,
                   "Travel times from past trips with the same origin and destination", plugin_init,
                   VERSION, "MIT/X11", PACKAGE, PACKAGE)
