/* The columns that are carried along as the input has them, beside the fields.
 *
 * A format adds a record's values once the record is added. A table's cells keep its types, and
 * those of CSV are text. The values of maps may each have another type, and so form a union.
 * A list among them takes its type from its own items, so it does not depend on its block. */
#pragma once

#include "read/dialect/values/text.h"
#include "read/syntax.h"

/* Leaves the columns that the schema names, without rows or a type. */
void odm_rows_reset_kept (OdmRows *rows);

/* The column for a name in the input, or NULL if it is not kept. */
OdmColumnBuilder *odm_rows_find_kept (OdmRows *rows, OdmText name);

/* The same for each of a table's names, which must differ. */
gboolean odm_rows_find_all_kept (OdmRows *rows, const char *const *names, GPtrArray *columns,
                                 GError **error);

/* Each sets a row, which no later one may precede. Empty text is missing. */
void odm_kept_set_text (OdmColumnBuilder *column, gsize row, OdmText text);
gboolean odm_kept_set_value (OdmColumnBuilder *column, gsize row, const OdmValue *value,
                             GError **error);

gboolean odm_kept_set_list (OdmColumnBuilder *column, gsize row, const OdmValue *items, gsize count,
                            GError **error);

/* Sets a row to the value whose start was just read, and moves past it. Adds a list's length to
 * `n_items`. */
OdmScanResult odm_kept_scan (OdmColumnBuilder *column, gsize row, OdmScanner *scanner,
                             const OdmValue *header, gsize *n_items, GError **error);

/* Fails if the schema is to keep all columns, of an input that does not say which it has. */
gboolean odm_schema_check_keeps_by_name (const OdmSchema *schema, GError **error);

/* Fails if no record had a key that is to be kept. */
gboolean odm_schema_check_kept (const OdmSchema *schema, const OdmKeysSeen *seen, GError **error);
