#pragma once

#include <gst/gst.h>

GST_DEBUG_CATEGORY_EXTERN (gst_odm_debug);
#define GST_CAT_DEFAULT gst_odm_debug

#define GST_ODM_AUTHOR "The gst-odmatch authors"

GType gst_msgpack_src_get_type (void);
GType gst_trip_parse_get_type (void);
GType gst_trip_test_src_get_type (void);
GType gst_odmatch_gpu_get_type (void);
GType gst_eta_reduce_get_type (void);
GType gst_eta_score_get_type (void);
GType gst_eta_train_get_type (void);
GType gst_trip_enc_get_type (void);
GType gst_msgpack_sink_get_type (void);
