#include "read/dialect/values/decimals.h"

#include <math.h>

#define POWERS(type)                                                                               \
  {                                                                                                \
    (type) 1e0, (type) 1e1, (type) 1e2, (type) 1e3, (type) 1e4, (type) 1e5, (type) 1e6,            \
        (type) 1e7, (type) 1e8, (type) 1e9, (type) 1e10, (type) 1e11, (type) 1e12, (type) 1e13,    \
        (type) 1e14, (type) 1e15, (type) 1e16, (type) 1e17, (type) 1e18, (type) 1e19               \
  }

const guint64 odm_powers_of_ten[] = POWERS (guint64);
const double odm_real_powers_of_ten[] = POWERS (double);

/* Python prints up to 17 digits, which a double cannot take whole. This quotient has ten bits more
 * than a double, and its last says whether anything remains, so it is rounded only once. */
double
odm_divide_digits (guint64 digits, gsize n_decimals)
{
  int up = __builtin_clzll (digits), down = __builtin_clzll (odm_powers_of_ten[n_decimals]);
  unsigned __int128 dividend = (unsigned __int128) (digits << up) << 63;
  guint64 divisor = odm_powers_of_ten[n_decimals] << down;
  guint64 quotient = (guint64) (dividend / divisor);
  return ldexp ((double) (quotient | ((unsigned __int128) quotient * divisor != dividend)),
                down - up - 63);
}

double
odm_read_any_decimal (OdmText text)
{
  g_autofree char *terminated = g_strndup (text.at, odm_text_size (text));
  return g_ascii_strtod (terminated, NULL);
}

gboolean
odm_text_parse_number (OdmText text, OdmValue *value)
{
  OdmDecimal decimal;
  if (!odm_decimal_scan_whole (&decimal, text))
    return FALSE;
  odm_decimal_to_value (&decimal, value);
  return TRUE;
}
