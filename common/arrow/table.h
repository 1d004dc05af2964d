/* Finds the columns of a record batch that hold a trip's fields, and makes records of its rows. */
#pragma once

#include "arrow/view.h"
#include "read/rows.h"

typedef struct {
  const OdmKey *key;
  const OdmArrowView *view;
} OdmArrowField;

typedef struct {
  OdmArrowView view;
  OdmArrowField fields[ODM_MOST_FIELD_KEYS];
  gsize n_fields;
  const OdmArrowView *routes; /* may be NULL */
} OdmArrowTable;

/* Borrows all three. Clear the table afterwards, even after a failure. */
gboolean odm_arrow_table_init (OdmArrowTable *table, const OdmArrowSchema *schema,
                               const OdmArrowArray *array, const OdmFields *fields,
                               gboolean takes_ends, GError **error);
void odm_arrow_table_clear (OdmArrowTable *table);

/* As odm_rows_add, but every record gets a row. */
gboolean odm_arrow_add_row (OdmRows *rows, GError **error);

/* Adds some of its rows. Routes may lose the links that are more than `reach` from both ends,
 * unless that is 0. */
gboolean odm_arrow_table_read (const OdmArrowTable *table, gsize first, gsize count, gsize reach,
                               OdmRows *rows, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmArrowTable, odm_arrow_table_clear)
