#include "read/table-file.h"

#include "io/arrow-loader.h"
#include "read/dialect/tables/table-extras.h"
#include "read/formats/arrow-limits.h"
#include "read/formats/arrow.h"
#include "read/geo/columns.h"
#include "read/geo/layers.h"
#include "read/keep/arrow.h"
#include "read/keep/kept.h"
#include "read/sample.h"

struct OdmTableFile {
  const OdmArrowLibrary *library;
  const char *path; /* and its kind, while it is being opened */
  OdmTableKind kind;
  gpointer handle;
  OdmGeoTable *layers; /* in place of those two */
  OdmGeoColumns *shapes;
  int64_t n_parts;
  OdmArrowTally tally;
  GArray *columns;         /* the places of those that are read */
  GArray *intervals;       /* the places among those of Spark's */
  GArray *extras;          /* OdmArrowColumns that are not stored */
  GPtrArray *partitions;   /* which hold their text */
  GArray *kept_partitions; /* the places there of those that are kept */
  GBytes *shape;           /* NULL unless columns are kept */
  guint64 *first_rows;     /* by part; NULL unless an extra needs them */
};

static void
clear (gpointer data)
{
  OdmTableFile *file = data;
  if (file->handle)
    file->library->close (file->handle);
  g_clear_pointer (&file->layers, odm_geo_table_free);
  g_clear_pointer (&file->shapes, odm_geo_columns_free);
  g_array_unref (file->columns);
  g_array_unref (file->intervals);
  g_array_unref (file->extras);
  g_ptr_array_unref (file->partitions);
  g_array_unref (file->kept_partitions);
  g_clear_pointer (&file->shape, g_bytes_unref);
  g_free (file->first_rows);
}

void
odm_table_file_unref (OdmTableFile *file)
{
  g_atomic_rc_box_release_full (file, clear);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmTableFile, odm_table_file_unref)

guint64
odm_table_file_count_parts (const OdmTableFile *file)
{
  return (guint64) MAX (file->n_parts, 1);
}

GBytes *
odm_table_file_get_shape (const OdmTableFile *file)
{
  return file->shape;
}

/* ---- Choosing the columns ---- */

typedef struct {
  const OdmSchema *schema;
  GPtrArray *names;
  gboolean has_key[ODM_MOST_FIELD_KEYS];
  guint32 fields; /* a bit for each that a column has */
} Found;

static const OdmKey *
find_key (const Found *found, const char *name)
{
  return odm_schema_find_key (found->schema, name, strlen (name));
}

static void
note_column (Found *found, const char *name, const OdmKey *key)
{
  g_ptr_array_add (found->names, (gpointer) name);
  if (key) {
    found->has_key[key->number] = TRUE;
    found->fields |= 1U << key->field;
  }
}

/* As in pandas, bounds count only if they fit: a part of a table keeps those of the whole. */
static gboolean
add_range_index (OdmTableFile *file, const OdmArrowSchema *types, Found *found, GError **error)
{
  OdmText metadata = odm_arrow_find_metadata (types, "pandas");
  OdmRangeIndex index;
  if (!metadata.at || !odm_find_range_index (metadata, found->schema, &index)
      || found->has_key[index.key->number] || odm_key_holds_list (index.key))
    return TRUE;
  file->first_rows = g_new0 (guint64, (gsize) file->n_parts + 1);
  for (int64_t part = 0, n_rows; part < file->n_parts; part++) {
    OdmArrowFault fault;
    if (!file->library->count_rows (file->handle, part, &n_rows, &fault))
      return odm_fail_to_decode (&fault, error);
    file->first_rows[part + 1] = file->first_rows[part] + (guint64) n_rows;
  }
  if (file->first_rows[file->n_parts] == index.length) {
    OdmArrowColumn column = { index.key, .first = { ODM_VALUE_SIGNED, .integer = index.start },
                              .step = index.step };
    g_array_append_val (file->extras, column);
    note_column (found, index.key->name, index.key);
  }
  return TRUE;
}

static gboolean
is_same_name (gconstpointer one, gconstpointer other)
{
  return g_ascii_strcasecmp (one, other) == 0;
}

static void
add_partition_values (OdmTableFile *file, Found *found)
{
  guint32 own_fields = found->fields;
  for (guint i = 0; i < file->partitions->len; i += 2) {
    const char *name = file->partitions->pdata[i], *value = file->partitions->pdata[i + 1];
    const OdmKey *key = find_key (found, name);
    if (g_ptr_array_find_with_equal_func (found->names, name, is_same_name, NULL))
      continue;
    if (found->schema->keeps_all
        || odm_schema_find_kept (found->schema, name, strlen (name)) >= 0) {
      g_array_append_val (file->kept_partitions, i);
      note_column (found, name, NULL);
    }
    if (!key || own_fields >> key->field & 1 || found->has_key[key->number]
        || odm_key_holds_list (key))
      continue;
    OdmArrowColumn column = { key, .first = { *value ? ODM_VALUE_STRING : ODM_VALUE_NIL,
                                              .text = value, .size = strlen (value) } };
    g_array_append_val (file->extras, column);
    note_column (found, name, key);
  }
}

static gboolean
choose_columns (OdmTableFile *file, const OdmArrowSchema *types, const OdmSchema *schema,
                GPtrArray *names, GError **error)
{
  Found found = { schema, .names = names };
  OdmText spark_schema =
      odm_arrow_find_metadata (types, "org.apache.spark.sql.parquet.row.metadata");
  for (int place = 0; place < types->n_children; place++) {
    const char *name = types->children[place]->name ? types->children[place]->name : "";
    name = odm_geo_columns_rename (file->shapes, name);
    const OdmKey *key = find_key (&found, name);
    if (key && found.has_key[key->number] && !key->is_incidental)
      return odm_fail_repeated_name (key->name, error);
    note_column (&found, name, key);
    if (key && odm_is_spark_interval (spark_schema, name))
      g_array_append_val (file->intervals, file->columns->len);
    if (odm_schema_wants_column (schema, name, g_str_equal (types->children[place]->format, "+s")))
      g_array_append_val (file->columns, place);
  }
  if (!add_range_index (file, types, &found, error))
    return FALSE;
  add_partition_values (file, &found);
  return TRUE;
}

typedef struct {
  const OdmTableFile *file;
  OdmSample *sample;
} Sampling;

static bool
take_sample (const OdmArrowSchema *types, const OdmArrowArray *array, void *data)
{
  const Sampling *sampling = data;
  gsize n_rows = array ? MIN ((gsize) array->length, ODM_SAMPLE_ROWS) : 0;
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, types, array);
  odm_geo_columns_apply (sampling->file->shapes, &view, n_rows);
  odm_sample_add_batch (sampling->sample, &view, n_rows);
  return false;
}

/* By a handle of its own, as one handle reads only one set of columns. */
static void
read_sample (const OdmTableFile *file, const OdmSchema *schema, Sampling *sampling)
{
  OdmArrowSchema types;
  OdmArrowFault fault;
  int64_t n_parts, most_bytes = odm_arrow_limit_at_once (schema, file->tally.n_stored);
  gpointer handle =
      file->library->open (file->path, file->kind, most_bytes, &types, &n_parts, &fault);
  if (!handle)
    return;
  g_autofree int *places = g_new (int, (gsize) types.n_children);
  for (int place = 0; place < types.n_children; place++)
    places[place] = place;
  if (n_parts > 0)
    file->library->read (handle, 0, places, (size_t) types.n_children, take_sample, sampling,
                         &fault);
  types.release (&types);
  file->library->close (handle);
}

/* `names` go on with those of the columns that are not stored. */
static gboolean
check_columns (const OdmTableFile *file, const OdmArrowSchema *types, const GPtrArray *names,
               gboolean with_values, const OdmSchema *schema, GError **error)
{
  g_autoptr (OdmSample) sample = odm_sample_new (NULL);
  Sampling sampling = { file, sample };
  sample->is_probe = !with_values;
  if (with_values && file->layers)
    odm_geo_table_read (file->layers, TRUE, take_sample, &sampling, NULL);
  else if (with_values)
    read_sample (file, schema, &sampling);
  if (sample->columns->len == 0)
    take_sample (types, NULL, &sampling);
  for (guint i = (guint) types->n_children; i < names->len; i++)
    odm_sample_add_column (sample, names->pdata[i]);
  /* pandas writes an empty day without columns. */
  return types->n_children == 0 || odm_schema_check_sample (schema, sample, error);
}

static void
keep_partition_values (const OdmTableFile *file, OdmRows *rows, gsize n_rows)
{
  for (guint i = 0; i < file->kept_partitions->len; i++) {
    gpointer *pair = file->partitions->pdata + g_array_index (file->kept_partitions, guint, i);
    OdmColumnBuilder *column = odm_rows_find_kept (rows, odm_text_from (pair[0]));
    for (gsize row = 0; column && row < n_rows; row++)
      odm_kept_set_text (column, odm_rows_count (rows) + row, odm_text_from (pair[1]));
  }
}

static gboolean
find_shape (OdmTableFile *file, const OdmArrowSchema *types, const OdmSchema *schema,
            GError **error)
{
  g_autoptr (OdmRows) rows = odm_rows_new (schema);
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, types, NULL);
  odm_geo_columns_apply (file->shapes, &view, 0);
  if (!odm_rows_keep_arrow (rows, &view, 0, 0, error))
    return FALSE;
  keep_partition_values (file, rows, 0);
  file->shape = odm_rows_to_block (rows);
  return TRUE;
}

static OdmTableFile *
file_new (const char *path, guint64 size)
{
  OdmTableFile *file = g_atomic_rc_box_new0 (OdmTableFile);
  file->columns = g_array_new (FALSE, FALSE, sizeof (int));
  file->intervals = g_array_new (FALSE, FALSE, sizeof (guint));
  file->extras = g_array_new (FALSE, FALSE, sizeof (OdmArrowColumn));
  file->kept_partitions = g_array_new (FALSE, FALSE, sizeof (guint));
  file->partitions = odm_find_partition_values (path);
  file->tally.n_stored = size;
  return file;
}

static gboolean
take_types (OdmTableFile *file, const OdmArrowSchema *types, const OdmSchema *schema,
            GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new ();
  return (file->shapes = odm_geo_columns_new (types, schema, error))
         && choose_columns (file, types, schema, names, error)
         && (check_columns (file, types, names, FALSE, schema, NULL)
             || check_columns (file, types, names, TRUE, schema, error))
         && (!odm_schema_keeps (schema) || find_shape (file, types, schema, error));
}

OdmTableFile *
odm_table_file_open (const char *path, guint64 size, OdmTableKind kind, const OdmSchema *schema,
                     GError **error)
{
  g_autoptr (OdmTableFile) file = file_new (path, size);
  file->path = path;
  file->kind = kind;
  if (!(file->library = odm_arrow_library_get (error)))
    return NULL;
  OdmArrowSchema types;
  OdmArrowFault fault;
  if (!(file->handle = file->library->open (path, kind, odm_arrow_limit_at_once (schema, size),
                                            &types, &file->n_parts, &fault))) {
    odm_fail_to_decode (&fault, error);
    return NULL;
  }
  gboolean is_chosen = take_types (file, &types, schema, error);
  types.release (&types);
  return is_chosen ? g_steal_pointer (&file) : NULL;
}

OdmTableFile *
odm_table_file_open_layers (const OdmFile *stored, const OdmSchema *schema, GError **error)
{
  g_autoptr (OdmTableFile) file = file_new (stored->input->path, (guint64) stored->status.st_size);
  return (file->layers = odm_geo_table_open (stored, schema, error))
                 && take_types (file, odm_geo_table_get_types (file->layers), schema, error)
             ? g_steal_pointer (&file)
             : NULL;
}

/* ---- Reading a part ---- */

typedef struct {
  OdmTableFile *file;
  guint64 next_row;
  OdmRows *rows;
  OdmTableProgressFunc go_on;
  gpointer data;
  gboolean is_about_record;
  GError *error;
} Reading;

static gboolean
add_extras (Reading *reading, OdmArrowTable *table)
{
  const GArray *extras = reading->file->extras;
  for (guint i = 0; i < extras->len; i++) {
    OdmArrowColumn column = g_array_index (extras, OdmArrowColumn, i);
    if (column.step != 0)
      column.first.integer =
          (gint64) ((guint64) column.first.integer + reading->next_row * (guint64) column.step);
    if (!odm_arrow_table_add (table, column, reading->rows->records.schema, &reading->error))
      return FALSE;
  }
  return TRUE;
}

/* One of 32 bits counts months, which have no one length. */
static void
mark_intervals (const OdmTableFile *file, OdmArrowView *table)
{
  for (guint i = 0; i < file->intervals->len; i++) {
    guint place = g_array_index (file->intervals, guint, i);
    OdmArrowView *column = place < table->n_children ? &table->children[place] : NULL;
    if (column && column->kind == ODM_ARROW_SIGNED) {
      column->kind = column->width == sizeof (gint64) ? ODM_ARROW_DURATION : ODM_ARROW_OTHER;
      column->scale = G_USEC_PER_SEC;
      column->description = "intervals";
    }
  }
}

static bool
read_batch (const OdmArrowSchema *types, const OdmArrowArray *array, void *data)
{
  Reading *reading = data;
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, types, array);
  mark_intervals (reading->file, &view);
  odm_geo_columns_apply (reading->file->shapes, &view, (gsize) array->length);
  OdmArrowTable table;
  gboolean goes_on =
      odm_arrow_table_init (&table, &view, reading->rows->records.schema, &reading->error)
      && add_extras (reading, &table);
  for (gsize row = 0, end, n_rows = (gsize) array->length; goes_on && row < n_rows; row = end) {
    end = odm_arrow_cut_slice (&view, reading->rows->records.schema, row, n_rows,
                               &reading->file->tally, &reading->error);
    keep_partition_values (reading->file, reading->rows, end - row);
    reading->is_about_record =
        end == row || !odm_arrow_table_read (&table, row, end, reading->rows, &reading->error);
    odm_rows_flush (reading->rows);
    goes_on = !reading->is_about_record && reading->go_on (reading->rows, reading->data);
  }
  reading->next_row += (guint64) array->length;
  return goes_on;
}

gboolean
odm_table_file_read (OdmTableFile *file, guint64 part, OdmRows *rows, OdmTableProgressFunc go_on,
                     gpointer data, gboolean *is_about_record, GError **error)
{
  Reading reading = { file, file->first_rows ? file->first_rows[part] : 0, rows, go_on,
                      .data = data };
  OdmArrowFault fault;
  if (file->layers)
    odm_geo_table_read (file->layers, FALSE, read_batch, &reading, &reading.error);
  if (file->n_parts > 0
      && !file->library->read (file->handle, (int64_t) part, (const int *) file->columns->data,
                               file->columns->len, read_batch, &reading, &fault)
      && !reading.error)
    odm_fail_to_decode (&fault, &reading.error);
  *is_about_record = reading.is_about_record;
  if (reading.error)
    g_propagate_error (error, reading.error);
  return !reading.error;
}
