/* Searches text eight bytes at a time, in a word whose lowest byte is the first. */
#pragma once

#include "read/dialect/values/text.h"
#include "support/inline.h"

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
