#include "read/format.h"

#include "support/error.h"

gboolean
odm_format_parse (const OdmFormat *format, OdmCursor *cursor, GError **error)
{
  gboolean is_sound = format->parse (cursor, error);
  odm_rows_flush (cursor->rows);
  return is_sound;
}

gboolean
odm_format_may_end (const OdmFormat *format, const OdmFormatState *state, GError **error)
{
  return !format->may_end || format->may_end (state, error);
}

gboolean
odm_guess_next_line (OdmCursor *cursor)
{
  const char *newline = odm_text_find (odm_cursor_get_text (cursor), '\n');
  if (newline)
    cursor->at = (const guint8 *) newline + 1;
  return newline != NULL;
}

gboolean
odm_fail_record_too_large (GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the record is larger than the limit of 64 MiB; if it is not meant to be, the "
                   "file is damaged");
}

gboolean
odm_fail_list_too_long (const OdmSchema *schema, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "the %s has more than the limit of %s %s; if it is not meant to, the file "
                   "is damaged",
                   schema->type->one, ODM_COUNT (ODM_LONGEST_LIST), schema->type->marker);
}

gboolean
odm_fail_truncated (const OdmCursor *cursor, GError **error)
{
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "the input ends inside this record, at byte %s; it is truncated, so copy or write it again",
      ODM_COUNT (cursor->end_offset));
}
