#include "read/rows.h"

#include "batch/batch.h"
#include "read/convert.h"
#include "read/dialect/values/cells.h"
#include "read/dialect/values/times.h"
#include "read/dialect/values/tracks.h"
#include "read/keep/kept.h"

#define TEXTS_SIZE 1024

OdmRows *
odm_rows_new (const OdmSchema *schema)
{
  OdmRows *rows = g_new0 (OdmRows, 1);
  OdmRecords *records = &rows->records;
  records->schema = schema;
  records->columns = g_new0 (OdmCells, schema->type->n_fields);
  records->texts = g_string_chunk_new (TEXTS_SIZE);
  records->day_start = NAN;
  records->habits.date_order = schema->date_order;
  rows->table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (guint field = 0; field < schema->type->n_fields; field++) {
    const OdmFieldInfo *info = &schema->type->fields[field];
    OdmCells *column = &records->columns[field];
    OdmType type = info->type == ODM_HOLDS_ID        ? ODM_TYPE_ID
                   : info->type >= ODM_HOLDS_ID_LIST ? ODM_TYPE_LIST
                                                     : ODM_TYPE_FLOAT64;
    column->type = info->type;
    column->seconds = info->type == ODM_HOLDS_TIME ? g_new (OdmCell, ODM_MOST_RECORDS) : NULL;
    if (!(info->flags & ODM_NO_COLUMN))
      column->builder = odm_column_builder_add_child (rows->table, info->names[0], type);
    if (type == ODM_TYPE_LIST)
      column->items = odm_column_builder_add_child (
          column->builder, "item",
          info->type == ODM_HOLDS_ID_LIST ? ODM_TYPE_INT64 : ODM_TYPE_FLOAT64);
  }
  rows->timed = schema->times;
  rows->kept_by_place = g_ptr_array_new ();
  odm_rows_reset_kept (rows);
  return rows;
}

void
odm_rows_free (OdmRows *rows)
{
  ODM_FOR_BITS (field, rows->timed)
    g_free (rows->records.columns[field].seconds);
  g_free (rows->records.columns);
  g_free (rows->records.input_name);
  g_string_chunk_free (rows->records.texts);
  odm_column_builder_free (rows->table);
  odm_column_builder_free (rows->kept);
  g_ptr_array_unref (rows->kept_by_place);
  odm_bytes_clear (&rows->zeros);
  g_free (rows);
}

void
odm_rows_set_file (OdmRows *rows, const char *path)
{
  g_autofree char *name = g_path_get_basename (path ? path : "");
  rows->records.day_start = odm_find_date_in_name (name);
  rows->records.habits = (OdmHabits){ .date_order = rows->records.schema->date_order };
  rows->records.is_table = FALSE;
  g_free (rows->records.input_name);
  rows->records.input_name = path ? g_filename_display_name (path) : NULL;
}

/* ---- Appending by column ---- */

static void
append_numbers (OdmCells *column, guint64 kept, const OdmRecords *records)
{
  gsize count = records->length;
  if (column->usable == records->all) {
    memcpy (odm_column_builder_extend (column->builder, count, sizeof (double)), column->numbers,
            count * sizeof (double));
    return;
  }
  count = 0;
  ODM_FOR_BITS (row, kept)
    column->numbers[count++] = column->usable >> row & 1 ? column->numbers[row] : NAN;
  odm_column_builder_add_numbers (column->builder, column->numbers, count);
}

static void
append_integers (OdmCells *column, gsize count)
{
  gint64 *keys = odm_column_builder_extend (column->builder, count, sizeof *keys);
  for (gsize row = 0; row < count; row++)
    keys[row] = column->ids[row].key;
}

static void
append_ids (OdmCells *column, guint64 kept, guint64 numbered, OdmParsed *parsed)
{
  parsed->has_row_numbers |= (kept & numbered & ~column->usable) != 0;
  if (kept && !column->usable && numbered == kept && (kept & (kept + 1)) == 0) {
    odm_column_builder_add_row_numbers (column->builder, (gint64) parsed->n_records,
                                        (gsize) __builtin_popcountll (kept));
    return;
  }
  ODM_FOR_BITS (row, kept) {
    OdmId number = { .form = ODM_ID_ROW_NUMBER, .key = (gint64) (parsed->n_records + row) };
    if ((column->usable | numbered) >> row & 1)
      odm_column_builder_add_id (column->builder,
                                 column->usable >> row & 1 ? &column->ids[row] : &number);
    else
      odm_column_builder_add_missing (column->builder);
  }
}

/* The ids are in the column already, and only move if a list before them is dropped. */
static void
append_lists (const OdmRecords *records, guint field, guint64 kept)
{
  const OdmCells *column = &records->columns[field];
  OdmColumnBuilder *lists = column->builder, *items = column->items;
  gint64 *ids = (gint64 *) items->values.data;
  gsize from = items->length;
  for (gsize row = 0; row < records->length;
       from += odm_records_count_items (records, field, row++)) {
    if (column->usable >> row & 1) {
      if (from != items->length)
        memmove (ids + items->length, ids + from, column->cells[row].n_ids * sizeof *ids);
      items->length += column->cells[row].n_ids;
      odm_column_builder_end_row (lists);
    } else if (kept >> row & 1) {
      odm_column_builder_add_missing (lists);
    }
  }
}

/* Queries keep their row whatever is wrong with them, so that output lines up with input. */
static void
append_rows (OdmRows *rows, gboolean may_number)
{
  OdmRecords *records = &rows->records;
  const OdmRecordType *type = records->schema->type;
  guint64 filled = records->all & ~(records->schema->is_history ? records->rejected : 0);
  guint64 kept = records->schema->leaves_gaps ? records->all : filled;
  for (guint field = 0; field < type->n_fields; field++) {
    OdmCells *column = &records->columns[field];
    const OdmFieldInfo *info = &type->fields[field];
    column->usable &= filled;
    if (!column->builder)
      continue;
    if (column->items) /* as far as its rows reach; the items that were read follow */
      column->items->length =
          (gsize) ((const gint64 *) column->builder->offsets.data)[column->builder->length];
    if (!column->usable && !(info->flags & ODM_NAMES_RECORD))
      continue; /* the next value or the block pads it */
    odm_column_builder_pad (column->builder, rows->parsed.n_rows);
    if (info->type == ODM_HOLDS_TIME)
      column->builder->flags |= ((column->usable & column->by_clock ? ODM_CLOCK_TIMES : 0)
                                 | (column->usable & ~column->by_clock ? ODM_INSTANTS : 0))
                                << ODM_COLUMN_TIMES_SHIFT;
    if (info->type == ODM_HOLDS_ID && records->typed >> field & 1 && column->usable == records->all)
      append_integers (column, records->length);
    else if (info->type == ODM_HOLDS_ID)
      append_ids (column, kept, info->flags & ODM_NAMES_RECORD && may_number ? filled : 0,
                  &rows->parsed);
    else if (column->items)
      append_lists (records, field, kept);
    else
      append_numbers (column, kept, records);
  }
  rows->parsed.n_rows += (gsize) __builtin_popcountll (kept);
}

/* ---- Checking ---- */

static char *
describe_fault (const OdmRecords *records, gsize row, gboolean is_rejected)
{
  const OdmCells *column = records->columns;
  while (!((is_rejected ? column->rejected : column->unreadable) >> row & 1))
    column++;
  return odm_records_describe_fault (records, row, (guint) (column - records->columns));
}

static void
count_faults (OdmRows *rows, const char *known_cause)
{
  const OdmRecords *records = &rows->records;
  guint64 faulty = records->rejected;
  for (guint field = 0; field < records->schema->type->n_fields; field++)
    faulty |= records->columns[field].unreadable;
  ODM_FOR_BITS (row, faulty) {
    gboolean is_rejected = (records->rejected >> row & 1) != 0;
    OdmFaults *faults = is_rejected ? &rows->parsed.bad_records : &rows->parsed.bad_values;
    g_autofree char *cause =
        odm_faults_want_cause (faults) ? describe_fault (records, row, is_rejected) : NULL;
    odm_faults_add (faults, (OdmPlace){ rows->parsed.n_records + row, records->each[row].byte },
                    known_cause ? known_cause : cause);
  }
}

static void
flush (OdmRows *rows, const char *known_cause)
{
  OdmRecords *records = &rows->records;
  if (records->length > 0) {
    odm_records_convert (records);
    records->schema->type->validate (records);
    if (records->schema->type->gather)
      records->schema->type->gather (records, &rows->parsed.stats);
    odm_keys_seen_add (&rows->parsed.seen, &records->seen);
    count_faults (rows, known_cause);
    /* A number could be the id of another record, and this one's own is unknown. */
    append_rows (rows, known_cause == NULL);
  }
  rows->parsed.n_records += records->length;
  records->length = records->typed = 0;
  g_string_chunk_clear (records->texts);
}

void
odm_rows_flush (OdmRows *rows)
{
  flush (rows, NULL);
}

/* ---- Adding a record ---- */

static inline void
close_list (OdmRecords *records, OdmCells *column)
{
  OdmCell *cell = &column->cells[records->length];
  gsize list_ends = records->schema->list_ends;
  if (G_UNLIKELY (column->type != ODM_HOLDS_ID_LIST)) {
    if (cell->value.kind == ODM_VALUE_STRING)
      odm_cells_read_text (column, records);
    list_ends *= column->type == ODM_HOLDS_TRACK ? 2 : 1;
  } else if (G_UNLIKELY (cell->value.kind == ODM_VALUE_STRING) && !cell->is_bad_item) {
    odm_cell_read_string_of_ids (cell, records);
  }
  gboolean is_sound = !cell->is_bad_item && cell->value.kind == ODM_VALUE_LIST;
  gsize count = is_sound ? odm_cells_count_open_ids (column) : 0;
  cell->n_items = (guint32) count;
  if (list_ends > 0 && count > 2 * list_ends) {
    gint64 *ids = (gint64 *) column->items->values.data + column->items->length;
    memmove (ids + list_ends, ids + count - list_ends, list_ends * sizeof *ids);
    count = 2 * list_ends;
  }
  cell->n_ids = (guint32) count;
  column->items->length += count;
}

gboolean
odm_rows_add (OdmRows *rows, guint64 byte, GError **error)
{
  OdmRecords *records = &rows->records;
  OdmRecord *record = odm_records_current (records);
  const OdmSchema *schema = records->schema;
  if (G_UNLIKELY (record->second_key)) {
    guint field = record->second_key->field;
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "both %s and %s could be %s with %s",
                     records->columns[field].cells[records->length].key->name,
                     record->second_key->name, schema->type->fields[field].if_two_keys,
                     ODM_ASSIGN_KEY (schema->type->fields[field].names[0]));
  }
  ODM_FOR_BITS (field, schema->times & record->fields)
    if (G_UNLIKELY (
            record->paired
            || odm_value_may_need_order (&records->columns[field].cells[records->length].value))
        && !odm_records_settle_date (records, (guint) field, error))
      return FALSE;
  ODM_FOR_BITS (field, schema->lists & record->fields)
    close_list (records, &records->columns[field]);
  record->byte = byte;
  if (++records->length == ODM_MOST_RECORDS)
    flush (rows, NULL);
  return TRUE;
}

void
odm_rows_add_typed (OdmRows *rows, gsize count)
{
  for (gsize i = 0; i < count; i++)
    rows->records.each[i].byte = ODM_NO_BYTE;
  rows->records.length = (guint) count;
  flush (rows, NULL);
}

void
odm_rows_add_unreadable (OdmRows *rows, guint64 byte, const char *cause)
{
  flush (rows, NULL);
  odm_record_begin (odm_records_current (&rows->records), NULL);
  odm_rows_add (rows, byte, NULL);
  flush (rows, cause);
}

/* ---- Taking rows back ---- */

void
odm_rows_keep (OdmRows *rows, gsize n_rows)
{
  for (guint i = 0; i < rows->table->children->len; i++)
    odm_column_builder_shorten (odm_column_builder_get_child (rows->table, i), n_rows);
  for (guint i = 0; i < rows->kept->children->len; i++)
    odm_column_builder_shorten (odm_column_builder_get_child (rows->kept, i), n_rows);
  rows->parsed.n_rows = n_rows;
  rows->parsed.has_row_numbers &= n_rows > 0;
}

OdmRowsMark
odm_rows_mark (const OdmRows *rows)
{
  const OdmParsed *parsed = &rows->parsed;
  return (OdmRowsMark){ parsed->n_rows,           parsed->n_records, parsed->bad_records.count,
                        parsed->bad_values.count, parsed->seen,      parsed->stats };
}

void
odm_rows_go_back (OdmRows *rows, const OdmRowsMark *mark)
{
  odm_rows_keep (rows, mark->n_rows);
  rows->parsed.n_records = mark->n_records;
  rows->parsed.bad_records.count = mark->n_bad_records;
  rows->parsed.bad_values.count = mark->n_bad_values;
  rows->parsed.seen = mark->seen;
  rows->parsed.stats = mark->stats;
}

/* ---- Handing them over ---- */

static void
add_views (GArray *views, OdmColumnBuilder *table)
{
  OdmColumn view = odm_column_builder_view (table);
  g_array_append_vals (views, view.children, (guint) view.n_children);
}

/* A field that every block has needs no bytes of its own if no record named it. */
static void
blank_absent (OdmRows *rows, OdmColumn *view)
{
  const OdmSchema *schema = rows->records.schema;
  gsize n_rows = rows->parsed.n_rows, size = (n_rows + 1) * sizeof (gint64);
  if (rows->zeros.size < size) {
    size -= rows->zeros.size;
    memset (odm_bytes_extend (&rows->zeros, size), 0, size);
  }
  for (guint field = 0; field < schema->type->n_fields; field++) {
    if (!rows->records.columns[field].builder)
      continue;
    if (view->length < n_rows && !(schema->optional >> field & 1))
      *view = odm_column_make_blank (*view, n_rows, (const gint64 *) rows->zeros.data);
    view++;
  }
}

GBytes *
odm_rows_to_block (OdmRows *rows)
{
  const OdmRecordType *type = rows->records.schema->type;
  gsize n_rows = rows->parsed.n_rows;
  odm_rows_keep (rows, n_rows);
  for (guint field = 0; field < type->n_fields; field++) {
    OdmColumnBuilder *builder = rows->records.columns[field].builder;
    if (builder && (builder->length > 0 || rows->parsed.seen.fields >> field & 1))
      odm_column_builder_pad (builder, n_rows);
  }
  for (guint i = 0; i < rows->kept->children->len; i++)
    odm_column_builder_pad (odm_column_builder_get_child (rows->kept, i), n_rows);
  g_autoptr (GArray) views = g_array_sized_new (FALSE, FALSE, sizeof (OdmColumn), type->n_fields);
  add_views (views, rows->table);
  blank_absent (rows, (OdmColumn *) views->data);
  add_views (views, rows->kept);
  OdmColumn table = { .n_children = views->len, .children = (OdmColumn *) views->data };
  return type->to_block
             ? type->to_block (&table, n_rows, rows->parsed.seen.fields)
             : odm_block_new (ODM_ROLE_PLAIN, "", n_rows, table.children, table.n_children);
}

OdmParsed
odm_rows_take (OdmRows *rows)
{
  flush (rows, NULL);
  OdmParsed parsed = rows->parsed;
  parsed.habits = rows->records.habits;
  if (parsed.n_rows > 0)
    parsed.block = odm_rows_to_block (rows);
  odm_column_builder_reset (rows->table);
  if (odm_schema_keeps (rows->records.schema))
    odm_rows_reset_kept (rows);
  rows->parsed = (OdmParsed){ 0 };
  return parsed;
}

void
odm_parsed_number_rows (OdmParsed *parsed, guint64 first_record)
{
  g_autoptr (OdmBatch) batch =
      parsed->has_row_numbers ? odm_batch_new_from_block (parsed->block, NULL) : NULL;
  for (gsize i = 0; batch && i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *ids = odm_batch_get_column (batch, i);
    const guint8 *forms = ids->type == ODM_TYPE_ID && ids->n_children > 0
                              ? ids->children[ODM_ID_CHILD_FORM].values
                              : NULL;
    for (gsize row = 0; forms && row < ids->length; row++)
      if (forms[row] == ODM_ID_ROW_NUMBER)
        ((gint64 *) ids->values)[row] += (gint64) first_record;
  }
}
