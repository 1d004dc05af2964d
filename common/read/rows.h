/* Records -> checked columns -> blocks. Every input comes this way, from bytes or from memory. */
#pragma once

#include "read/faults.h"
#include "read/records.h"

/* What some records of one input became. */
typedef struct {
  GBytes *block; /* NULL without rows */
  gsize n_rows;
  guint64 n_records;
  OdmFaults bad_records, bad_values;
  OdmKeysSeen seen;
  OdmColumnStats stats;
  OdmHabits habits;
  gboolean has_row_numbers;
} OdmParsed;

typedef struct {
  OdmRecords records; /* the format fills these */
  OdmParsed parsed;   /* as of the last flush */
  OdmColumnBuilder *table;
  OdmBytes zeros; /* for blank columns */
  guint32 timed;  /* the fields of times, as the rows may outlive the schema */

  /* For keep/kept.h. */
  OdmColumnBuilder *kept;
  GPtrArray *kept_by_place; /* the column for each cell of a CSV row, or NULL */
  const char *kept_names;   /* of the header that those are for */
} OdmRows;

/* Borrows the schema. */
OdmRows *odm_rows_new (const OdmSchema *schema);
void odm_rows_free (OdmRows *rows);

/* Begins another input, whose path may be NULL. A date in the file's name is the day that times of
 * day count from. */
void odm_rows_set_file (OdmRows *rows, const char *path);

/* Adds the current record. A bad record is only counted; failure ends the input. */
gboolean odm_rows_add (OdmRows *rows, guint64 byte, GError **error);

/* Adds so many records at once, all of whose values are in typed columns. None may be waiting. */
void odm_rows_add_typed (OdmRows *rows, gsize count);

/* Checks the records that were added and makes rows of them. Call it before their bytes go. */
void odm_rows_flush (OdmRows *rows);

/* Makes a bad record of a query that no format could read. It has no id. */
void odm_rows_add_unreadable (OdmRows *rows, guint64 byte, const char *cause);

/* The row that the next record gets, if none is dropped. */
static inline gsize
odm_rows_count (const OdmRows *rows)
{
  return rows->parsed.n_rows + rows->records.length;
}

/* A point to go back to, until the rows are taken. */
typedef struct {
  gsize n_rows;
  guint64 n_records, n_bad_records, n_bad_values;
  OdmKeysSeen seen;
  OdmColumnStats stats;
} OdmRowsMark;

OdmRowsMark odm_rows_mark (const OdmRows *rows);

/* Forgets the records since the mark, and their faults. */
void odm_rows_go_back (OdmRows *rows, const OdmRowsMark *mark);

/* Drops all but the first rows. Their records and faults still count. */
void odm_rows_keep (OdmRows *rows, gsize n_rows);

/* Hands over the rows so far and starts afresh. */
OdmParsed odm_rows_take (OdmRows *rows);

/* A block of the rows so far, even if there are none. */
GBytes *odm_rows_to_block (OdmRows *rows);

/* Row numbers that stand in for ids start at 0 in each block until its place is known. */
void odm_parsed_number_rows (OdmParsed *parsed, guint64 first_record);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmRows, odm_rows_free)
