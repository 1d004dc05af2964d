/* The two structures of Arrow's C data interface, whose layout is frozen:
 * https://arrow.apache.org/docs/format/CDataInterface.html */
#pragma once

#include <stdint.h>

#define ODM_ARROW_NULLABLE 2

/* Our key in a field's metadata, which says that its seconds are clock times. */
#define ODM_ARROW_CLOCK_KEY "odmatch:clock"

typedef struct OdmArrowSchema {
  const char *format, *name, *metadata;
  int64_t flags, n_children;
  struct OdmArrowSchema **children, *dictionary;
  void (*release) (struct OdmArrowSchema *);
  void *private_data;
} OdmArrowSchema;

typedef struct OdmArrowArray {
  int64_t length, null_count, offset, n_buffers, n_children;
  const void **buffers;
  struct OdmArrowArray **children, *dictionary;
  void (*release) (struct OdmArrowArray *);
  void *private_data;
} OdmArrowArray;
