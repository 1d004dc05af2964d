/* Values as text spells them. */
#pragma once

#include <string.h>

#include "read/value.h"
#include "support/inline.h"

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

/* ---- Eight bytes at a time, with the first as the lowest ---- */

#define ODM_EACH_BYTE(byte) (G_GUINT64_CONSTANT (0x0101010101010101) * (guint8) (byte))

static inline guint64
odm_load_bytes (const char *at, gsize count)
{
  guint64 word = 0;
  memcpy (&word, at, count);
  return GUINT64_FROM_LE (word);
}

/* Zeros follow the text's end. The parts of a short text overlap. */
static ODM_ALWAYS_INLINE guint64
odm_text_peek (OdmText text)
{
  gsize size = odm_text_size (text);
  if (size >= 8)
    return odm_load_bytes (text.at, 8);
  if (size >= 4)
    return odm_load_bytes (text.at, 4) | odm_load_bytes (text.end - 4, 4) << 8 * (size - 4);
  if (size >= 2)
    return odm_load_bytes (text.at, 2) | odm_load_bytes (text.end - 2, 2) << 8 * (size - 2);
  return size > 0 ? (guint8) *text.at : 0;
}

/* A byte is marked by its top bit. Only the first mark is sure. */
static inline guint64
odm_mark_below (guint64 word, guint8 limit)
{
  return (word - ODM_EACH_BYTE (limit)) & ~word;
}

static inline guint64
odm_mark_equal (guint64 word, char c)
{
  return odm_mark_below (word ^ ODM_EACH_BYTE (c), 1);
}

/* The bytes before the first mark. */
static inline guint
odm_count_unmarked (guint64 marks)
{
  marks &= ODM_EACH_BYTE (0x80);
  return marks ? (guint) __builtin_ctzll (marks) / 8 : 8;
}

/* Moves to the next control character or either of these, or to the end. */
static ODM_ALWAYS_INLINE void
odm_text_skip_to (OdmText *text, char one, char other)
{
  for (;; text->at += sizeof (guint64)) {
    guint64 word = odm_text_peek (*text);
    guint count = odm_count_unmarked (odm_mark_below (word, ' ') | odm_mark_equal (word, one)
                                      | odm_mark_equal (word, other));
    if (count < sizeof word) {
      text->at += count;
      return;
    }
  }
}

/* ---- Words and numbers ---- */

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
