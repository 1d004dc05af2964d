/* A byte source: where an input's bytes come from, and the filters that they pass.
 *
 *   file, pipe or memory -> stored -> gzip or zstd -> UTF-16 -> odm_source_window
 *
 * A new source is all zero. Opening it again keeps its memory. It borrows what it is opened on. */
#pragma once

#include "io/filter.h"
#include "io/location.h"
#include "odmatch.h"
#include "support/cancel.h"
#include "support/threads.h"

typedef struct OdmSource OdmSource;
typedef struct OdmReadAhead OdmReadAhead;

struct OdmSource {
  gboolean (*read) (OdmSource *source, gsize wanted, GError **error);
  OdmWindow stored;
  OdmFilter compression, encoding;

  const OdmFile *file; /* NULL for memory */
  OdmCancel *cancel;
  OdmReadAhead *read_ahead;
  gint64 deadline; /* when a pipe that gives no more counts as drained */

  OdmSpan bytes;      /* in memory, and not in `stored` yet */
  gboolean has_ended; /* no others follow those */
};

/* A regular file from this offset on, or bytes in memory that lie there. There are no filters. */
void odm_source_open_file (OdmSource *source, const OdmFile *file, guint64 offset);
void odm_source_open_memory (OdmSource *source, OdmSpan bytes, guint64 offset);

/* A pipe or any file, from its start. A thread reads and filters ahead, if asked and if it can. */
void odm_source_open_stream (OdmSource *source, const OdmFile *file, gboolean reads_ahead,
                             OdmCancel *cancel);

/* Bytes that come in parts: set `bytes` to each, and fill until the window is drained. */
void odm_source_open_pushed (OdmSource *source, guint64 offset, gboolean has_filters);

void odm_source_clear (OdmSource *source);

/* Ask again after each fill. */
static inline OdmWindow *
odm_source_window (const OdmSource *source)
{
  return source->encoding.output;
}

/* Adds some bytes to the window, and few past `stop_offset`. It may add some even on failure. */
gboolean odm_source_fill (OdmSource *source, guint64 stop_offset, GError **error);

/* Takes so many off `bytes`, without a word to the window. */
void odm_source_pass_bytes (OdmSource *source, gsize size);

/* Moves a source without filters forward. */
void odm_source_skip_to (OdmSource *source, guint64 offset);

/* How far into the input, as it is stored, the bytes that were used reach. */
guint64 odm_source_get_position (const OdmSource *source);
