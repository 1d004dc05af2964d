/* odmatch.h: read the columns of an odmatch buffer, and add your own.
 *
 * A buffer with the caps ODM_CAPS is one batch of trips, stored by column in one or more blocks.
 * To read one, map each GstMemory (never the whole buffer, which would merge them) and open the
 * bytes:
 *
 *   g_autoptr (OdmBatch) batch = odm_batch_new (spans, n_spans, &error);
 *   const OdmColumn *dist = odm_batch_require_column (batch, "dist", ODM_TYPE_FLOAT64, &error);
 *   const double *metres = odm_column_get_float64s (dist);
 *
 * To add columns, build a block and append it to the buffer as one more GstMemory:
 *
 *   g_autoptr (OdmBlockBuilder) builder = odm_block_builder_new (odm_batch_get_n_rows (batch));
 *   odm_block_builder_add_float64s (builder, "km", km, NULL);
 *   GBytes *block = odm_block_builder_finish (builder);
 *
 * Batches and columns borrow; builders copy. Any number of threads may read one batch.
 */
#ifndef ODMATCH_H
#define ODMATCH_H

#include <glib.h>

G_BEGIN_DECLS

#define ODM_API __attribute__ ((visibility ("default")))

#define ODM_CAPS "application/x-odmatch-trips, version=(int)1"

#define ODM_ERROR (odm_error_quark ())
ODM_API GQuark odm_error_quark (void);

typedef enum {
  ODM_ERROR_INVALID_BATCH, /* the bytes are not a batch */
  ODM_ERROR_COLUMN,        /* a column is missing or has another type */
} OdmError;

/* ---- Columns ---- */

/* Later versions may add types. */
typedef enum {
  ODM_TYPE_INT64 = 1,
  ODM_TYPE_UINT64 = 2,
  ODM_TYPE_UINT8 = 3,
  ODM_TYPE_FLOAT64 = 4,
  ODM_TYPE_STRING = 5,
  ODM_TYPE_ID = 6,     /* an integer or a string in each row */
  ODM_TYPE_LIST = 7,   /* a run of items from another column in each row */
  ODM_TYPE_STRUCT = 8, /* named columns side by side */
} OdmType;

typedef struct OdmColumn OdmColumn;

ODM_API const char *odm_column_get_name (const OdmColumn *column);
ODM_API OdmType odm_column_get_type (const OdmColumn *column);
ODM_API gsize odm_column_get_length (const OdmColumn *column);

/* Any value may be missing. What the getters give for such a row is safe but means nothing. */
ODM_API gboolean odm_column_has_value (const OdmColumn *column, gsize row);

/* All values of a column, or NULL if it has another type. */
ODM_API const gint64 *odm_column_get_int64s (const OdmColumn *column);
ODM_API const guint64 *odm_column_get_uint64s (const OdmColumn *column);
ODM_API const guint8 *odm_column_get_uint8s (const OdmColumn *column);
ODM_API const double *odm_column_get_float64s (const OdmColumn *column);

/* The bytes of a string. They are not terminated, and need not be UTF-8. */
ODM_API const char *odm_column_get_string (const OdmColumn *column, gsize row, gsize *size);

/* A list is the rows first .. first + count - 1 of the column returned. */
ODM_API const OdmColumn *odm_column_get_list (const OdmColumn *column, gsize row, gsize *first,
                                              gsize *count);

/* A struct's column of that name, or NULL. */
ODM_API const OdmColumn *odm_column_find_member (const OdmColumn *column, const char *name);

typedef enum {
  ODM_ID_SIGNED = 0,     /* key is the integer */
  ODM_ID_UNSIGNED = 1,   /* (guint64) key is the integer, 2^63 or more */
  ODM_ID_STRING = 2,     /* text is the string as given */
  ODM_ID_ROW_NUMBER = 3, /* the trip had no id, and key is its row number */
} OdmIdForm;

typedef struct {
  OdmIdForm form;
  gint64 key; /* equal for equal ids, such as 7 and "7" */
  const char *text;
  gsize text_size;
} OdmId;

/* Reads a row of an ID column. An INT64 column reads as signed ids. */
ODM_API OdmId odm_column_get_id (const OdmColumn *column, gsize row);

/* ---- Reading a batch ---- */

typedef struct {
  const void *data;
  gsize size;
} OdmSpan;

typedef struct OdmBatch OdmBatch;

/* Checks every offset in the bytes, and fails with ODM_ERROR_INVALID_BATCH if one is wrong. The
 * bytes must outlive the batch. They are copied only if a span is not 64-byte aligned or ends
 * inside a block. */
ODM_API OdmBatch *odm_batch_new (const OdmSpan *spans, gsize n_spans, GError **error);
ODM_API void odm_batch_free (OdmBatch *batch);

ODM_API gsize odm_batch_get_n_rows (const OdmBatch *batch);

/* The columns, oldest first, without those that a later one of the same name hides. */
ODM_API gsize odm_batch_get_n_columns (const OdmBatch *batch);
ODM_API const OdmColumn *odm_batch_get_column (const OdmBatch *batch, gsize index);

/* The column of that name, or NULL. */
ODM_API const OdmColumn *odm_batch_find_column (const OdmBatch *batch, const char *name);

/* The same, but fails with ODM_ERROR_COLUMN and a message fit for the user. */
ODM_API const OdmColumn *odm_batch_require_column (const OdmBatch *batch, const char *name,
                                                   OdmType type, GError **error);

/* ---- Adding columns ---- */

typedef struct OdmBlockBuilder OdmBlockBuilder;

ODM_API OdmBlockBuilder *odm_block_builder_new (gsize n_rows);
ODM_API void odm_block_builder_free (OdmBlockBuilder *builder);

/* Each copies one value a row. has_value says which rows have one; NULL means all. */
ODM_API void odm_block_builder_add_int64s (OdmBlockBuilder *builder, const char *name,
                                           const gint64 *values, const gboolean *has_value);
ODM_API void odm_block_builder_add_float64s (OdmBlockBuilder *builder, const char *name,
                                             const double *values, const gboolean *has_value);

/* A NULL string is a missing value. */
ODM_API void odm_block_builder_add_strings (OdmBlockBuilder *builder, const char *name,
                                            const char *const *values);

/* Row i holds lengths[i] items. A NULL list is a missing value. */
ODM_API void odm_block_builder_add_int64_lists (OdmBlockBuilder *builder, const char *name,
                                                const gint64 *const *lists, const gsize *lengths);

/* The columns added so far as one aligned block, which is also a whole batch by itself. */
ODM_API GBytes *odm_block_builder_finish (OdmBlockBuilder *builder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmBatch, odm_batch_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmBlockBuilder, odm_block_builder_free)

G_END_DECLS

#endif
