#include "read/dialect/values/text.h"

/* So many digits, and the power of ten that scales them, are exact in a double. */
#define EXACT_DIGITS 15

/* No more digits than this can overflow. */
#define SAFE_DIGITS ((gsize) 19)

/* NumPy prints nine digits, so only larger ids can have lost some to an exponent. */
#define SMALLEST_ROUNDED_ID 1e9

OdmText
odm_text_trim (OdmText text)
{
  while (text.at < text.end && g_ascii_isspace (*text.at))
    text.at++;
  while (text.at < text.end && g_ascii_isspace (text.end[-1]))
    text.end--;
  return text;
}

OdmText
odm_text_skip_blanks (OdmText text)
{
  while (text.at < text.end) {
    if (g_ascii_isspace (*text.at))
      text.at++;
    else if (odm_text_starts_with (text, ODM_BYTE_ORDER_MARK))
      text.at += strlen (ODM_BYTE_ORDER_MARK);
    else
      break;
  }
  return text;
}

gboolean
odm_text_is_word (OdmText text, const char *word)
{
  return odm_text_size (text) == strlen (word)
         && g_ascii_strncasecmp (text.at, word, strlen (word)) == 0;
}

/* ---- Escapes ---- */

static gboolean
take_code (OdmText *text, const char *lead, gsize n_digits, gunichar *code)
{
  if (!odm_text_starts_with (*text, lead) || odm_text_size (*text) < 2 + n_digits)
    return FALSE;
  *code = 0;
  for (const char *digit = text->at + 2; digit < text->at + 2 + n_digits; digit++) {
    if (!g_ascii_isxdigit (*digit))
      return FALSE;
    *code = *code << 4 | (gunichar) g_ascii_xdigit_value (*digit);
  }
  text->at += 2 + n_digits;
  return TRUE;
}

static gunichar
join_surrogates (OdmText *text, gunichar high)
{
  OdmText rest = *text;
  gunichar low;
  if ((high & ~0x3ffU) != 0xd800 || !take_code (&rest, "\\u", 4, &low) || (low & ~0x3ffU) != 0xdc00)
    return high;
  *text = rest;
  return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}

/* No escape is shorter than what it stands for. */
static char *
resolve_escape (OdmText *text, char *out)
{
  static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
  gunichar code;
  if (take_code (text, "\\u", 4, &code) || take_code (text, "\\x", 2, &code)
      || take_code (text, "\\U", 8, &code))
    return out + g_unichar_to_utf8 (join_surrogates (text, code), out);
  const char *letter = memchr (letters, text->at[1], sizeof letters - 1);
  *out = *(letter ? &controls[letter - letters] : &text->at[1]);
  text->at += 2;
  return out + 1;
}

OdmText
odm_text_unescape (OdmText text, GStringChunk *texts)
{
  char *start = g_string_chunk_insert_len (texts, text.at, text.end - text.at), *out = start;
  while (text.at < text.end) {
    if (*text.at == '\\' && odm_text_size (text) > 1)
      out = resolve_escape (&text, out);
    else
      *out++ = *text.at++;
  }
  return (OdmText){ start, out };
}

/* ---- Numbers ---- */

typedef struct {
  guint64 digits;
  gsize n_digits, n_decimals;
  gboolean is_negative, has_point, has_exponent, has_overflowed;
} Decimal;

static inline gsize
take_digits (OdmText *text, Decimal *decimal)
{
  const char *start = text->at, *at = start;
  const char *safe_end =
      start + MIN (odm_text_size (*text), SAFE_DIGITS - MIN (decimal->n_digits, SAFE_DIGITS));
  for (; at < safe_end && odm_is_digit (*at); at++)
    decimal->digits = 10 * decimal->digits + (guint64) (*at - '0');
  for (; at >= safe_end && at < text->end && odm_is_digit (*at); at++)
    decimal->has_overflowed |=
        !g_uint64_checked_mul (&decimal->digits, decimal->digits, 10)
        || !g_uint64_checked_add (&decimal->digits, decimal->digits, (guint64) (*at - '0'));
  text->at = at;
  decimal->n_digits += (gsize) (text->at - start);
  return (gsize) (text->at - start);
}

static inline gboolean
take_char (OdmText *text, char c)
{
  gboolean is_there = text->at < text->end && *text->at == c;
  text->at += is_there ? 1 : 0;
  return is_there;
}

static inline gboolean
scan_decimal (OdmText text, Decimal *decimal)
{
  *decimal = (Decimal){ .is_negative = take_char (&text, '-') };
  if (!decimal->is_negative)
    take_char (&text, '+');
  take_digits (&text, decimal);
  if ((decimal->has_point = take_char (&text, '.')))
    decimal->n_decimals = take_digits (&text, decimal);
  if ((decimal->has_exponent = take_char (&text, 'e') || take_char (&text, 'E'))) {
    if (!take_char (&text, '-'))
      take_char (&text, '+');
    if (take_digits (&text, &(Decimal){ 0 }) == 0)
      return FALSE;
  }
  return decimal->n_digits > 0 && text.at == text.end;
}

/* One division of two exact numbers rounds as strtod does, in a fraction of its time. */
static double
to_real (OdmText text, const Decimal *decimal)
{
  static const double powers[EXACT_DIGITS + 1] = { 1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                   1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15 };
  if (decimal->n_digits <= EXACT_DIGITS && !decimal->has_exponent) {
    double magnitude = (double) decimal->digits / powers[decimal->n_decimals];
    return decimal->is_negative ? -magnitude : magnitude;
  }
  g_autofree char *terminated = g_strndup (text.at, odm_text_size (text));
  return g_ascii_strtod (terminated, NULL);
}

static inline OdmValue
to_value (OdmText text, const Decimal *decimal)
{
  guint64 digits = decimal->digits;
  if (decimal->has_point || decimal->has_exponent || decimal->has_overflowed
      || (decimal->is_negative && digits > (guint64) G_MAXINT64 + 1))
    return (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = to_real (text, decimal) };
  if (decimal->is_negative)
    return (OdmValue){ .kind = ODM_VALUE_SIGNED, .integer = (gint64) (0 - digits) };
  return (OdmValue){ .kind = digits > G_MAXINT64 ? ODM_VALUE_UNSIGNED : ODM_VALUE_SIGNED,
                     .integer = (gint64) digits };
}

gboolean
odm_text_parse_number (OdmText text, OdmValue *value)
{
  Decimal decimal;
  if (!scan_decimal (text, &decimal))
    return FALSE;
  *value = to_value (text, &decimal);
  return TRUE;
}

/* ---- Bare words ---- */

/* np.int64(10) is how NumPy 2 prints 10 inside a list. */
static OdmText
unwrap_numpy_scalar (OdmText text)
{
  const char *opening = odm_text_starts_with (text, "np.") ? odm_text_find (text, '(') : NULL;
  return opening && text.end[-1] == ')' ? (OdmText){ opening + 1, text.end - 1 } : text;
}

/* A spreadsheet's errors, in any language, are like #REF!, #NAME? or #N/A. Only the last has no end
 * mark, and must be told from a name like #AB. */
static gboolean
is_spreadsheet_error (OdmText text)
{
  static const char *const unmarked[] = { "#n/a", "#nv",  "#nb",       "#n/b",
                                          "#nd",  "#n/d", "#i/t",      "#yok",
                                          "#Н/Д", "#Δ/Υ", "#HIÁNYZIK", "#NENÍ_K_DISPOZICI" };
  for (gsize i = 0; i < G_N_ELEMENTS (unmarked); i++)
    if (odm_text_is_word (text, unmarked[i]))
      return TRUE;
  return odm_text_size (text) > 3 && (text.end[-1] == '!' || text.end[-1] == '?');
}

static OdmValue
to_word (OdmText text)
{
  static const char *const missing[] = { "", "nan", "nat", "null", "none", "na", "<na>", "\\n" };
  gboolean is_missing = odm_text_starts_with (text, "#") && is_spreadsheet_error (text);
  for (gsize i = 0; i < G_N_ELEMENTS (missing) && odm_text_size (text) <= 4; i++)
    is_missing |= odm_text_is_word (text, missing[i]);
  return is_missing ? (OdmValue){ .kind = ODM_VALUE_NIL } : odm_text_as_string (text);
}

gboolean
odm_text_parse_boolean (OdmText text, gboolean *is_true)
{
  static const char *const words[] = { "false", "true", "no", "yes", "f", "t" };
  for (gsize i = 0; i < G_N_ELEMENTS (words); i++) {
    *is_true = i % 2 == 1;
    if (odm_text_is_word (text, words[i]))
      return TRUE;
  }
  return FALSE;
}

OdmValue
odm_text_to_quantity (OdmText text)
{
  Decimal decimal;
  if (G_LIKELY (scan_decimal (text, &decimal)))
    return to_value (text, &decimal);
  OdmText word = unwrap_numpy_scalar (text);
  OdmValue value;
  if (word.at == text.at || !odm_text_parse_number (word, &value))
    return to_word (word);
  if (value.kind == ODM_VALUE_FLOAT64 && odm_text_starts_with (text, "np.float32"))
    value.kind = ODM_VALUE_FLOAT32;
  return value;
}

/* Words such as 007, +7 and 12e3 are names that only look like numbers. */
static gboolean
is_name (OdmText text, const Decimal *decimal, const OdmValue *number)
{
  if (decimal->has_exponent)
    return !decimal->has_point && !odm_text_find (text, '+');
  if (decimal->has_point)
    return FALSE;
  return number->kind == ODM_VALUE_FLOAT64 || *text.at == '+'
         || (*(text.end - decimal->n_digits) == '0' && odm_text_size (text) > 1);
}

/* A spreadsheet saves 123456789012 as 1.23457E+11. */
static gboolean
has_lost_digits (const Decimal *decimal, double real)
{
  double magnitude = ABS (real);
  return decimal->has_exponent && magnitude >= SMALLEST_ROUNDED_ID
         && (double) decimal->digits < magnitude;
}

OdmValue
odm_text_to_id (OdmText text)
{
  OdmText word = unwrap_numpy_scalar (text);
  Decimal decimal;
  if (!scan_decimal (word, &decimal))
    return to_word (word);
  OdmValue value = to_value (word, &decimal);
  if (is_name (word, &decimal, &value))
    return odm_text_as_string (word);
  if (value.kind != ODM_VALUE_FLOAT64)
    return value;
  if (has_lost_digits (&decimal, value.real))
    return (OdmValue){ .kind = ODM_VALUE_ROUNDED, .real = value.real };
  if (odm_text_starts_with (text, "np.float32"))
    value.kind = ODM_VALUE_FLOAT32;
  return value;
}
