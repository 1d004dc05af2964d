/* Reads the cells of an Arrow array as values. As in any format, rows.c gives them their meaning.
 *
 * The interface tells no buffer's size, so the array must be valid. */
#pragma once

#include "arrow/abi.h"
#include "read/value.h"

typedef enum {
  ODM_ARROW_OTHER, /* its cells cannot be read */
  ODM_ARROW_NULL,
  ODM_ARROW_SIGNED,
  ODM_ARROW_UNSIGNED,
  ODM_ARROW_FLOAT,
  ODM_ARROW_DECIMAL,
  ODM_ARROW_TEXT,
  ODM_ARROW_TIME,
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
  const char *description;
  const guint8 *validity;
  gconstpointer *buffers;
  gsize offset;
  gsize n_children;
  struct OdmArrowView *children; /* a list's items, a struct's members or a dictionary's values */
} OdmArrowView;

/* Borrows both. */
void odm_arrow_view_init (OdmArrowView *view, const OdmArrowSchema *schema,
                          const OdmArrowArray *array);
void odm_arrow_view_clear (OdmArrowView *view);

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

/* A duration is a number of seconds. Of a list, `integer` is the row of its first item. */
void odm_arrow_view_get (const OdmArrowView *view, gsize row, OdmValue *value);

/* Converts a run of cells to ids all at once. Returns FALSE where that would not give what
 * odm_value_to_id gives for each, or is no faster. */
gboolean odm_arrow_view_are_plain_ids (const OdmArrowView *view, gsize first, gsize count);
void odm_arrow_view_copy_plain_ids (const OdmArrowView *view, gsize first, gsize count,
                                    gint64 *ids);

/* Copies a run of float64 cells, with NaN for a missing one. Returns FALSE for any other type, and
 * at an infinity, by when it has written some. */
gboolean odm_arrow_view_copy_plain_numbers (const OdmArrowView *view, gsize first, gsize count,
                                            double *numbers);

/* ---- Lists ---- */

/* Rows of a list's items. */
typedef struct {
  gsize first, count;
} OdmArrowList;

/* A missing list is empty. */
void odm_arrow_view_get_lists (const OdmArrowView *view, gsize first, gsize count,
                               OdmArrowList *lists);

/* A list's ends are its first and last `reach` items, or all of them if that is 0. */
static inline gsize
odm_arrow_list_count_ends (OdmArrowList list, gsize reach)
{
  return reach > 0 ? MIN (list.count, 2 * reach) : list.count;
}

void odm_arrow_view_copy_plain_ends (const OdmArrowView *items, OdmArrowList list, gsize reach,
                                     gint64 *ids);
void odm_arrow_view_prefetch_ends (const OdmArrowView *items, OdmArrowList list, gsize reach);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmArrowView, odm_arrow_view_clear)
