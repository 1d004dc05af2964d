/* The elements. Each has one file, in this order: its struct, its stats, streaming, starting and
 * stopping, and the object. */
#pragma once

#include "base/buffers.h"
#include "base/element.h"
#include "base/file-conflicts.h"
#include "base/inputs.h"
#include "base/needs.h"
#include "base/properties.h"
#include "base/reports.h"

GType gst_msgpack_src_get_type (void);
GType gst_trip_parse_get_type (void);
GType gst_trip_test_src_get_type (void);
GType gst_trip_cut_get_type (void);
GType gst_odmatch_gpu_get_type (void);
GType gst_od_features_get_type (void);
GType gst_eta_reduce_get_type (void);
GType gst_eta_score_get_type (void);
GType gst_eta_train_get_type (void);
GType gst_trip_enc_get_type (void);
GType gst_msgpack_sink_get_type (void);

gboolean gst_odm_register_type_finder (GstPlugin *plugin);
