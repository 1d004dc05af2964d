/* Arrow record batches as an input format, through the C data interface. */
#pragma once

#include "read/formats/arrow-view.h"
#include "read/rows.h"

/* A column has a type that cannot hold its field. */
#define ODM_TYPE_ERROR (odm_type_error_quark ())
GQuark odm_type_error_quark (void);

#define ODM_MOST_PARENTS 4

typedef struct {
  const OdmKey *key;
  const OdmArrowView *view;                          /* NULL for a column that is not stored */
  const OdmArrowView *parents[ODM_MOST_PARENTS + 1]; /* the structs around it, from the outermost */
  OdmValue first; /* of such a column; an integer grows by `step` with each row */
  gint64 step;
} OdmArrowColumn;

typedef struct {
  const OdmArrowView *view;
  OdmArrowColumn columns[ODM_MOST_COLUMNS];
  gsize n_columns;
  guint32 shared_fields; /* those that have two columns */
  OdmKeysSeen seen;      /* of structs that are points, and so are read by their members */
} OdmArrowTable;

/* Finds the columns of a record batch that hold the schema's fields. Borrows the view. */
gboolean odm_arrow_table_init (OdmArrowTable *table, const OdmArrowView *view,
                               const OdmSchema *schema, GError **error);

/* Adds a column that is not stored. */
gboolean odm_arrow_table_add (OdmArrowTable *table, OdmArrowColumn column, const OdmSchema *schema,
                              GError **error);

/* Adds rows first .. end - 1 of an OdmArrowTable as records. Any thread may, each with rows of its
 * own. */
gboolean odm_arrow_table_read (gconstpointer table, gsize first, gsize end, OdmRows *rows,
                               GError **error);

/* Without a schema: copies columns of numbers and strings as they are. NaN is a missing value. */
GBytes *odm_arrow_to_block (const OdmArrowSchema *types, const OdmArrowArray *array,
                            OdmBlockRole role, GError **error);
