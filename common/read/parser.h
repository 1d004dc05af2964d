/* Gives a format the bytes of a source, however they are cut, and collects its rows. */
#pragma once

#include "io/source.h"
#include "read/dialect/layouts/lines.h"

typedef struct {
  OdmSource source;
  const OdmFormat *format;      /* NULL until enough bytes have come to tell */
  OdmCursor cursor;             /* the owner may set its stop_offset between steps */
  OdmLines lines;               /* off, unless the owner turns it on after a rewind */
  gsize n_scanned;              /* the bytes of the unfinished record, when it was last tried */
  gsize piece_size;             /* the bytes that came since the last piece */
  OdmSurvey in_hand;            /* for an input that cannot be read again */
  OdmFormatState state_in_hand; /* at the start of the window */

  gboolean is_stopped; /* at the stop offset */
  gboolean is_drained; /* nothing is left to parse for now */
  gboolean is_last;    /* nor will there be */
} OdmParser;

/* The rows of some records that follow each other. */
typedef struct {
  OdmParsed parsed;
  const char *name;     /* of the input */
  guint64 end;          /* where the next record starts */
  guint64 position;     /* how far it reaches into the input as that is stored */
  GError *error;        /* what follows the rows */
  gboolean needs_place; /* the error is about the record at `end`, and does not say so yet */
  gboolean is_last;     /* of its input */
  gboolean ends_part;   /* of a table's file */
  gboolean is_quiet;    /* a live input has no more for now */
} OdmPiece;

OdmParser *odm_parser_new (const OdmSchema *schema);
void odm_parser_free (OdmParser *parser);

/* Starts another input, in any format. Its bytes are pushed, unless the owner opens the source on
 * others. The rows so far stay. */
void odm_parser_rewind (OdmParser *parser);

/* Says which input its bytes are of. Without a survey, it looks ahead among those in hand. */
void odm_parser_set_input (OdmParser *parser, const char *path, OdmSurvey *survey);

/* Borrows the bytes until it is drained. */
void odm_parser_push (OdmParser *parser, OdmSpan bytes, gboolean is_last);

/* Gets some more bytes, and makes rows of the whole records in hand. */
gboolean odm_parser_step (OdmParser *parser, GError **error);

/* Goes on at a later offset, of a source without filters. */
void odm_parser_skip_to (OdmParser *parser, guint64 offset);

/* Hands over the rows so far. Takes the error, which may be NULL. */
OdmPiece odm_parser_take (OdmParser *parser, GError *error);

/* Steps until it stops, is drained, or has had so many bytes or rows. */
OdmPiece odm_parser_read (OdmParser *parser, gsize enough_bytes, gsize enough_rows);

/* Where the next record starts. After a filter, offsets count the bytes that it gives. */
static inline guint64
odm_parser_get_offset (const OdmParser *parser)
{
  return odm_window_offset (odm_source_window (&parser->source));
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmParser, odm_parser_free)
