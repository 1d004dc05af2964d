/* A Parquet or Arrow file, whose parts can be read side by side, or a GIS file. Only the columns
 * that hold a field or are kept are decoded. */
#pragma once

#include "io/arrow-library.h"
#include "io/location.h"
#include "read/rows.h"

typedef struct OdmTableFile OdmTableFile;

/* Borrows the schema. The result is a GAtomicRcBox. Errors do not name the file. */
OdmTableFile *odm_table_file_open (const char *path, guint64 size, OdmTableKind kind,
                                   const OdmSchema *schema, GError **error);
OdmTableFile *odm_table_file_open_layers (const OdmFile *stored, const OdmSchema *schema,
                                          GError **error);
void odm_table_file_unref (OdmTableFile *file);

/* A block without rows that has its kept columns, or NULL if the schema keeps none. */
GBytes *odm_table_file_get_shape (const OdmTableFile *file);

/* At least 1. */
guint64 odm_table_file_count_parts (const OdmTableFile *file);

/* Follows each few thousand records that were added. Returns FALSE to stop. */
typedef gboolean (*OdmTableProgressFunc) (OdmRows *rows, gpointer data);

/* Adds a part's records, on any thread. `is_about_record` tells whether an error is about the
 * record that would have come next. */
gboolean odm_table_file_read (OdmTableFile *file, guint64 part, OdmRows *rows,
                              OdmTableProgressFunc go_on, gpointer data, gboolean *is_about_record,
                              GError **error);
