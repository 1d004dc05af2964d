/* How a table parts and quotes its cells, and what its first lines hold. */
#pragma once

#include "read/dialect/values/cells.h"
#include "read/format.h"

#define ODM_CSV_NAME_MARK "\x1f"
#define ODM_CSV_LONGEST_NAME 256

/* Spaces come last, as they part cells only where nothing else does. */
#define ODM_CSV_MARKS "\t,;|"
#define ODM_CSV_DELIMITERS ODM_CSV_MARKS " "

typedef struct {
  OdmText text; /* without its quotes and the space around it */
  gboolean has_doubled_quotes;
} OdmCsvCell;

typedef enum {
  ODM_CELL_BEFORE_MORE,
  ODM_CELL_ENDS_LINE,
  ODM_CELL_ENDS_TEXT,
  ODM_CELL_UNCLOSED,
  ODM_CELL_STRAY_QUOTE,
} OdmCsvCellEnd;

static inline gboolean
odm_ends_line (char c)
{
  return c == '\n' || c == '\r';
}

static inline void
odm_csv_skip_spaces (OdmText *text)
{
  while (text->at < text->end && *text->at == ' ')
    text->at++;
}

static inline gboolean
odm_csv_take_quoted (OdmText *text, OdmCsvCell *cell)
{
  cell->text.at = ++text->at;
  for (const char *quote; (quote = odm_text_find (*text, '"')); text->at++) {
    text->at = quote + 1;
    if (text->at == text->end || *text->at != '"') {
      cell->text.end = quote;
      return TRUE;
    }
    cell->has_doubled_quotes = TRUE;
  }
  return FALSE;
}

static ODM_ALWAYS_INLINE OdmCsvCellEnd
odm_csv_take_cell (OdmText *text, char delimiter, OdmCsvCell *cell)
{
  odm_csv_skip_spaces (text);
  *cell = (OdmCsvCell){ .text = { text->at, text->at } };
  if (text->at == text->end || *text->at != '"') {
    for (;; text->at++) {
      odm_text_skip_to (text, delimiter, delimiter);
      if (text->at == text->end || *text->at == delimiter || odm_ends_line (*text->at))
        break;
    }
    cell->text.end = text->at;
  } else if (!odm_csv_take_quoted (text, cell)) {
    cell->text.end = cell->text.at;
    return ODM_CELL_UNCLOSED;
  } else if (delimiter != ' ') {
    odm_csv_skip_spaces (text);
  }
  cell->text = odm_text_trim (cell->text);
  if (text->at == text->end)
    return ODM_CELL_ENDS_TEXT;
  char next = *text->at++;
  return next == delimiter      ? ODM_CELL_BEFORE_MORE
         : odm_ends_line (next) ? ODM_CELL_ENDS_LINE
                                : ODM_CELL_STRAY_QUOTE;
}

/* Without its doubled quotes; it then lives in `texts`. */
static inline OdmText
odm_csv_get_text (const OdmCsvCell *cell, GStringChunk *texts)
{
  OdmText text = cell->text;
  if (G_LIKELY (!cell->has_doubled_quotes))
    return text;
  char *start = g_string_chunk_insert_len (texts, text.at, text.end - text.at), *out = start;
  for (; text.at < text.end; text.at += *text.at == '"' ? 2 : 1)
    *out++ = *text.at;
  return (OdmText){ start, out };
}

/* The cells of a line. */
GStrv odm_csv_split (OdmText line, char delimiter);

/* The cells of a line, by the delimiter that gives the most. */
GStrv odm_csv_split_most (OdmText line, char *chosen);

/* Whether a cell is unlike a column's name. */
gboolean odm_csv_is_value (OdmText cell);

guint odm_csv_count_values (GStrv cells);

/* A title has spaces too, so the next line must be a row with as many cells, and mostly values. */
gboolean odm_csv_is_spaced_table (OdmText line, OdmText rows);

/* Checks the names, with the values of the whole rows that are in hand. */
gboolean odm_csv_check_names (const char *const *names, char delimiter, OdmText rows,
                              const OdmCursor *cursor, GError **error);
