#include "read/keep/arrow.h"

#include "batch/logical-type.h"
#include "batch/widen.h"
#include "read/formats/arrow-cells.h"
#include "read/keep/kept.h"

/* Layouts that a batch lacks become the nearest that it has. */
static char *
choose_format (const OdmArrowView *view)
{
  if (view->kind == ODM_ARROW_OTHER)
    return NULL;
  if (view->kind == ODM_ARROW_DECIMAL)
    return g_strdup_printf ("d:%d,%d",
                            (int) g_ascii_strtoll (view->format + strlen ("d:"), NULL, 10),
                            (int) view->scale);
  if (odm_logical_type_find (view->format))
    return g_strdup (view->format);
  if (view->kind == ODM_ARROW_TEXT)
    return g_strdup (view->is_uuid || g_str_equal (view->format, "vu") ? "U" : "Z");
  return view->kind == ODM_ARROW_LIST ? g_strdup ("+L") : NULL;
}

/* Returns the part of it that cannot be kept, or NULL. */
static const OdmArrowView *
add_column_like (OdmColumnBuilder *parent, const OdmArrowView *encoded)
{
  const OdmArrowView *view = odm_arrow_view_decode (encoded), *unfit = NULL;
  g_autofree char *format = choose_format (view);
  if (!format)
    return view;
  OdmColumnBuilder *column =
      odm_column_builder_add_child_as (parent, encoded->name ? encoded->name : "", format);
  for (gsize i = 0; i < view->n_children && !unfit; i++)
    unfit = add_column_like (column, &view->children[i]);
  return unfit;
}

/* With all the digits of its scale, as 12.50. */
static void
add_decimal (OdmColumnBuilder *column, __int128 units, gint64 scale)
{
  char text[80], *end = text + 48, *start = end;
  gboolean has_point = scale > 0 && scale < 40;
  unsigned __int128 rest = units < 0 ? -(unsigned __int128) units : (unsigned __int128) units;
  for (gint64 place = 0; rest > 0 || place <= (has_point ? scale : 0); place++, rest /= 10) {
    if (has_point && place == scale)
      *--start = '.';
    *--start = (char) ('0' + rest % 10);
  }
  if (units < 0)
    *--start = '-';
  if (scale != 0 && !has_point)
    end += g_snprintf (end, (gulong) (text + sizeof text - end), "e%" G_GINT64_FORMAT, -scale);
  odm_column_builder_add_string (column, start, (gsize) (end - start));
}

static void
copy_cell (OdmColumnBuilder *column, const OdmArrowView *view, gsize row)
{
  gsize at = view->offset + row;
  OdmValue value = { 0 };
  if (view->kind == ODM_ARROW_NULL || !odm_arrow_view_has_value (view, row)) {
    odm_column_builder_add_missing (column);
  } else if (view->kind == ODM_ARROW_DICTIONARY) {
    copy_cell (column, view->children, odm_arrow_load_unsigned (view->buffers[1], view->width, at));
  } else if (view->kind == ODM_ARROW_DECIMAL) {
    add_decimal (column, odm_arrow_get_decimal_units (view, at), view->scale);
  } else if (view->kind == ODM_ARROW_STRUCT) {
    for (guint i = 0; i < view->n_children; i++)
      copy_cell (odm_column_builder_get_child (column, i), &view->children[i], at);
    odm_column_builder_end_row (column);
  } else if (column->type == ODM_TYPE_INT64 && view->kind != ODM_ARROW_UNSIGNED) {
    odm_column_builder_add_int64 (column,
                                  odm_arrow_load_signed (view->buffers[1], view->width, at));
  } else {
    odm_arrow_get_value (view, row, &value);
    if (view->is_uuid) {
      char text[ODM_UUID_TEXT_SIZE];
      odm_print_uuid (text, value.text);
      odm_column_builder_add_string (column, text, sizeof text);
    } else if (view->kind == ODM_ARROW_TEXT) {
      odm_column_builder_add_string (column, value.text, value.size);
    } else if (view->kind == ODM_ARROW_BOOLEAN) {
      *(guint8 *) odm_column_builder_extend (column, 1, 1) = value.real != 0;
    } else if (view->kind == ODM_ARROW_LIST) {
      for (gsize i = 0; i < value.size; i++)
        copy_cell (odm_column_builder_get_child (column, 0), view->children,
                   (gsize) value.integer + i);
      odm_column_builder_end_row (column);
    } else {
      odm_column_builder_add_int64 (column, value.integer); /* or a float's bits */
    }
  }
}

static gboolean
is_stored_as_it_is (const OdmColumnBuilder *column, const OdmArrowView *view)
{
  return !view->validity && view->kind != ODM_ARROW_DICTIONARY && view->kind != ODM_ARROW_NULL
         && view->width == sizeof (gint64) && odm_type_width (column->type) == sizeof (gint64);
}

static gboolean
keep_column (OdmColumnBuilder *column, const OdmArrowView *view, gsize first, gsize end,
             GError **error)
{
  g_autoptr (OdmColumnBuilder) owner = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  const OdmArrowView *unfit = add_column_like (owner, view);
  if (unfit)
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "the column %s holds %s, which cannot be kept; convert it, or name only the others in keep",
        view->name, unfit->description);
  OdmColumnBuilder *cells = odm_column_builder_get_child (owner, 0);
  if (first < end && is_stored_as_it_is (cells, view))
    odm_column_builder_add_rows (cells,
                                 &(OdmColumn){ .type = cells->type, .values = view->buffers[1] },
                                 view->offset + first, end - first);
  for (gsize row = first + cells->length; row < end; row++)
    copy_cell (cells, view, row);
  OdmColumn copied = odm_column_builder_view (cells);
  odm_column_builder_append (column, &copied, 0, copied.length);
  return TRUE;
}

gboolean
odm_rows_keep_arrow (OdmRows *rows, const OdmArrowView *batch, gsize first, gsize end,
                     GError **error)
{
  g_autofree const char **names = g_new0 (const char *, batch->n_children + 1);
  g_autoptr (GPtrArray) columns = g_ptr_array_new ();
  for (gsize i = 0; i < batch->n_children; i++)
    names[i] = batch->children[i].name ? batch->children[i].name : "";
  if (!odm_rows_find_all_kept (rows, names, columns, error))
    return FALSE;
  for (guint i = 0; i < columns->len; i++) {
    if (!columns->pdata[i])
      continue;
    odm_column_builder_pad (columns->pdata[i], odm_rows_count (rows));
    if (!keep_column (columns->pdata[i], &batch->children[i], batch->offset + first,
                      batch->offset + end, error))
      return FALSE;
  }
  return TRUE;
}
