#include "chunks.h"

static void
follow_byte (Chunks *chunks, char byte)
{
  gboolean is_blank = byte == '\r' || byte == '\n';
  if (chunks->place == CHUNKS_BEFORE_HEAD) {
    chunks->place = is_blank ? CHUNKS_BEFORE_HEAD : CHUNKS_IN_HEAD;
  } else if (chunks->place == CHUNKS_IN_SIZE) {
    if (g_ascii_isxdigit (byte) && chunks->n_left <= G_MAXUINT32)
      chunks->n_left = 16 * chunks->n_left + (guint64) g_ascii_xdigit_value (byte);
    else
      chunks->place = chunks->has_text && (g_ascii_isspace (byte) || byte == ';')
                          ? CHUNKS_AFTER_SIZE
                          : CHUNKS_BROKEN;
  }
  if (chunks->place == CHUNKS_IN_DATA && !is_blank)
    chunks->place = CHUNKS_BROKEN;
  else if (byte == '\n' && chunks->place == CHUNKS_AFTER_SIZE)
    chunks->place = chunks->n_left > 0 ? CHUNKS_IN_DATA : CHUNKS_ENDED;
  else if (byte == '\n' && !chunks->has_text
           && (chunks->place == CHUNKS_IN_HEAD || chunks->place == CHUNKS_IN_DATA))
    chunks->place = CHUNKS_IN_SIZE;
  chunks->has_text = byte != '\n' && (chunks->has_text || !is_blank);
}

void
chunks_follow (Chunks *chunks, const char *bytes, gsize size)
{
  for (gsize at = 0; at < size && chunks->place < CHUNKS_ENDED;) {
    gsize n_data = chunks->place == CHUNKS_IN_DATA ? MIN (chunks->n_left, size - at) : 0;
    if (n_data == 0)
      follow_byte (chunks, bytes[at++]);
    at += n_data;
    chunks->n_left -= n_data;
  }
}
