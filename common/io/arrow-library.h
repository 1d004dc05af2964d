/* What the core asks of Apache Arrow, which does all decoding and encoding of Parquet and Arrow
 * files. Tables cross in Arrow's C data interface.
 *
 * modules/arrow/ implements this with Arrow's C++ library, and the Python package with pyarrow.
 * It needs only libc, so that the module builds wherever Arrow's headers are. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "../batch/arrow-abi.h"

/* The module's one symbol. Its number changes with this file. */
#define ODM_ARROW_LIBRARY odm_arrow_library_4

typedef enum {
  ODM_TABLE_NONE,
  ODM_TABLE_PARQUET,
  ODM_TABLE_ARROW_FILE,
  ODM_TABLE_ARROW_STREAM,
} OdmTableKind;

/* Why a call returned false or NULL. */
typedef struct {
  bool is_out_of_memory;
  bool is_past_limit; /* it would take more than `most_bytes` at once */
  char text[400];
} OdmArrowFault;

/* Borrows a record batch that has been validated. Returns false to get no more. */
typedef bool (*OdmArrowBatchFunc) (const OdmArrowSchema *schema, const OdmArrowArray *array,
                                   void *data);

typedef void (*OdmArrowBytesFunc) (const void *bytes, size_t size, void *data);

typedef struct {
  /* A file has parts: row groups, or record batches. The caller releases the schema. */
  void *(*open) (const char *path, OdmTableKind kind, int64_t most_bytes, OdmArrowSchema *schema,
                 int64_t *n_parts, OdmArrowFault *fault);
  void (*close) (void *file);
  bool (*count_rows) (void *file, int64_t part, int64_t *n_rows, OdmArrowFault *fault);
  /* Any number of threads may read, all with the same columns: ascending places in the schema. */
  bool (*read) (void *file, int64_t part, const int *columns, size_t n_columns,
                OdmArrowBatchFunc take, void *data, OdmArrowFault *fault);

  /* The rest are NULL in Python. A decoder takes Arrow streams, one after another, cut anywhere. */
  void *(*new_decoder) (void);
  void (*free_decoder) (void *decoder);
  bool (*decode) (void *decoder, const void *bytes, size_t size, int64_t most_bytes,
                  OdmArrowBatchFunc take, void *data, bool *has_ended, OdmArrowFault *fault);

  /* An encoder borrows the schema. Any number of threads may encode, which takes the array and
   * makes a row group of it. One thread adds those to the table, which frees them. NULL ends the
   * table. */
  void *(*new_encoder) (OdmTableKind kind, const OdmArrowSchema *schema, OdmArrowBytesFunc append,
                        void *data, OdmArrowFault *fault);
  void (*free_encoder) (void *encoder);
  void *(*encode) (void *encoder, OdmArrowArray *array, OdmArrowFault *fault);
  bool (*add_group) (void *encoder, void *group, OdmArrowFault *fault);
  void (*free_group) (void *group);

  /* The first call. Any thread asks `has_room` before a large allocation. */
  void (*set_room_check) (bool (*has_room) (size_t size));
} OdmArrowLibrary;
