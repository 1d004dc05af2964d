/* Steps through text that has brackets, words and numbers, with any space between them. */
#pragma once

#include "read/dialect/values/decimals.h"

#define ODM_OPENERS "[({"
#define ODM_CLOSERS "])}"

static inline void
odm_skip_space (OdmText *text)
{
  while (text->at < text->end && (guint8) *text->at <= ' ' && g_ascii_isspace (*text->at))
    text->at++;
}

/* Returns the mark that came next, or 0. */
static inline char
odm_take_mark (OdmText *text, const char *marks)
{
  odm_skip_space (text);
  for (; *marks && text->at < text->end; marks++)
    if (*text->at == *marks)
      return *text->at++;
  return '\0';
}

static inline gboolean
odm_take_closer (OdmText *text, char opener)
{
  return odm_take_mark (text,
                        (char[]){ ODM_CLOSERS[strchr (ODM_OPENERS, opener) - ODM_OPENERS], '\0' })
         != '\0';
}

static inline gboolean
odm_take_word (OdmText *text, const char *word)
{
  odm_skip_space (text);
  gboolean is_there =
      odm_text_starts_with (*text, word)
      || (odm_text_size (*text) >= strlen (word) && (*text->at | ' ') == (*word | ' ')
          && g_ascii_strncasecmp (text->at, word, strlen (word)) == 0);
  text->at += is_there ? strlen (word) : 0;
  return is_there;
}

static inline gboolean
odm_take_number (OdmText *text, OdmValue *number)
{
  odm_skip_space (text);
  OdmDecimal decimal;
  if (!odm_decimal_scan (&decimal, *text))
    return FALSE;
  const char *next = decimal.text.end;
  if (next < text->end && (g_ascii_isalpha (*next) || *next == '.' || *next == '-' || *next == '+'))
    return FALSE;
  odm_decimal_to_value (&decimal, number);
  text->at = next;
  return TRUE;
}
