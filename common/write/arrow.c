#include "write/arrow.h"

#include "batch/column-builder.h"
#include "write/selection.h"

struct OdmExporter {
  OdmSelection selection;
  OdmIdStyle id_style;
  OdmColumnBuilder *table; /* NULL before the first batch */
};

OdmExporter *
odm_exporter_new (const char *columns, OdmIdStyle id_style, GError **error)
{
  g_autoptr (OdmExporter) exporter = g_new0 (OdmExporter, 1);
  exporter->id_style = id_style;
  return odm_selection_init (&exporter->selection, columns, error) ? g_steal_pointer (&exporter)
                                                                   : NULL;
}

void
odm_exporter_free (OdmExporter *exporter)
{
  odm_column_builder_free (exporter->table);
  odm_selection_clear (&exporter->selection);
  g_free (exporter);
}

gboolean
odm_exporter_add (OdmExporter *exporter, const OdmBatch *batch, GError **error)
{
  OdmSelection *selection = &exporter->selection;
  if (!odm_selection_find (selection, batch, error))
    return FALSE;
  if (!exporter->table) {
    exporter->table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
    for (guint i = 0; i < selection->n_columns; i++)
      odm_column_builder_add_child_like (exporter->table, selection->columns[i]);
  }
  gsize n_rows = odm_batch_get_n_rows (batch);
  for (guint i = 0; i < selection->n_columns; i++)
    odm_column_builder_add_rows (odm_column_builder_get_child (exporter->table, i),
                                 selection->columns[i], 0, n_rows);
  exporter->table->length += n_rows;
  return TRUE;
}

/* ---- Ids ---- */

static gboolean
is_shown (const OdmColumn *ids, gsize row, OdmIdStyle style)
{
  return odm_has_value (ids, row)
         && (style == ODM_IDS_OR_ROW_NUMBERS
             || odm_column_get_id (ids, row).form != ODM_ID_ROW_NUMBER);
}

static OdmType
choose_id_type (const OdmColumn *ids, OdmIdStyle style)
{
  gboolean has_negative = FALSE, has_unsigned = FALSE;
  for (gsize row = 0; row < ids->length && style != ODM_KEYS_OR_NULLS; row++) {
    OdmId id = odm_column_get_id (ids, row);
    has_negative |= id.form == ODM_ID_SIGNED && id.key < 0;
    has_unsigned |= id.form == ODM_ID_UNSIGNED;
    if (id.form == ODM_ID_STRING || (has_negative && has_unsigned))
      return ODM_TYPE_STRING;
  }
  return has_unsigned ? ODM_TYPE_UINT64 : ODM_TYPE_INT64;
}

static void
add_id_as_string (OdmColumnBuilder *strings, OdmId id)
{
  char digits[24];
  if (id.form != ODM_ID_STRING) {
    id.text = digits;
    id.text_size =
        (gsize) (id.form == ODM_ID_UNSIGNED
                     ? g_snprintf (digits, sizeof digits, "%" G_GUINT64_FORMAT, (guint64) id.key)
                     : g_snprintf (digits, sizeof digits, "%" G_GINT64_FORMAT, id.key));
  }
  odm_column_builder_add_string (strings, id.text, id.text_size);
}

static OdmColumnBuilder *
convert_ids (const OdmColumn *ids, OdmIdStyle style)
{
  OdmColumnBuilder *plain = odm_column_builder_new (ids->name, choose_id_type (ids, style));
  for (gsize row = 0; row < ids->length; row++) {
    if (!is_shown (ids, row, style))
      odm_column_builder_add_missing (plain);
    else if (plain->type == ODM_TYPE_STRING)
      add_id_as_string (plain, odm_column_get_id (ids, row));
    else
      odm_column_builder_add_int64 (plain, odm_column_get_id (ids, row).key);
  }
  return plain;
}

/* Leaves no ID column that has children. */
static void
convert_all_ids (OdmColumnBuilder *parent, OdmIdStyle style)
{
  for (guint i = 0; i < parent->children->len; i++) {
    OdmColumnBuilder *child = odm_column_builder_get_child (parent, i);
    OdmColumn view = odm_column_builder_view (child);
    if (view.type != ODM_TYPE_ID) {
      convert_all_ids (child, style);
    } else if (view.n_children > 0) {
      parent->children->pdata[i] = convert_ids (&view, style);
      odm_column_builder_free (child);
    }
  }
}

/* ---- Schemas ---- */

/* GLib refuses a zero byte, which Arrow allows, so such a string only counts as binary. */
static gboolean
is_utf8 (const OdmColumn *strings)
{
  const char *text = strings->values;
  gsize size = (gsize) strings->offsets[strings->length];
  if (!g_utf8_validate_len (text, size, NULL))
    return FALSE;
  for (gsize row = 0; row < strings->length; row++)
    if ((gsize) strings->offsets[row] < size && (text[strings->offsets[row]] & 0xc0) == 0x80)
      return FALSE; /* a row starts inside a character */
  return TRUE;
}

static const char *
format_of (const OdmColumn *column)
{
  static const char *const formats[] = {
    [ODM_TYPE_INT64] = "l",   [ODM_TYPE_UINT64] = "L",  [ODM_TYPE_UINT8] = "C",
    [ODM_TYPE_FLOAT64] = "g", [ODM_TYPE_STRING] = "U",  [ODM_TYPE_ID] = "l",
    [ODM_TYPE_LIST] = "+L",   [ODM_TYPE_STRUCT] = "+s",
  };
  return column->type == ODM_TYPE_STRING && !is_utf8 (column) ? "Z" : formats[column->type];
}

static void
release_schema (OdmArrowSchema *schema)
{
  for (gint64 i = 0; i < schema->n_children; i++) {
    if (schema->children[i]->release)
      schema->children[i]->release (schema->children[i]);
    g_free (schema->children[i]);
  }
  g_free (schema->children);
  g_free ((char *) schema->name);
  schema->release = NULL;
}

static void
export_schema (const OdmColumn *column, OdmArrowSchema *schema)
{
  *schema = (OdmArrowSchema){ .format = format_of (column),
                              .name = g_strdup (column->name),
                              .flags = ODM_ARROW_NULLABLE,
                              .n_children = (gint64) column->n_children,
                              .children = g_new (OdmArrowSchema *, column->n_children),
                              .release = release_schema };
  for (gsize i = 0; i < column->n_children; i++)
    export_schema (&column->children[i], schema->children[i] = g_new (OdmArrowSchema, 1));
}

/* ---- Arrays ---- */

/* A consumer may move a child out and keep it longer, so each array holds the whole table. */
static void
release_array (OdmArrowArray *array)
{
  for (gint64 i = 0; i < array->n_children; i++) {
    if (array->children[i]->release)
      array->children[i]->release (array->children[i]);
    g_free (array->children[i]);
  }
  g_free (array->children);
  g_free (array->buffers);
  g_bytes_unref (array->private_data);
  array->release = NULL;
}

static void
export_array (const OdmColumn *column, GBytes *owner, OdmArrowArray *array)
{
  *array = (OdmArrowArray){ .length = (gint64) column->length,
                            .null_count = column->validity ? -1 : 0,
                            .buffers = g_new (gconstpointer, 3),
                            .n_children = (gint64) column->n_children,
                            .children = g_new (OdmArrowArray *, column->n_children),
                            .release = release_array,
                            .private_data = g_bytes_ref (owner) };
  array->buffers[array->n_buffers++] = column->validity;
  if (odm_type_has_offsets (column->type))
    array->buffers[array->n_buffers++] = column->offsets;
  if (column->type != ODM_TYPE_LIST && column->type != ODM_TYPE_STRUCT)
    array->buffers[array->n_buffers++] = column->values;
  for (gsize i = 0; i < column->n_children; i++)
    export_array (&column->children[i], owner, array->children[i] = g_new (OdmArrowArray, 1));
}

void
odm_exporter_take (OdmExporter *exporter, OdmArrowSchema *schema, OdmArrowArray *array)
{
  OdmColumnBuilder *table = g_steal_pointer (&exporter->table);
  g_autoptr (GBytes) owner = g_bytes_new_with_free_func (
      table, sizeof *table, (GDestroyNotify) odm_column_builder_free, table);
  convert_all_ids (table, exporter->id_style);
  OdmColumn view = odm_column_builder_view (table);
  export_schema (&view, schema);
  export_array (&view, owner, array);
}
