#include "read/parser.h"

#include "io/utf16.h"
#include "support/memory.h"

OdmParser *
odm_parser_new (const OdmSchema *schema)
{
  OdmParser *parser = g_new0 (OdmParser, 1);
  parser->cursor.rows = odm_rows_new (schema);
  odm_parser_restart (parser, NULL, NULL, 0, G_MAXUINT64);
  return parser;
}

void
odm_parser_free (OdmParser *parser)
{
  odm_rows_free (parser->cursor.rows);
  odm_bytes_clear (&parser->window);
  odm_bytes_clear (&parser->wide);
  g_clear_pointer (&parser->converter, g_iconv_close);
  g_free (parser);
}

void
odm_parser_rewind (OdmParser *parser)
{
  OdmCursor *cursor = &parser->cursor;
  parser->format = NULL;
  parser->lines = (OdmLines){ 0 };
  parser->wide.size = 0;
  g_clear_pointer (&parser->converter, g_iconv_close);
  const guint8 *start = odm_bytes_reserve (&parser->window, 0);
  *cursor =
      (OdmCursor){ .at = start, .end = start, .stop_offset = G_MAXUINT64, .rows = cursor->rows };
}

void
odm_parser_restart (OdmParser *parser, const char *path, const OdmFormat *format, guint64 offset,
                    guint64 stop_offset)
{
  odm_parser_rewind (parser);
  parser->format = format;
  parser->cursor.end_offset = offset;
  parser->cursor.stop_offset = stop_offset;
  odm_rows_set_file (parser->cursor.rows, path);
}

static gsize
bytes_in_hand (const OdmCursor *cursor)
{
  return (gsize) (cursor->end - cursor->at);
}

static guint8 *
reserve_in_window (OdmParser *parser, gsize size)
{
  OdmBytes *window = &parser->window;
  gsize pending = bytes_in_hand (&parser->cursor),
        pending_at = (gsize) (parser->cursor.at - window->data);
  odm_bytes_reserve (window, ODM_ALIGNMENT + pending + size);
  /* The kernel copies fastest when both sides are aligned alike. An unfinished record that is in
   * that place already, as a growing one is, stays there. */
  guint8 *room = window->data + pending;
  room += (parser->cursor.end_offset - (guintptr) room) % ODM_ALIGNMENT;
  parser->cursor.at = room - pending;
  parser->cursor.end = room;
  if (room - pending != window->data + pending_at)
    memmove (room - pending, window->data + pending_at, pending);
  return room;
}

static void
commit_to_window (OdmParser *parser, gsize size)
{
  parser->cursor.end += size;
  parser->cursor.end_offset += size;
}

guint8 *
odm_parser_reserve (OdmParser *parser, gsize size)
{
  return parser->converter ? odm_bytes_reserve (&parser->wide, size)
                           : reserve_in_window (parser, size);
}

void
odm_parser_commit (OdmParser *parser, gsize size, gboolean is_last)
{
  if (parser->converter)
    parser->wide.size += size;
  else
    commit_to_window (parser, size);
  parser->cursor.is_last = is_last;
}

static gboolean
notice_utf16 (OdmParser *parser, GError **error)
{
  OdmCursor *cursor = &parser->cursor;
  if (parser->format || parser->converter || !odm_is_utf16 (cursor->at, bytes_in_hand (cursor)))
    return TRUE;
  if (!(parser->converter = odm_utf16_open (cursor->at, error)))
    return FALSE;
  odm_bytes_append (&parser->wide, cursor->at, bytes_in_hand (cursor));
  cursor->end = cursor->at;
  cursor->end_offset = 0;
  return TRUE;
}

static gboolean
convert_utf16 (OdmParser *parser, GError **error)
{
  gsize size;
  guint8 *room = reserve_in_window (parser, odm_utf16_most_converted (&parser->wide));
  gboolean is_sound = odm_utf16_convert (parser->converter, &parser->wide, parser->cursor.is_last,
                                         room, &size, error);
  commit_to_window (parser, size);
  return is_sound;
}

static gboolean
parse_window (OdmParser *parser, GError **error)
{
  OdmCursor *cursor = &parser->cursor;
  if (!parser->format
      && !odm_format_detect (cursor->at, bytes_in_hand (cursor), cursor->is_last, &parser->format,
                             error))
    return FALSE;
  if (!parser->format)
    return TRUE;
  if (!(parser->format == &odm_format_json ? odm_lines_parse (&parser->lines, cursor, error)
                                           : odm_format_parse (parser->format, cursor, error)))
    return FALSE;
  if (cursor->at == cursor->end || odm_parser_get_offset (parser) >= cursor->stop_offset)
    return TRUE;
  if (bytes_in_hand (cursor) > ODM_LARGEST_RECORD && !cursor->has_own_limit)
    return odm_fail_record_too_large (error);
  return !cursor->is_last || odm_fail_truncated (cursor, error);
}

gboolean
odm_parser_parse (OdmParser *parser, GError **error)
{
  g_autoptr (GError) fault = NULL;
  if (!notice_utf16 (parser, error))
    return FALSE;
  if (!parser->converter || convert_utf16 (parser, &fault))
    return parse_window (parser, error);
  /* The records before the fault come first, so that the message names the right one. */
  parser->cursor.is_last = FALSE;
  if (parse_window (parser, error))
    g_propagate_error (error, g_steal_pointer (&fault));
  return FALSE;
}
