#include "read/parser.h"

#include "support/error.h"
#include "support/memory.h"

OdmParser *
odm_parser_new (const OdmFields *fields, const OdmHistoryNeeds *history)
{
  OdmParser *parser = g_new0 (OdmParser, 1);
  parser->cursor.rows = odm_rows_new (fields, history);
  odm_parser_restart (parser, NULL, NULL, 0, G_MAXUINT64);
  return parser;
}

void
odm_parser_free (OdmParser *parser)
{
  odm_rows_free (parser->cursor.rows);
  odm_bytes_clear (&parser->window);
  g_free (parser);
}

void
odm_parser_restart (OdmParser *parser, const char *path, const OdmFormat *format, guint64 offset,
                    guint64 stop_offset)
{
  parser->format = format;
  const guint8 *start = odm_bytes_reserve (&parser->window, 0);
  parser->cursor = (OdmCursor){ .at = start,
                                .end = start,
                                .end_offset = offset,
                                .stop_offset = stop_offset,
                                .rows = parser->cursor.rows };
  odm_rows_set_file (parser->cursor.rows, path);
}

guint8 *
odm_parser_reserve (OdmParser *parser, gsize size)
{
  OdmBytes *window = &parser->window;
  gsize pending = odm_parser_get_pending (parser),
        pending_at = (gsize) (parser->cursor.at - window->data);
  odm_bytes_reserve (window, ODM_ALIGNMENT + pending + size);
  /* The kernel copies fastest when both sides are aligned alike. */
  guint8 *room = window->data + pending;
  room += (parser->cursor.end_offset - (guintptr) room) % ODM_ALIGNMENT;
  parser->cursor.at = memmove (room - pending, window->data + pending_at, pending);
  parser->cursor.end = room;
  return room;
}

void
odm_parser_commit (OdmParser *parser, gsize size, gboolean is_last)
{
  parser->cursor.end += size;
  parser->cursor.end_offset += size;
  parser->cursor.is_last = is_last;
}

gboolean
odm_parser_parse (OdmParser *parser, GError **error)
{
  OdmCursor *cursor = &parser->cursor;
  if (!parser->format) {
    if (odm_parser_get_pending (parser) < ODM_SNIFF_SIZE && !cursor->is_last)
      return TRUE;
    if (!(parser->format = odm_format_detect (cursor->at, odm_parser_get_pending (parser), error)))
      return FALSE;
  }
  if (!parser->format->parse (cursor, error))
    return FALSE;
  if (cursor->at == cursor->end || odm_parser_get_offset (parser) >= cursor->stop_offset)
    return TRUE;
  if (odm_parser_get_pending (parser) > ODM_LARGEST_RECORD)
    return odm_fail_record_too_large (error);
  if (cursor->is_last)
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "the input ends inside this record, at byte %s; it is truncated, so copy or write it again",
        ODM_COUNT (cursor->end_offset));
  return TRUE;
}
