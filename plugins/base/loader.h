/* Loads a matcher's history on a thread, so that no state change waits for it, and posts progress.
 */
#pragma once

#include <gst/gst.h>

#include "match/matcher.h"

/* Called on the loader's thread. `error` is NULL after success. */
typedef void (*GstOdmLoadedFunc) (gpointer element, const GError *error);

typedef struct {
  GstElement *element;
  GCancellable *stop;
  GThread *thread;
  OdmMatcher *matcher;
  GstOdmLoadedFunc on_loaded;
  gint64 last_report;
} GstOdmLoader;

/* Returns the listener for the matcher. */
OdmListener gst_odm_loader_prepare (GstOdmLoader *loader, GstElement *element);

void gst_odm_loader_start (GstOdmLoader *loader, OdmMatcher *matcher, GstOdmLoadedFunc on_loaded);

/* Cancels, and waits for the thread if it was started. */
void gst_odm_loader_finish (GstOdmLoader *loader);
