/* The type and the buffers of an Arrow array.
 *
 * The interface tells no buffer's size, so the array must be valid. */
#pragma once

#include "batch/arrow-abi.h"
#include "read/dialect/values/text.h"

typedef enum {
  ODM_ARROW_OTHER, /* its cells cannot be read */
  ODM_ARROW_NULL,
  ODM_ARROW_BOOLEAN,
  ODM_ARROW_SIGNED,
  ODM_ARROW_UNSIGNED,
  ODM_ARROW_FLOAT,
  ODM_ARROW_DECIMAL,
  ODM_ARROW_TEXT,
  ODM_ARROW_TIME,
  ODM_ARROW_TIME_OF_DAY,
  ODM_ARROW_DURATION,
  ODM_ARROW_LIST,
  ODM_ARROW_STRUCT,
  ODM_ARROW_DICTIONARY,
} OdmArrowKind;

/* How a text or a list finds its contents. */
typedef enum {
  ODM_ARROW_OFFSETS,
  ODM_ARROW_VIEWS,
  ODM_ARROW_FIXED,
} OdmArrowLayout;

typedef struct OdmArrowView {
  OdmArrowKind kind;
  OdmArrowLayout layout;
  gsize width;  /* bytes of a number, an offset or an index; with a fixed layout, a cell's length */
  gint64 scale; /* a time's units in a second, or 0 for days; a decimal's digits after the point */
  gboolean is_local; /* of a time: it has no zone */
  gboolean is_uuid;  /* of a text: its cells are the 16 bytes */
  const char *name, *format, *description;
  const guint8 *validity;
  gconstpointer *buffers;
  gsize offset;
  gsize n_children;
  struct OdmArrowView *children; /* a list's items, a struct's members or a dictionary's values */
  gboolean owns_buffers;         /* all three, and their array */
  guint8 *own_validity;          /* NULL unless it was made for this view */
} OdmArrowView;

/* Borrows both. Without an array, it only tells the types. */
void odm_arrow_view_init (OdmArrowView *view, const OdmArrowSchema *schema,
                          const OdmArrowArray *array);
void odm_arrow_view_clear (OdmArrowView *view);

/* Starts at NULL if the schema has no such key. */
OdmText odm_arrow_find_metadata (const OdmArrowSchema *schema, const char *name);

/* The view that holds the values: itself, or its dictionary. */
static inline const OdmArrowView *
odm_arrow_view_decode (const OdmArrowView *view)
{
  while (view->kind == ODM_ARROW_DICTIONARY)
    view = view->children;
  return view;
}

static inline gboolean
odm_arrow_view_has_value (const OdmArrowView *view, gsize row)
{
  gsize at = view->offset + row;
  return !view->validity || (view->validity[at / 8] >> (at % 8) & 1);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmArrowView, odm_arrow_view_clear)
