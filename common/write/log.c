#include "write/log.h"

#include <unistd.h>

#include "io/location.h"
#include "support/error.h"

#define MSGPACK_ARRAY32 0xdd

static gboolean
has_same_start (int fd, const OdmEncoder *encoder, OdmSpan header)
{
  g_autofree guint8 *start = g_malloc (header.size + 1);
  if (!odm_read_at (fd, start, MAX (header.size, 1), 0, NULL))
    return FALSE;
  if (header.size > 0)
    return memcmp (start, header.data, header.size) == 0;
  if (encoder == &odm_encoder_msgpack)
    return *start >= 0x80 && *start != MSGPACK_ARRAY32;
  return encoder != &odm_encoder_jsonl || *start == '{' || *start == '[';
}

gboolean
odm_log_prepare (OdmOutput *output, const OdmEncoder *encoder, OdmSpan header, gboolean is_first,
                 GError **error)
{
  int fd = odm_output_follow_path (output, error);
  if (fd < 0)
    return FALSE;
  off_t size = lseek (fd, 0, SEEK_END);
  if (size <= 0)
    return odm_output_write (output, &header, NULL, error);
  if (!is_first)
    return TRUE;
  if (!has_same_start (fd, encoder, header))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s: it has other columns, or another format or layout, than the rows to "
                     "append; move it away, or write to another file",
                     odm_output_get_name (output));
  /* A line that a crash has torn must not take the next one with it. */
  char last;
  return encoder == &odm_encoder_msgpack || !odm_read_at (fd, &last, 1, (guint64) size - 1, NULL)
         || last == '\n' || odm_output_write (output, &(OdmSpan){ "\n", 1 }, NULL, error);
}
