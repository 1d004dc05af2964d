/* How a table parts and quotes its cells, and which of its lines is the header. */
#pragma once

#include "read/dialect/cells.h"
#include "read/format.h"

#define ODM_CSV_NAME_MARK "\x1f"

typedef struct {
  char delimiter; /* 0 before the header */
  OdmNumberStyle style;
  gboolean has_rows;
  gsize n_cells; /* up to the last that has a name */
  gsize n_columns;
  struct {
    guint32 key, index;        /* among the schema's keys, and among the cells */
  } columns[ODM_MOST_COLUMNS]; /* those that we read, from left to right */
  const OdmKey *repeated_key;
  const char *names; /* NULL unless columns are kept; interned, each after ODM_CSV_NAME_MARK */
} OdmCsvHeader;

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

OdmCsvCellEnd odm_csv_take_cell (OdmText *text, char delimiter, OdmCsvCell *cell);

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

/* Moves past the first line that names a marker, or stays until that line is whole. If the schema
 * has a header, there need be no such line. */
gboolean odm_csv_find_header (OdmCursor *cursor, OdmCsvHeader *header, GError **error);

/* Replaces the header if a line among the rows is another. `cells` are those of its columns. */
gboolean odm_csv_take_later_header (OdmCsvHeader *header, OdmText line, const OdmCsvCell *cells,
                                    const OdmSchema *schema);
