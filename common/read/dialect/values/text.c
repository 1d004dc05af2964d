#include "read/dialect/values/text.h"

#include "read/dialect/values/decimals.h"

/* NumPy prints nine digits, so only larger ids can have lost some to an exponent. */
#define SMALLEST_ROUNDED_ID 1e9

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
  OdmText word = unwrap_numpy_scalar (text);
  OdmValue value = { 0 };
  if (!odm_text_parse_number (word, &value))
    return to_word (word);
  if (value.kind == ODM_VALUE_FLOAT64 && odm_text_starts_with (text, "np.float32"))
    value.kind = ODM_VALUE_FLOAT32;
  return value;
}

/* Words such as 007, +7 and 12e3 are names that only look like numbers. */
static gboolean
is_name (OdmText text, const OdmDecimal *decimal, const OdmValue *number)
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
has_lost_digits (const OdmDecimal *decimal, double real)
{
  double magnitude = ABS (real);
  return decimal->has_exponent && magnitude >= SMALLEST_ROUNDED_ID
         && (double) decimal->digits < magnitude;
}

OdmValue
odm_text_to_id (OdmText text)
{
  OdmText word = unwrap_numpy_scalar (text);
  OdmDecimal decimal;
  if (!odm_decimal_scan_whole (&decimal, word))
    return to_word (word);
  OdmValue value = { 0 };
  odm_decimal_to_value (&decimal, &value);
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
