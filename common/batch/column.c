#include "batch/column.h"

#include <string.h>

static const struct {
  const char *name;
  gsize width;
} types[] = {
  [ODM_TYPE_INT64] = { "int64", 8 },   [ODM_TYPE_UINT64] = { "uint64", 8 },
  [ODM_TYPE_UINT8] = { "uint8", 1 },   [ODM_TYPE_FLOAT64] = { "float64", 8 },
  [ODM_TYPE_STRING] = { "string", 0 }, [ODM_TYPE_ID] = { "id", 8 },
  [ODM_TYPE_LIST] = { "list", 0 },     [ODM_TYPE_STRUCT] = { "struct", 0 },
};

gsize
odm_type_width (OdmType type)
{
  return types[type].width;
}

const char *
odm_type_name (OdmType type)
{
  return types[type].name;
}

gsize
odm_column_values_size (const OdmColumn *column)
{
  if (column->type == ODM_TYPE_STRING)
    return (gsize) column->offsets[column->length];
  return column->length * odm_type_width (column->type);
}

gsize
odm_column_count_bytes (const OdmColumn *column)
{
  gsize size =
      odm_column_values_size (column)
      + (odm_type_has_offsets (column->type) ? column->length * sizeof *column->offsets : 0);
  for (gsize i = 0; i < column->n_children; i++)
    size += odm_column_count_bytes (&column->children[i]);
  return size;
}

gboolean
odm_column_has_any_value (const OdmColumn *column)
{
  gsize row = 0;
  while (column->validity && row + 8 <= column->length && column->validity[row / 8] == 0)
    row += 8;
  while (row < column->length && !odm_has_value (column, row))
    row++;
  return row < column->length;
}

const char *
odm_column_get_name (const OdmColumn *column)
{
  g_return_val_if_fail (column, NULL);
  return column->name;
}

OdmType
odm_column_get_type (const OdmColumn *column)
{
  g_return_val_if_fail (column, 0);
  return column->type;
}

gsize
odm_column_get_length (const OdmColumn *column)
{
  g_return_val_if_fail (column, 0);
  return column->length;
}

gboolean
odm_column_has_value (const OdmColumn *column, gsize row)
{
  g_return_val_if_fail (column && row < column->length, FALSE);
  return odm_has_value (column, row);
}

static const void *
values_of_type (const OdmColumn *column, OdmType type)
{
  g_return_val_if_fail (column, NULL);
  return column->type == type ? column->values : NULL;
}

const gint64 *
odm_column_get_int64s (const OdmColumn *column)
{
  return values_of_type (column, ODM_TYPE_INT64);
}

const guint64 *
odm_column_get_uint64s (const OdmColumn *column)
{
  return values_of_type (column, ODM_TYPE_UINT64);
}

const guint8 *
odm_column_get_uint8s (const OdmColumn *column)
{
  return values_of_type (column, ODM_TYPE_UINT8);
}

const double *
odm_column_get_float64s (const OdmColumn *column)
{
  return values_of_type (column, ODM_TYPE_FLOAT64);
}

const char *
odm_column_get_string (const OdmColumn *column, gsize row, gsize *size)
{
  *size = 0;
  g_return_val_if_fail (column && column->type == ODM_TYPE_STRING && row < column->length, NULL);
  *size = (gsize) (column->offsets[row + 1] - column->offsets[row]);
  return (const char *) column->values + column->offsets[row];
}

const OdmColumn *
odm_column_get_list (const OdmColumn *column, gsize row, gsize *first, gsize *count)
{
  *first = *count = 0;
  g_return_val_if_fail (column && column->type == ODM_TYPE_LIST && row < column->length, NULL);
  *first = (gsize) column->offsets[row];
  *count = (gsize) column->offsets[row + 1] - *first;
  return column->children;
}

const OdmColumn *
odm_column_find_member (const OdmColumn *column, const char *name)
{
  g_return_val_if_fail (column && column->type == ODM_TYPE_STRUCT && name, NULL);
  for (gsize i = 0; i < column->n_children; i++)
    if (strcmp (column->children[i].name, name) == 0)
      return &column->children[i];
  return NULL;
}

OdmId
odm_column_get_id (const OdmColumn *column, gsize row)
{
  OdmId id = { .form = ODM_ID_SIGNED };
  g_return_val_if_fail (column && row < column->length, id);
  g_return_val_if_fail (column->type == ODM_TYPE_ID || column->type == ODM_TYPE_INT64, id);
  id.key = ((const gint64 *) column->values)[row];
  if (column->n_children > 0)
    id.form = ((const guint8 *) column->children[ODM_ID_CHILD_FORM].values)[row];
  if (id.form == ODM_ID_STRING)
    id.text = odm_column_get_string (&column->children[ODM_ID_CHILD_TEXT], row, &id.text_size);
  return id;
}
