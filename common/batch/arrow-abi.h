/* The two structures of Arrow's C data interface, whose layout is frozen:
 * https://arrow.apache.org/docs/format/CDataInterface.html */
#pragma once

#include <glib.h>

#define ODM_ARROW_NULLABLE 2

typedef struct OdmArrowSchema {
  const char *format, *name, *metadata;
  gint64 flags, n_children;
  struct OdmArrowSchema **children, *dictionary;
  void (*release) (struct OdmArrowSchema *);
  gpointer private_data;
} OdmArrowSchema;

typedef struct OdmArrowArray {
  gint64 length, null_count, offset, n_buffers, n_children;
  gconstpointer *buffers;
  struct OdmArrowArray **children, *dictionary;
  void (*release) (struct OdmArrowArray *);
  gpointer private_data;
} OdmArrowArray;
