/* The public way to add columns. */
#include "batch/column-builder.h"

struct OdmBlockBuilder {
  gsize n_rows;
  OdmColumnBuilder *table;
};

OdmBlockBuilder *
odm_block_builder_new (gsize n_rows)
{
  OdmBlockBuilder *builder = g_new (OdmBlockBuilder, 1);
  *builder = (OdmBlockBuilder){ n_rows, odm_column_builder_new ("", ODM_TYPE_STRUCT) };
  return builder;
}

void
odm_block_builder_free (OdmBlockBuilder *builder)
{
  if (!builder)
    return;
  odm_column_builder_free (builder->table);
  g_free (builder);
}

static void
add_numbers (OdmBlockBuilder *builder, const char *name, OdmType type, const guint8 *values,
             const gboolean *has_value)
{
  g_return_if_fail (builder && name && (values || builder->n_rows == 0));
  OdmColumnBuilder *column = odm_column_builder_add_child (builder->table, name, type);
  gsize width = odm_type_width (type);
  for (gsize row = 0; row < builder->n_rows; row++) {
    if (!has_value || has_value[row])
      memcpy (odm_column_builder_extend (column, 1, width), values + row * width, width);
    else
      odm_column_builder_add_missing (column);
  }
}

void
odm_block_builder_add_int64s (OdmBlockBuilder *builder, const char *name, const gint64 *values,
                              const gboolean *has_value)
{
  add_numbers (builder, name, ODM_TYPE_INT64, (const guint8 *) values, has_value);
}

void
odm_block_builder_add_float64s (OdmBlockBuilder *builder, const char *name, const double *values,
                                const gboolean *has_value)
{
  add_numbers (builder, name, ODM_TYPE_FLOAT64, (const guint8 *) values, has_value);
}

void
odm_block_builder_add_strings (OdmBlockBuilder *builder, const char *name,
                               const char *const *values)
{
  g_return_if_fail (builder && name && (values || builder->n_rows == 0));
  OdmColumnBuilder *column = odm_column_builder_add_child (builder->table, name, ODM_TYPE_STRING);
  for (gsize row = 0; row < builder->n_rows; row++) {
    if (values[row])
      odm_column_builder_add_string (column, values[row], strlen (values[row]));
    else
      odm_column_builder_add_missing (column);
  }
}

void
odm_block_builder_add_int64_lists (OdmBlockBuilder *builder, const char *name,
                                   const gint64 *const *lists, const gsize *lengths)
{
  g_return_if_fail (builder && name && ((lists && lengths) || builder->n_rows == 0));
  OdmColumnBuilder *column = odm_column_builder_add_child (builder->table, name, ODM_TYPE_LIST);
  OdmColumnBuilder *items = odm_column_builder_add_child (column, "item", ODM_TYPE_INT64);
  for (gsize row = 0; row < builder->n_rows; row++) {
    if (!lists[row]) {
      odm_column_builder_add_missing (column);
      continue;
    }
    memcpy (odm_column_builder_extend (items, lengths[row], sizeof (gint64)), lists[row],
            lengths[row] * sizeof (gint64));
    odm_column_builder_end_row (column);
  }
}

GBytes *
odm_block_builder_finish (OdmBlockBuilder *builder)
{
  g_return_val_if_fail (builder, NULL);
  return odm_column_builder_to_block (builder->table, builder->n_rows);
}
