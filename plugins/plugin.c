/* Registers every element, with or without a GPU: the registry is cached, and the GPU may come
 * later. */
#include "base/element.h"
#include "base/launcher.h"
#include "elements.h"

static gboolean
plugin_init (GstPlugin *plugin)
{
  gst_odm_launcher_watch ();
  return gst_odm_register_element (plugin, "msgpacksrc", gst_msgpack_src_get_type ())
         && gst_odm_register_element (plugin, "tripparse", gst_trip_parse_get_type ())
         && gst_odm_register_element (plugin, "triptestsrc", gst_trip_test_src_get_type ())
         && gst_odm_register_element (plugin, "tripcut", gst_trip_cut_get_type ())
         && gst_odm_register_element (plugin, "odmatchgpu", gst_odmatch_gpu_get_type ())
         && gst_odm_register_element (plugin, "odfeatures", gst_od_features_get_type ())
         && gst_odm_register_element (plugin, "etareduce", gst_eta_reduce_get_type ())
         && gst_odm_register_element (plugin, "etascore", gst_eta_score_get_type ())
         && gst_odm_register_element (plugin, "etatrain", gst_eta_train_get_type ())
         && gst_odm_register_element (plugin, "tripenc", gst_trip_enc_get_type ())
         && gst_odm_register_element (plugin, "msgpacksink", gst_msgpack_sink_get_type ())
         && gst_odm_register_type_finder (plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, odmatch,
                   "Travel times from past trips with the same origin and destination", plugin_init,
                   VERSION, "MIT/X11", PACKAGE, PACKAGE)
