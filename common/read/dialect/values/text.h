/* Values as text spells them. */
#pragma once

#include <string.h>

#include "read/value.h"

#define ODM_BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
  const char *at, *end;
} OdmText;

static inline OdmText
odm_text_from (const char *terminated)
{
  return (OdmText){ terminated, terminated + strlen (terminated) };
}

static inline gsize
odm_text_size (OdmText text)
{
  return (gsize) (text.end - text.at);
}

static inline gboolean
odm_is_digit (char c)
{
  return c >= '0' && c <= '9';
}

static inline const char *
odm_text_find (OdmText text, char c)
{
  return memchr (text.at, c, odm_text_size (text));
}

static inline gboolean
odm_text_starts_with (OdmText text, const char *start)
{
  return odm_text_size (text) >= strlen (start) && memcmp (text.at, start, strlen (start)) == 0;
}

static inline void
odm_text_skip_byte_order_mark (OdmText *text)
{
  if (odm_text_starts_with (*text, ODM_BYTE_ORDER_MARK))
    text->at += strlen (ODM_BYTE_ORDER_MARK);
}

static inline OdmValue
odm_text_as_string (OdmText text)
{
  return (OdmValue){ .kind = ODM_VALUE_STRING, .text = text.at, .size = odm_text_size (text) };
}

/* Of a string. */
static inline OdmText
odm_text_of (const OdmValue *string)
{
  return (OdmText){ string->text, string->text + string->size };
}

static inline gboolean
odm_take_char (OdmText *text, char c)
{
  gboolean is_there = text->at < text->end && *text->at == c;
  text->at += is_there ? 1 : 0;
  return is_there;
}

static inline OdmText
odm_text_trim (OdmText text)
{
  while (text.at < text.end && G_UNLIKELY ((guint8) *text.at <= ' ') && g_ascii_isspace (*text.at))
    text.at++;
  while (text.at < text.end && G_UNLIKELY ((guint8) text.end[-1] <= ' ')
         && g_ascii_isspace (text.end[-1]))
    text.end--;
  return text;
}

/* Moves past white space and byte order marks. */
OdmText odm_text_skip_blanks (OdmText text);

/* In any case. */
gboolean odm_text_is_word (OdmText text, const char *word);

/* Resolves the backslash escapes of JSON and Python. The result lives in `texts`. */
OdmText odm_text_unescape (OdmText text, GStringChunk *texts);

/* A decimal number with an optional sign, point and exponent, whatever the locale. */
gboolean odm_text_parse_number (OdmText text, OdmValue *value);

/* Reads true, false, yes, no, t and f, in any case. */
gboolean odm_text_parse_boolean (OdmText text, gboolean *is_true);

/* What a bare word of a table is, where it should be a number, and where it should be an id. */
OdmValue odm_text_to_quantity (OdmText text);
OdmValue odm_text_to_id (OdmText text);
