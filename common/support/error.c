#include "support/error.h"

G_DEFINE_QUARK (odm_job_error, odm_job_error)

gboolean
odm_fail (GError **error, OdmJobError code, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_propagate_error (error, g_error_new_valist (ODM_JOB_ERROR, (int) code, format, arguments));
  va_end (arguments);
  return FALSE;
}

gboolean
odm_check_range (const char *setting, gint64 value, gint64 low, gint64 high, GError **error)
{
  if (value >= low && value <= high)
    return TRUE;
  return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                   "%s=%" G_GINT64_FORMAT " is out of range; use %" G_GINT64_FORMAT
                   " to %" G_GINT64_FORMAT,
                   setting, value, low, high);
}

void
odm_warn (const OdmListener *listener, const char *format, ...)
{
  if (!listener->warn)
    return;
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *message = g_strdup_vprintf (format, arguments);
  va_end (arguments);
  listener->warn (message, listener->data);
}

OdmCountText
odm_count_text (guint64 count)
{
  OdmCountText result = { 0 };
  char digits[24];
  int n_digits = g_snprintf (digits, sizeof digits, "%" G_GUINT64_FORMAT, count);
  char *out = result.text;
  for (int i = 0; i < n_digits; i++) {
    if (i > 0 && (n_digits - i) % 3 == 0)
      *out++ = ',';
    *out++ = digits[i];
  }
  return result;
}
