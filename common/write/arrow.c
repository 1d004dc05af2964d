#include "write/arrow.h"

#include "batch/batch.h"
#include "batch/logical-type.h"
#include "batch/widen.h"
#include "support/error.h"
#include "support/memory.h"
#include "trips/time-kinds.h"
#include "write/arrow-types.h"
#include "write/selection.h"

struct OdmExporter {
  OdmSelection selection;
  OdmIdStyle id_style;
  OdmColumnBuilder *table; /* NULL before the first batch */
  gboolean shuns_nanoseconds;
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

void
odm_exporter_shun_nanoseconds (OdmExporter *exporter)
{
  exporter->shuns_nanoseconds = TRUE;
}

static gboolean
fail_on_type (const char *name, GError **error)
{
  return odm_fail (error, ODM_JOB_ERROR_WRITE,
                   "the column %s no longer fits the type that its first rows gave it, as when "
                   "ids are first integers and then text, or only later times have nanoseconds; "
                   "make them alike, or write CSV, JSON Lines or MessagePack",
                   name);
}

gboolean
odm_exporter_add (OdmExporter *exporter, const OdmBatch *batch, GError **error)
{
  OdmSelection *selection = &exporter->selection;
  gsize size, held = exporter->table ? odm_column_builder_count_bytes (exporter->table) : 0;
  /* The columns may double. */
  if (!odm_exporter_measure (exporter, batch, &size, error)
      || !odm_check_memory (held + 2 * size, error))
    return FALSE;
  if (!exporter->table) {
    exporter->table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
    for (guint i = 0; i < selection->n_columns; i++) {
      const OdmColumn *column = selection->columns[i];
      if (column->format)
        odm_column_builder_add_child_as (exporter->table, column->name, ODM_FORMAT_NULL);
      else
        odm_column_builder_add_child_like (exporter->table, column);
    }
  }
  for (guint i = 0; i < selection->n_columns; i++) {
    const OdmColumnBuilder *builder = odm_column_builder_get_child (exporter->table, i);
    const OdmColumn *column = selection->columns[i];
    if (!builder->format && !(column->flags & ODM_COLUMN_WRITTEN)
        && !odm_column_builder_is_like (builder, column))
      return fail_on_type (selection->names[i], error);
  }
  for (guint i = 0; i < selection->n_columns; i++)
    odm_column_builder_append_flat (odm_column_builder_get_child (exporter->table, i),
                                    selection->columns[i]);
  exporter->table->length += odm_batch_get_n_rows (batch);
  return TRUE;
}

gboolean
odm_exporter_measure (OdmExporter *exporter, const OdmBatch *batch, gsize *size, GError **error)
{
  if (!odm_selection_find (&exporter->selection, batch, error))
    return FALSE;
  *size = 0;
  for (gsize i = 0; i < exporter->selection.n_columns; i++)
    *size += odm_column_count_bytes (exporter->selection.columns[i]);
  return TRUE;
}

/* Later rows start from the types that these have reached. */
static OdmColumnBuilder *
take_rows (OdmExporter *exporter)
{
  OdmColumnBuilder *table = exporter->table ? g_steal_pointer (&exporter->table)
                                            : odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumn view = odm_column_builder_view (table);
  exporter->table = view.n_children > 0 ? odm_column_builder_new ("", ODM_TYPE_STRUCT) : NULL;
  for (gsize i = 0; i < view.n_children; i++)
    odm_column_builder_add_child_like (exporter->table, &view.children[i]);
  return table;
}

OdmExporter *
odm_exporter_split (OdmExporter *exporter)
{
  OdmExporter *other = g_new (OdmExporter, 1);
  *other = (OdmExporter){ { .names = g_strdupv (exporter->selection.names) },
                          exporter->id_style,
                          take_rows (exporter),
                          exporter->shuns_nanoseconds };
  return other;
}

/* ---- Ids ---- */

static gboolean
is_shown (const OdmColumn *ids, gsize row, OdmIdStyle style)
{
  return odm_has_value (ids, row)
         && (style == ODM_IDS_OR_ROW_NUMBERS
             || odm_column_get_id (ids, row).form != ODM_ID_ROW_NUMBER);
}

/* `format` is that of earlier rows, and is kept if these fit it. */
static OdmType
choose_id_type (const OdmColumn *ids, OdmIdStyle style, char format)
{
  if (format == 'U' || format == 'Z')
    return ODM_TYPE_STRING;
  gboolean has_negative = FALSE, has_unsigned = format == 'L';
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
convert_ids (const OdmColumn *ids, OdmIdStyle style, char format)
{
  OdmColumnBuilder *plain = odm_column_builder_new (ids->name, choose_id_type (ids, style, format));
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

OdmColumnBuilder *
odm_ids_to_one_type (const OdmColumn *ids)
{
  return convert_ids (ids, ODM_IDS_OR_ROW_NUMBERS, 'l');
}

/* Leaves no ID column that has children. `earlier` may be NULL. */
static void
convert_all_ids (OdmColumnBuilder *parent, OdmIdStyle style, const OdmArrowSchema *earlier)
{
  for (guint i = 0; i < parent->children->len; i++) {
    OdmColumnBuilder *child = odm_column_builder_get_child (parent, i);
    OdmColumn view = odm_column_builder_view (child);
    const OdmArrowSchema *type = earlier && i < earlier->n_children ? earlier->children[i] : NULL;
    const char *format = type ? type->format : "l";
    if (view.type != ODM_TYPE_ID) {
      convert_all_ids (child, style, type);
    } else if (view.n_children > 0 || *format != 'l') {
      parent->children->pdata[i] = convert_ids (&view, style, *format);
      odm_column_builder_free (child);
    }
  }
}

/* ---- Schemas ---- */

static const char *
format_of (const OdmColumn *column)
{
  static const char *const formats[] = {
    [ODM_TYPE_INT64] = "l",   [ODM_TYPE_UINT64] = "L",  [ODM_TYPE_UINT8] = "C",
    [ODM_TYPE_FLOAT64] = "g", [ODM_TYPE_STRING] = "U",  [ODM_TYPE_ID] = "l",
    [ODM_TYPE_LIST] = "+L",   [ODM_TYPE_STRUCT] = "+s",
  };
  if (column->format)
    return column->format;
  return column->type == ODM_TYPE_STRING && !odm_strings_are_utf8 (column) ? "Z"
                                                                           : formats[column->type];
}

static gboolean
fits (const OdmColumn *column, const OdmArrowSchema *type)
{
  const char *format = format_of (column);
  gboolean is_text_in_bytes =
      (*type->format == 'Z' && *format == 'U') || (*type->format == 'z' && *format == 'u');
  gboolean is_fit = (gint64) column->n_children == type->n_children
                    && (is_text_in_bytes || g_str_equal (format, type->format));
  for (gsize i = 0; is_fit && i < column->n_children; i++)
    is_fit = fits (&column->children[i], type->children[i]);
  return is_fit;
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
  g_free ((char *) schema->format);
  schema->release = NULL;
}

/* One pair of counted texts, in the C data interface's layout. */
static const struct __attribute__ ((packed)) {
  gint32 n_pairs, key_size;
  char key[sizeof ODM_ARROW_CLOCK_KEY - 1];
  gint32 value_size;
} clock_metadata = { 1, sizeof clock_metadata.key, ODM_ARROW_CLOCK_KEY, 0 };

static void
export_schema (const OdmColumn *column, OdmArrowSchema *schema)
{
  gboolean is_clock = odm_column_get_time_kinds (column) == ODM_CLOCK_TIMES;
  *schema = (OdmArrowSchema){ .format = g_strdup (format_of (column)),
                              .metadata = is_clock ? (const char *) &clock_metadata : NULL,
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
  if (odm_format_get_kind (column->format) == ODM_LOGICAL_NULL) {
    array->null_count = array->length;
    return;
  }
  array->buffers[array->n_buffers++] = column->validity;
  if (odm_type_has_offsets (column->type))
    array->buffers[array->n_buffers++] = column->offsets;
  if (column->type != ODM_TYPE_LIST && column->type != ODM_TYPE_STRUCT)
    array->buffers[array->n_buffers++] = column->values;
  for (gsize i = 0; i < column->n_children; i++)
    export_array (&column->children[i], owner, array->children[i] = g_new (OdmArrowArray, 1));
}

/* Returns the owner of the view. */
static GBytes *
take_table (OdmExporter *exporter, const OdmArrowSchema *earlier, OdmColumn *view)
{
  OdmColumnBuilder *table = take_rows (exporter);
  convert_all_ids (table, exporter->id_style, earlier);
  if (exporter->shuns_nanoseconds)
    odm_column_builder_shun_nanoseconds (table, earlier);
  odm_column_builder_pack_for_arrow (table);
  *view = odm_column_builder_view (table);
  return g_bytes_new_with_free_func (table, sizeof *table, (GDestroyNotify) odm_column_builder_free,
                                     table);
}

void
odm_exporter_take (OdmExporter *exporter, OdmArrowSchema *schema, OdmArrowArray *array)
{
  OdmColumn view;
  g_autoptr (GBytes) owner = take_table (exporter, NULL, &view);
  export_schema (&view, schema);
  export_array (&view, owner, array);
}

gboolean
odm_exporter_take_like (OdmExporter *exporter, const OdmArrowSchema *schema, OdmArrowArray *array,
                        GError **error)
{
  OdmColumn view;
  g_autoptr (GBytes) owner = take_table (exporter, schema, &view);
  for (gsize i = 0; i < view.n_children; i++)
    if (!fits (&view.children[i], schema->children[i]))
      return fail_on_type (view.children[i].name, error);
  export_array (&view, owner, array);
  return TRUE;
}

/* Whether Arrow has the column's very buffers. */
static gboolean
may_borrow (const OdmColumn *column)
{
  return !column->format && column->n_children == 0;
}

gboolean
odm_exporter_take_batch (OdmExporter *exporter, GPtrArray *blocks, OdmArrowSchema *schema,
                         OdmArrowArray *array, GError **error)
{
  OdmSelection *selection = &exporter->selection;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_blocks (blocks, error);
  if (!batch || !odm_selection_find (selection, batch, error))
    return FALSE;
  gboolean borrows = TRUE;
  gsize size_wanted = 0;
  for (gsize i = 0; i < selection->n_columns; i++) {
    borrows &= may_borrow (&selection->views[i]);
    size_wanted += odm_column_count_bytes (&selection->views[i]);
  }
  /* Borrowing keeps all of the blocks alive. */
  if (borrows && size_wanted >= odm_blocks_count_bytes (blocks) / 2) {
    OdmColumn table = { "", ODM_TYPE_STRUCT, odm_batch_get_n_rows (batch),
                        .n_children = selection->n_columns, .children = selection->views };
    g_autoptr (GBytes) owner = g_bytes_new_with_free_func (
        blocks, sizeof *blocks, (GDestroyNotify) g_ptr_array_unref, g_ptr_array_ref (blocks));
    export_schema (&table, schema);
    export_array (&table, owner, array);
    return TRUE;
  }
  if (!odm_exporter_add (exporter, batch, error))
    return FALSE;
  odm_exporter_take (exporter, schema, array);
  return TRUE;
}
