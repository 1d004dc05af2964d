/* Numbers in decimal digits. Most of a table's text is these, so they are read eight at a time, and
 * inline. */
#pragma once

#include "read/dialect/values/swar.h"

/* Whole numbers up to this, and these powers of ten, are exact in a double. */
#define ODM_LARGEST_EXACT ((guint64) 1 << 53)
#define ODM_N_POWERS 20

extern const guint64 odm_powers_of_ten[ODM_N_POWERS];
extern const double odm_real_powers_of_ten[ODM_N_POWERS];

typedef struct {
  OdmText text;
  guint64 digits; /* without the point */
  gsize n_digits, n_decimals;
  /* Test them together with |. For || GCC loads two as one word, which stalls as a value would. */
  gboolean is_negative, has_point, has_exponent, has_overflowed;
} OdmDecimal;

/* Each byte is a digit's value, and the lowest byte counts most. */
static inline guint64
odm_add_up_digits (guint64 word)
{
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  return (word * 10000 + (word >> 32)) & 0xffffffff;
}

static ODM_ALWAYS_INLINE gsize
odm_decimal_take_digits (OdmDecimal *decimal, OdmText *text)
{
  const char *start = text->at;
  for (guint count = sizeof (guint64); count == sizeof (guint64); text->at += count) {
    guint64 word = odm_text_peek (*text) ^ ODM_EACH_BYTE ('0');
    count = odm_count_unmarked (word | (word + ODM_EACH_BYTE (0x80 - 10)));
    if (count == 0)
      break;
    decimal->has_overflowed |=
        !g_uint64_checked_mul (&decimal->digits, decimal->digits, odm_powers_of_ten[count])
        || !g_uint64_checked_add (&decimal->digits, decimal->digits,
                                  odm_add_up_digits (word << (64 - 8 * count)));
  }
  decimal->n_digits += (gsize) (text->at - start);
  return (gsize) (text->at - start);
}

/* The number that the text starts with, with any sign, point and exponent. */
static ODM_ALWAYS_INLINE gboolean
odm_decimal_scan (OdmDecimal *decimal, OdmText text)
{
  *decimal = (OdmDecimal){ .text = text };
  decimal->is_negative = odm_take_char (&text, '-');
  if (!decimal->is_negative)
    odm_take_char (&text, '+');
  odm_decimal_take_digits (decimal, &text);
  if ((decimal->has_point = odm_take_char (&text, '.')))
    decimal->n_decimals = odm_decimal_take_digits (decimal, &text);
  decimal->has_exponent = odm_take_char (&text, 'e') || odm_take_char (&text, 'E');
  if (G_UNLIKELY (decimal->has_exponent)) {
    if (!odm_take_char (&text, '-'))
      odm_take_char (&text, '+');
    if (odm_decimal_take_digits (&(OdmDecimal){ 0 }, &text) == 0)
      return FALSE;
  }
  decimal->text.end = text.at;
  return decimal->n_digits > 0;
}

static ODM_ALWAYS_INLINE gboolean
odm_decimal_scan_whole (OdmDecimal *decimal, OdmText text)
{
  return odm_decimal_scan (decimal, text) && decimal->text.end == text.end;
}

/* Both round as strtod does. */
double odm_divide_digits (guint64 digits, gsize n_decimals);
double odm_read_any_decimal (OdmText text);

static ODM_ALWAYS_INLINE double
odm_decimal_to_real (const OdmDecimal *decimal)
{
  if (G_UNLIKELY (decimal->has_exponent | decimal->has_overflowed
                  || decimal->n_decimals >= ODM_N_POWERS))
    return odm_read_any_decimal (decimal->text);
  double magnitude =
      decimal->digits <= ODM_LARGEST_EXACT
          ? (double) (gint64) decimal->digits / odm_real_powers_of_ten[decimal->n_decimals]
          : odm_divide_digits (decimal->digits, decimal->n_decimals);
  return decimal->is_negative ? -magnitude : magnitude;
}

/* Field by field, for the reason that odm_value_copy gives. */
static ODM_ALWAYS_INLINE void
odm_decimal_to_value (const OdmDecimal *decimal, OdmValue *value)
{
  guint64 digits = decimal->digits;
  value->size = 0;
  if (decimal->has_point | decimal->has_exponent | decimal->has_overflowed
      || (decimal->is_negative && digits > (guint64) G_MAXINT64 + 1)) {
    value->kind = ODM_VALUE_FLOAT64;
    value->real = odm_decimal_to_real (decimal);
    return;
  }
  value->kind =
      digits > G_MAXINT64 && !decimal->is_negative ? ODM_VALUE_UNSIGNED : ODM_VALUE_SIGNED;
  value->integer = (gint64) (decimal->is_negative ? 0 - digits : digits);
}
