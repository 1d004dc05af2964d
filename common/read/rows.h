/* Records -> columns: where every format's values get their meaning. arrow/plain.c must agree. */
#pragma once

#include "batch/column-builder.h"
#include "read/faults.h"
#include "read/record.h"

/* What a history needs of a trip. A record that lacks it is left out. */
typedef struct {
  guint window; /* links between the two windows are checked, then dropped */
  gboolean needs_depart, needs_order_id;
} OdmHistoryNeeds;

/* What some records of one input became. */
typedef struct {
  GBytes *block; /* NULL without rows */
  gsize n_rows;
  guint64 n_records;
  OdmFaults bad_records, bad_values;
  guint fields_seen; /* a bit a field */
  gboolean has_row_numbers;
} OdmParsed;

typedef struct {
  OdmRecord record; /* the format fills this */
  OdmParsed parsed;
  const OdmHistoryNeeds *history; /* NULL for queries */
  double day_start;
  OdmColumnBuilder *table, *origin, *destination, *links, *columns[ODM_N_FIELDS];
} OdmRows;

OdmRows *odm_rows_new (const OdmFields *fields, const OdmHistoryNeeds *history);
void odm_rows_free (OdmRows *rows);

/* A date in the file's name is the day that slice_id counts from. */
void odm_rows_set_file (OdmRows *rows, const char *path);

/* Makes a row of rows->record. A bad record is only counted; failure ends the input. */
gboolean odm_rows_add (OdmRows *rows, guint64 byte, GError **error);

/* Makes a bad record of a query that no format could read. */
void odm_rows_add_unreadable (OdmRows *rows, guint64 byte, const char *cause);

/* A point to go back to, until the rows are taken. */
typedef struct {
  gsize n_rows;
  guint64 n_records, n_bad_records, n_bad_values;
  guint fields_seen;
} OdmRowsMark;

OdmRowsMark odm_rows_mark (const OdmRows *rows);

/* Forgets the records since the mark, and their faults. */
void odm_rows_go_back (OdmRows *rows, const OdmRowsMark *mark);

/* Drops all but the first rows. Their records and faults still count. */
void odm_rows_keep (OdmRows *rows, gsize n_rows);

/* Hands over the rows so far and starts afresh. */
OdmParsed odm_rows_take (OdmRows *rows);

GBytes *odm_rows_new_empty_block (void);

/* Row numbers that stand in for ids start at 0 in each block until its place is known. */
void odm_parsed_number_rows (OdmParsed *parsed, guint64 first_record);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmRows, odm_rows_free)
