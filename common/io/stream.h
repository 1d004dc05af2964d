/* The bytes of a pipe or a compressed file. A thread reads and decompresses ahead of the parser. */
#pragma once

#include "support/cancel.h"

#define ODM_STREAM_CHUNK ((gsize) 256 << 10)

typedef struct OdmStream OdmStream;

typedef enum {
  ODM_STREAM_BYTES,
  ODM_STREAM_QUIET, /* the deadline came first */
  ODM_STREAM_END,
  ODM_STREAM_FAILED,
} OdmStreamResult;

/* Borrows fd. Cancelling makes the stream fail. */
OdmStream *odm_stream_new (int fd, OdmCancel *cancel);
void odm_stream_free (OdmStream *stream);

/* Gives up to ODM_STREAM_CHUNK bytes. `deadline` is a monotonic time, or 0 for none. */
OdmStreamResult odm_stream_read (OdmStream *stream, guint8 *buffer, gsize *size, gint64 deadline,
                                 GError **error);

/* How many bytes of the file, as it is stored, lie behind those given so far. */
guint64 odm_stream_get_position (const OdmStream *stream);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmStream, odm_stream_free)
