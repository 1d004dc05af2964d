/* Feeds a format with bytes however they are cut, keeping the unfinished record for the next. */
#pragma once

#include "read/dialect/lines.h"

typedef struct {
  const OdmFormat *format; /* NULL until enough bytes have come to tell */
  OdmCursor cursor;
  OdmBytes window;
  OdmLines lines; /* off, unless the owner turns it on after a start */

  /* UTF-16 waits here to be converted, and offsets count the UTF-8 that it becomes. */
  GIConv converter;
  OdmBytes wide;
} OdmParser;

OdmParser *odm_parser_new (const OdmSchema *schema);
void odm_parser_free (OdmParser *parser);

/* Starts at `offset` in an input, in the format's first state, to stop at `stop_offset`. */
void odm_parser_restart (OdmParser *parser, const char *path, const OdmFormat *format,
                         guint64 offset, guint64 stop_offset);

/* Starts another input under the same path, in any format. The rows so far stay. */
void odm_parser_rewind (OdmParser *parser);

/* Room for the input's next bytes. */
guint8 *odm_parser_reserve (OdmParser *parser, gsize size);

/* Says that so many were put there. */
void odm_parser_commit (OdmParser *parser, gsize size, gboolean is_last);

/* Makes rows of the whole records in hand. */
gboolean odm_parser_parse (OdmParser *parser, GError **error);

/* The bytes of the unfinished record. */
static inline gsize
odm_parser_get_pending (const OdmParser *parser)
{
  return (gsize) (parser->cursor.end - parser->cursor.at) + parser->wide.size;
}

/* Where the next record starts. */
static inline guint64
odm_parser_get_offset (const OdmParser *parser)
{
  return odm_cursor_offset (&parser->cursor, parser->cursor.at);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmParser, odm_parser_free)
