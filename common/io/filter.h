/* Filters on a byte source: gzip and zstd, in any number of members or frames, and UTF-16 with a
 * byte order mark. A filter knows its codec by the first bytes. Without one it copies nothing. */
#pragma once

#include "io/window.h"

/* The most that a filter gives at a time, since a few bytes may decompress without end. */
#define ODM_FILTER_STEP ((gsize) 256 << 10)

typedef enum {
  ODM_FILTER_NONE,
  ODM_FILTER_COMPRESSION,
  ODM_FILTER_ENCODING,
} OdmFilterKind;

typedef struct OdmCodec OdmCodec;

typedef struct {
  OdmFilterKind undecided; /* the codecs that the first bytes may still call for */
  const OdmCodec *codec;
  const char *name; /* the codec's, or NULL */
  gpointer state;
  gboolean is_inside_frame;
  gboolean has_work; /* it can give more before its input is filled again */
  OdmWindow *output; /* its own window, or its input if that needs no codec */
  OdmWindow window;
} OdmFilter;

/* Whether an input that starts with these bytes needs a filter. */
gboolean odm_filter_is_needed (const guint8 *bytes, gsize size);

/* Makes it ready for another input. A new filter is all zero. */
void odm_filter_reset (OdmFilter *filter, OdmFilterKind kind, OdmWindow *input);

/* Moves bytes from the input to the output, which may get some even on failure. */
gboolean odm_filter_run (OdmFilter *filter, OdmWindow *input, GError **error);
