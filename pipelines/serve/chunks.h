/* Checks the chunks of a request. libsoup takes a size that is no number for the end of the body,
 * and drops what a chunk has beyond its size, so a part would pass for the whole. */
#pragma once

#include <glib.h>

/* All zero before a request's first byte. Its place means nothing unless the body is chunked. */
typedef struct {
  enum {
    CHUNKS_BEFORE_HEAD,
    CHUNKS_IN_HEAD,
    CHUNKS_IN_SIZE,
    CHUNKS_AFTER_SIZE,
    CHUNKS_IN_DATA,
    CHUNKS_ENDED,
    CHUNKS_BROKEN
  } place;
  gboolean has_text; /* the line that it is in */
  guint64 n_left;    /* of a chunk */
} Chunks;

void chunks_follow (Chunks *chunks, const char *bytes, gsize size);
