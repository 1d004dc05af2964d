/* Batches in GstBuffers. */
#pragma once

#include <gst/gst.h>

#include "odmatch.h"

#define GST_ODM_MOST_MEMORIES 16

/* Each memory is mapped by itself, since mapping the buffer would merge them. */
typedef struct {
  OdmBatch *batch;
  guint n_maps;
  GstMapInfo maps[GST_ODM_MOST_MEMORIES];
} GstOdmMapping;

/* The buffer must outlive the mapping, and gain no memory while it lasts. */
gboolean gst_odm_mapping_open (GstOdmMapping *mapping, GstBuffer *buffer, GError **error);
void gst_odm_mapping_close (GstOdmMapping *mapping);

/* The memories as GBytes, which may outlive the buffer. They are not checked. */
GPtrArray *gst_odm_buffer_get_blocks (GstBuffer *buffer, GError **error);

/* Adds a block to a writable buffer without copying it. */
void gst_odm_buffer_add_block (GstBuffer *buffer, GBytes *block);

/* Its offsets number its rows from *n_rows, which it advances. */
GstBuffer *gst_odm_buffer_new (GBytes *block, guint64 *n_rows);

/* For each buffer that an element takes without giving one. Its sink can then preroll, which the
 * other branches of a tee wait for, at the start and after any pause or flush. While the
 * pipeline plays it sends nothing, as that would only wake the threads downstream. */
void gst_odm_push_gap (GstPad *srcpad);

/* Adds an always-present pad template with the caps of trips, or with others. */
void gst_odm_add_pad_template (gpointer element_class, GstPadDirection direction);
void gst_odm_add_pad_template_for (gpointer element_class, GstPadDirection direction,
                                   const char *text);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GstOdmMapping, gst_odm_mapping_close)
