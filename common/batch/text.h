/* Values as text, alike in CSV and JSON Lines and in every locale. */
#pragma once

#include "batch/column.h"
#include "support/bytes.h"

static inline void
odm_print_char (OdmBytes *bytes, char c)
{
  *(char *) odm_bytes_extend (bytes, 1) = c;
}

static inline void
odm_print_word (OdmBytes *bytes, const char *word)
{
  odm_bytes_append (bytes, word, strlen (word));
}

/* Sets the span if the row holds a string, as an id may. */
gboolean odm_column_find_text (const OdmColumn *column, gsize row, OdmSpan *text);

/* Adds the text as valid UTF-8: any other byte, and NUL, is spelt \xNN. `add_ascii` adds each ASCII
 * character, with the escapes of its format. */
void odm_print_text (OdmBytes *bytes, OdmSpan text, void (*add_ascii) (OdmBytes *bytes, char c));

void odm_print_json_name (OdmBytes *bytes, const char *name);

/* A float reads back as the same bits; one that is not finite is null. Times are in ISO 8601, and
 * durations in seconds. */
void odm_print_json (OdmBytes *bytes, const OdmColumn *column, gsize row);

/* The same for a value that is there and is no string, but a time has no quotes. */
void odm_print_bare (OdmBytes *bytes, const OdmColumn *column, gsize row);
