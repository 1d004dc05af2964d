/* Which of a table's lines is the header, and which of its columns are read. */
#pragma once

#include "read/dialect/tables/csv-lines.h"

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

/* Moves past the first line that names a marker, or stays until that line is whole. If the schema
 * has a header, there need be no such line. */
gboolean odm_csv_find_header (OdmCursor *cursor, OdmCsvHeader *header, GError **error);

/* Replaces the header if a line among the rows is another. `cells` are those of its columns. */
gboolean odm_csv_take_later_header (OdmCsvHeader *header, OdmText line, const OdmCsvCell *cells,
                                    const OdmSchema *schema);
