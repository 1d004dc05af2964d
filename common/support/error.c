#include "support/error.h"

/* G_DEFINE_QUARK is not atomic, and several threads may fail at once. */
GQuark
odm_job_error_quark (void)
{
  static GQuark quark;
  if (g_atomic_int_get (&quark) == 0)
    g_atomic_int_set (&quark, g_quark_from_static_string ("odm_job_error"));
  return (GQuark) g_atomic_int_get (&quark);
}

gboolean
odm_fail (GError **error, OdmJobError code, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_propagate_error (error, g_error_new_valist (ODM_JOB_ERROR, (int) code, format, arguments));
  va_end (arguments);
  return FALSE;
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

OdmShortText
odm_count_text (guint64 count)
{
  OdmShortText result = { 0 };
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

static OdmFrontEnd this_front_end;

void
odm_set_front_end (OdmFrontEnd front_end)
{
  this_front_end = front_end;
}

OdmFrontEnd
odm_get_front_end (void)
{
  return this_front_end;
}

const char *
odm_advice (OdmAdvice advice)
{
  static const char *const texts[][ODM_N_FRONT_ENDS] = {
    [ODM_ADVICE_QUERY_FIELDS] = { "set fields on the source", "pass fields to match" },
    [ODM_ADVICE_SAVED_HISTORY] = { "which only history= opens, and only as a plain file; give the "
                                   "trips that it was made from",
                                   "which only History opens, before any other kind of trips, and "
                                   "only as a plain file; pass it first, as in History([saved, "
                                   "more])" },
    [ODM_ADVICE_CUT_FIXES] = { "cut them into trips with odmatch trips or tripcut",
                               "cut them into trips with cut_trips" },
    [ODM_ADVICE_ADD_SOURCE] = { "put msgpacksrc before this element" },
    [ODM_ADVICE_ADD_MATCHER] = { "put odmatchgpu before this element" },
    [ODM_ADVICE_ADD_MATCH_LIST] = { "put odmatchgpu list-matches=N before this element",
                                    "set list_matches" },
    [ODM_ADVICE_ADD_REDUCER] = { "put etareduce before this element" },
    [ODM_ADVICE_ADD_MATCHER_AND_REDUCER] = { "put odmatchgpu ! etareduce before this element" },
    [ODM_ADVICE_ADD_MODEL] = { "put etareduce model=FILE before this element", "set model" },
  };
  return texts[advice][this_front_end];
}
