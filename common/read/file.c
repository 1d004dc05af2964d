#include "read/file.h"

#include <unistd.h>

#include "io/decompressor.h"
#include "io/utf16.h"
#include "support/error.h"

/* Small enough to be parsed out of the core's own cache. Files are read, not mapped, because a
 * mapped file that shrinks kills the process. */
#define READ_SIZE ((gsize) 128 << 10)

/* What is read past the end of a range, at first, to finish its last record. */
#define OVERHANG ((gsize) 16 << 10)

/* How long a live input's rows wait for more to fill their batch. */
#define LIVE_DELAY (2 * G_TIME_SPAN_MILLISECOND)

static void
file_clear (gpointer data)
{
  close (((OdmFile *) data)->fd);
}

void
odm_file_unref (OdmFile *file)
{
  g_atomic_rc_box_release_full (file, file_clear);
}

static gboolean
find_range_format (OdmFile *file, GError **error)
{
  guint8 start[ODM_SNIFF_SIZE];
  gsize size = MIN (sizeof start, (gsize) file->status.st_size);
  if (!odm_read_at (file->fd, start, size, 0, error))
    return FALSE;
  if (size == 0 || odm_is_compressed (start, size) || odm_is_utf16 (start, size))
    return TRUE;
  const OdmFormat *format;
  if (!odm_format_detect (start, size, TRUE, &format, error))
    return FALSE;
  file->format = format->guess ? format : NULL;
  return TRUE;
}

OdmFile *
odm_file_open (const OdmInput *input, GError **error)
{
  int fd = odm_input_open (input, error);
  if (fd < 0)
    return NULL;
  g_autoptr (OdmFile) file = g_atomic_rc_box_new0 (OdmFile);
  *file = (OdmFile){ .input = input, .fd = fd };
  if (input->is_regular && fstat (fd, &file->status) == 0 && !find_range_format (file, error)) {
    g_prefix_error (error, "%s: ", input->name);
    return NULL;
  }
  return g_steal_pointer (&file);
}

gboolean
odm_file_is_unchanged (const OdmFile *file, GError **error)
{
  struct stat now;
  const struct stat *then = &file->status;
  if (!file->input->is_regular || fstat (file->fd, &now) != 0
      || (now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec
          && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec))
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_READ,
                   "%s: the file changed while it was read; run again once it is complete",
                   file->input->name);
}

OdmPiece *
odm_piece_new_failed (GError *error)
{
  OdmPiece *piece = g_new0 (OdmPiece, 1);
  piece->error = error;
  return piece;
}

void
odm_piece_free (OdmPiece *piece)
{
  g_clear_pointer (&piece->parsed.block, g_bytes_unref);
  g_clear_error (&piece->error);
  g_free (piece);
}

static OdmPiece *
end_piece (OdmPiece *piece, OdmParser *parser)
{
  piece->parsed = odm_rows_take (parser->cursor.rows);
  piece->end = odm_parser_get_offset (parser);
  piece->format = parser->format;
  piece->state = parser->cursor.state;
  return piece;
}

static gboolean
read_more (const OdmFile *file, OdmParser *parser, GError **error)
{
  const OdmCursor *cursor = &parser->cursor;
  guint64 left_in_file = (guint64) file->status.st_size - cursor->end_offset;
  guint64 left_in_range = cursor->stop_offset - MIN (cursor->stop_offset, cursor->end_offset);
  /* A record is scanned anew after each read, so reads double while one is unfinished. */
  gsize size = MAX (MIN (READ_SIZE, left_in_range + OVERHANG), odm_parser_get_pending (parser));
  size = MIN (size, left_in_file);
  if (!odm_read_at (file->fd, odm_parser_reserve (parser, size), size, cursor->end_offset, error))
    return FALSE;
  odm_parser_commit (parser, size, size == left_in_file);
  return TRUE;
}

OdmPiece *
odm_file_parse_range (const OdmFile *file, OdmParser *parser, guint64 begin, guint64 end,
                      const OdmFormatState *state)
{
  OdmPiece *piece = g_new0 (OdmPiece, 1);
  odm_parser_restart (parser, file->input->path, file->format, begin, end);
  if (state)
    parser->cursor.state = *state;
  gboolean going =
      read_more (file, parser, &piece->error) && (state || file->format->guess (&parser->cursor));
  piece->begin = odm_parser_get_offset (parser);
  while (going)
    going = odm_parser_parse (parser, &piece->error) && odm_parser_get_offset (parser) < end
            && read_more (file, parser, &piece->error);
  end_piece (piece, parser);
  piece->position = piece->end;
  return piece;
}

OdmPiece *
odm_file_parse_stream (const OdmFile *file, OdmParser *parser, OdmStream *stream, gsize size)
{
  OdmPiece *piece = g_new0 (OdmPiece, 1);
  piece->begin = odm_parser_get_offset (parser);
  gint64 deadline = 0;
  gsize scanned = 0;
  while (!piece->error && !piece->is_last && !piece->is_quiet
         && odm_parser_get_offset (parser) - piece->begin < size) {
    gsize got;
    g_autoptr (GError) read_error = NULL;
    OdmStreamResult result = odm_stream_read (stream, odm_parser_reserve (parser, ODM_STREAM_CHUNK),
                                              &got, deadline, &read_error);
    piece->is_last = result == ODM_STREAM_END;
    piece->is_quiet = result == ODM_STREAM_QUIET;
    odm_parser_commit (parser, got, piece->is_last);
    if (deadline == 0 && !file->input->is_regular)
      deadline = g_get_monotonic_time () + LIVE_DELAY;
    /* A large unfinished record is not scanned anew until it has doubled. */
    if (result == ODM_STREAM_BYTES && scanned > ODM_STREAM_CHUNK
        && odm_parser_get_pending (parser) < 2 * scanned)
      continue;
    if (odm_parser_parse (parser, &piece->error))
      piece->error = g_steal_pointer (&read_error);
    scanned = odm_parser_get_pending (parser);
  }
  piece->position = odm_stream_get_position (stream);
  return end_piece (piece, parser);
}
