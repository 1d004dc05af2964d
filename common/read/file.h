/* One open input, and the pieces that it is parsed in. Any thread may parse a piece. */
#pragma once

#include <sys/stat.h>

#include "io/location.h"
#include "io/stream.h"
#include "read/parser.h"

typedef struct {
  const OdmInput *input;
  int fd;
  struct stat status;      /* when it was opened */
  const OdmFormat *format; /* NULL if the input can only be read as a stream */
} OdmFile;

typedef struct {
  OdmParsed parsed;
  guint64 begin, end; /* where its first record starts, and where the one after its last does */
  const OdmFormat *format;
  OdmFormatState state; /* at `end` */
  GError *error;        /* what stopped it at `end`; without the file's name or the place */
  guint64 position;     /* how far into the file, as it is stored, it reaches */
  gboolean is_last;     /* of a stream */
  gboolean is_quiet;    /* a live input had no more for now */
} OdmPiece;

/* The result is a GAtomicRcBox. */
OdmFile *odm_file_open (const OdmInput *input, GError **error);
void odm_file_unref (OdmFile *file);

gboolean odm_file_is_unchanged (const OdmFile *file, GError **error);

/* Parses the records that start in begin .. end - 1. With a state, one starts at `begin`; without,
 * the first is guessed, and the caller must verify the guess. */
OdmPiece *odm_file_parse_range (const OdmFile *file, OdmParser *parser, guint64 begin, guint64 end,
                                const OdmFormatState *state);

/* Parses about `size` more bytes, or what a live input has ready. */
OdmPiece *odm_file_parse_stream (const OdmFile *file, OdmParser *parser, OdmStream *stream,
                                 gsize size);

OdmPiece *odm_piece_new_failed (GError *error);
void odm_piece_free (OdmPiece *piece);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmFile, odm_file_unref)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmPiece, odm_piece_free)
