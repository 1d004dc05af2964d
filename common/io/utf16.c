#include "io/utf16.h"

#include <errno.h>

#include "support/error.h"

gboolean
odm_is_utf16 (const guint8 *bytes, gsize size)
{
  return size >= ODM_UTF16_MARK_SIZE
         && ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] == 0xfe && bytes[1] == 0xff));
}

GIConv
odm_utf16_open (const guint8 *bytes, GError **error)
{
  GIConv converter = g_iconv_open ("UTF-8", bytes[0] == 0xff ? "UTF-16LE" : "UTF-16BE");
  if ((gintptr) converter != -1)
    return converter;
  odm_fail (error, ODM_JOB_ERROR_FORMAT, "this system cannot convert UTF-16; save it as UTF-8");
  return NULL;
}

gboolean
odm_utf16_convert (GIConv converter, OdmBytes *wide, gboolean is_last, guint8 *out, gsize *size,
                   GError **error)
{
  char *from = (char *) wide->data, *to = (char *) out;
  gsize room = odm_utf16_most_converted (wide);
  gboolean is_invalid =
      g_iconv (converter, &from, &wide->size, &to, &room) == (gsize) -1 && errno == EILSEQ;
  memmove (wide->data, from, wide->size);
  *size = (gsize) (to - (char *) out);
  if (is_invalid)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "the UTF-16 text has an invalid character; save it again as UTF-8");
  if (is_last && wide->size > 0)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "the input ends inside a UTF-16 character; it is truncated, so copy or write "
                     "it again");
  return TRUE;
}
