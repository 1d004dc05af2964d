/* Loads a matcher's history on a thread, so that no state change waits for it, and posts progress.
 */
#pragma once

#include <gst/gst.h>

#include "match/matcher.h"

/* Called on the loader's thread. `error` is NULL after success. */
typedef void (*GstOdmLoadedFunc) (gpointer element, const GError *error);

typedef struct {
  GstElement *element;
  OdmCancel *stop;
  GThread *thread;
  OdmMatcher *matcher;
  GstOdmLoadedFunc on_loaded;
  gint64 last_report;

  /* The lock protects the state. */
  GMutex lock;
  GCond changed;
  enum {
    GST_ODM_LOADER_IDLE,
    GST_ODM_LOADER_LOADING,
    GST_ODM_LOADER_LOADED
  } state;
} GstOdmLoader;

void gst_odm_loader_init (GstOdmLoader *loader, GstElement *element);
void gst_odm_loader_clear (GstOdmLoader *loader);

/* Returns the listener for the matcher. */
OdmListener gst_odm_loader_prepare (GstOdmLoader *loader);

/* From any thread. Waits for a load that is under way, and returns whether there is a history. */
gboolean gst_odm_loader_wait (GstOdmLoader *loader);

void gst_odm_loader_start (GstOdmLoader *loader, OdmMatcher *matcher, GstOdmLoadedFunc on_loaded);

/* Cancels, and waits for the thread if it was started. */
void gst_odm_loader_finish (GstOdmLoader *loader);
