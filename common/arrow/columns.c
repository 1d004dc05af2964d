#include "arrow/columns.h"

#include "arrow/import.h"
#include "arrow/view.h"
#include "batch/column-builder.h"

static gboolean
find_type (const OdmArrowView *view, OdmType *type)
{
  *type = view->kind == ODM_ARROW_SIGNED     ? ODM_TYPE_INT64
          : view->kind == ODM_ARROW_UNSIGNED ? ODM_TYPE_UINT64
          : view->kind == ODM_ARROW_FLOAT    ? ODM_TYPE_FLOAT64
                                             : ODM_TYPE_STRING;
  return *type != ODM_TYPE_STRING || view->kind == ODM_ARROW_TEXT;
}

static void
copy_cells (OdmColumnBuilder *column, const OdmArrowView *view, gsize first, gsize count)
{
  for (gsize row = first; row < first + count; row++) {
    OdmValue value = { 0 };
    odm_arrow_view_get (view, row, &value);
    if (value.kind == ODM_VALUE_NIL)
      odm_column_builder_add_missing (column);
    else if (column->type == ODM_TYPE_STRING)
      odm_column_builder_add_string (column, value.text, value.size);
    else if (column->type == ODM_TYPE_FLOAT64)
      odm_column_builder_add_number (column, value.real);
    else
      odm_column_builder_add_int64 (column, value.integer);
  }
}

GBytes *
odm_arrow_to_block (const OdmArrowSchema *schema, const OdmArrowArray *array, OdmBlockRole role,
                    GError **error)
{
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, schema, array);
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (gsize i = 0; i < view.n_children; i++) {
    const char *name = schema->children[i]->name;
    OdmType type;
    if (!find_type (&view.children[i], &type)) {
      g_set_error (error, ODM_TYPE_ERROR, 0, "the column %s holds %s, not numbers or strings", name,
                   view.children[i].description);
      return NULL;
    }
    copy_cells (odm_column_builder_add_child (table, name, type), &view.children[i], view.offset,
                (gsize) array->length);
  }
  OdmColumn columns = odm_column_builder_view (table);
  return odm_block_new (role, "", (gsize) array->length, columns.children, columns.n_children);
}
