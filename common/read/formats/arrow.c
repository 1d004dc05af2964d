#include "read/formats/arrow.h"

#include "read/dialect/hints.h"
#include "read/dialect/layouts/nested.h"
#include "read/dialect/values/geometry.h"
#include "read/format.h"
#include "read/formats/arrow-cells.h"
#include "read/formats/arrow-typed.h"
#include "read/keep/arrow.h"
#include "support/memory.h"

#define PREFETCHED_ROWS 16

G_DEFINE_QUARK (odm - type - error - quark, odm_type_error)

/* ---- Lists ---- */

/* Adding 1.5 * 2^52 rounds away the fraction of a number this small. Without a branch or a call,
 * the loop becomes vector code. */
static gboolean
are_small_and_whole (gconstpointer buffer, gsize first, gsize count)
{
  guint64 faults = 0;
  for (gsize at = first; at < first + count; at++) {
    double number = ODM_ARROW_LOAD (double, buffer, at);
    double fraction = number + 0x1.8p52 - 0x1.8p52 - number, size = fabs (number) + 0x1p51;
    guint64 fraction_bits, size_bits;
    memcpy (&fraction_bits, &fraction, sizeof fraction);
    memcpy (&size_bits, &size, sizeof size);
    faults |= fraction_bits << 1 | (size_bits >> 52 ^ (1023 + 51));
  }
  return faults == 0;
}

static inline gboolean
holds_integers (const OdmArrowView *view)
{
  return view->kind == ODM_ARROW_SIGNED || view->kind == ODM_ARROW_UNSIGNED;
}

/* Of integers, or of float64s that are known to be whole. */
static inline void
copy_ids (const OdmArrowView *view, gsize first, gsize count, OdmBytes *column)
{
  gint64 *ids = odm_bytes_extend (column, count * sizeof *ids);
  gconstpointer buffer = view->buffers[1];
  gsize at = view->offset + first, width = view->width;
  if (view->kind == ODM_ARROW_FLOAT)
    for (gsize i = 0; i < count; i++)
      ids[i] = (gint64) ODM_ARROW_LOAD (double, buffer, at + i);
  else if (view->kind == ODM_ARROW_SIGNED)
    for (gsize i = 0; i < count; i++)
      ids[i] = odm_arrow_load_signed (buffer, width, at + i);
  else
    for (gsize i = 0; i < count; i++)
      ids[i] = (gint64) odm_arrow_load_unsigned (buffer, width, at + i);
}

static void
add_item (OdmCells *list, const OdmArrowView *view, gsize row)
{
  OdmValue item = { 0 };
  odm_arrow_get_value (view, row, &item);
  odm_cells_add_item (list, &item);
}

/* Where every item is sure to be an id, those that the schema drops are not even copied. */
static void
add_items (OdmCells *list, const OdmArrowView *items, gsize first, gsize count, gsize list_ends)
{
  gboolean are_ids = holds_integers (items)
                     || (items->kind == ODM_ARROW_FLOAT && items->width == 8
                         && are_small_and_whole (items->buffers[1], items->offset + first, count));
  list_ends += list_ends == 1; /* or the checks would take each route for one of two links */
  if (items->validity || !are_ids || list->type != ODM_HOLDS_ID_LIST) {
    for (gsize row = first; row < first + count; row++)
      add_item (list, items, row);
  } else if (list_ends == 0 || count <= 2 * list_ends) {
    copy_ids (items, first, count, &list->items->values);
  } else {
    copy_ids (items, first, list_ends, &list->items->values);
    copy_ids (items, first + count - list_ends, list_ends, &list->items->values);
  }
}

/* The members of a struct that are a point's latitude and longitude. */
static gboolean
find_axes (const OdmArrowView *point, const OdmArrowView *axes[2])
{
  axes[0] = axes[1] = NULL;
  for (gsize i = 0; point->kind == ODM_ARROW_STRUCT && i < point->n_children; i++) {
    int axis =
        point->children[i].name ? odm_find_axis (odm_text_from (point->children[i].name)) : -1;
    if (axis >= 0)
      axes[axis] = &point->children[i];
  }
  return axes[0] && axes[1];
}

static void
add_points (OdmCells *track, const OdmArrowView *points, gsize first, gsize count)
{
  const OdmArrowView *numbers = odm_arrow_view_decode (points)->children, *axes[2];
  gboolean has_axes = find_axes (points, axes);
  for (gsize row = first; row < first + count; row++) {
    OdmValue point = { 0 }, lon = { 0 }, lat = { 0 };
    if (has_axes && odm_arrow_view_has_value (points, row)) {
      odm_arrow_get_value (axes[0], points->offset + row, &lat);
      odm_arrow_get_value (axes[1], points->offset + row, &lon);
      odm_cells_add_point (track, &lon, &lat);
      continue;
    }
    odm_arrow_get_value (points, row, &point);
    if (point.kind != ODM_VALUE_LIST || point.size < 2) {
      odm_cells_add_item (track, &point);
      continue;
    }
    odm_arrow_get_value (numbers, (gsize) point.integer, &lon);
    odm_arrow_get_value (numbers, (gsize) point.integer + 1, &lat);
    odm_cells_add_point (track, &lon, &lat);
  }
}

/* Other items are all read, to check them, and the processor sees that coming. */
static void
prefetch_ends (const OdmArrowView *lists, gsize row, gsize list_ends)
{
  const OdmArrowView *items = lists->children;
  OdmValue list = { 0 };
  if (lists->kind == ODM_ARROW_LIST && holds_integers (items))
    odm_arrow_get_extent (lists, lists->offset + row, &list);
  if (list.size == 0 || list_ends == 0)
    return;
  gsize size = MIN (list.size, list_ends) * items->width;
  const guint8 *start =
      (const guint8 *) items->buffers[1] + (items->offset + (gsize) list.integer) * items->width;
  odm_prefetch_bytes (start, size);
  odm_prefetch_bytes (start + list.size * items->width - size, size);
}

/* Makes a row of the table one of the column. Returns FALSE if a struct around it is missing. */
static inline gboolean
enter_parents (const OdmArrowColumn *column, gsize *row)
{
  for (const OdmArrowView *const *parent = column->parents; *parent; parent++) {
    if (!odm_arrow_view_has_value (*parent, *row))
      return FALSE;
    *row += (*parent)->offset;
  }
  return TRUE;
}

static gboolean
set_list (OdmRecords *records, const OdmArrowColumn *column, gsize row, GError **error)
{
  const OdmArrowView *view = column->view;
  if (!enter_parents (column, &row))
    return TRUE;
  OdmValue value = { .kind = ODM_VALUE_LIST };
  if (view->kind != ODM_ARROW_STRUCT)
    odm_arrow_get_value (view, row, &value);
  OdmCells *list = odm_records_set (records, column->key, &value);
  if (list && value.size > ODM_LONGEST_LIST)
    return odm_fail_list_too_long (records->schema, error);
  if (list && list->type == ODM_HOLDS_TRACK)
    add_points (list, odm_arrow_view_decode (view)->children, (gsize) value.integer, value.size);
  else if (list && view->kind != ODM_ARROW_STRUCT)
    add_items (list, odm_arrow_view_decode (view)->children, (gsize) value.integer, value.size,
               records->schema->list_ends);
  for (gsize i = 0; list && view->kind == ODM_ARROW_STRUCT && i < view->n_children; i++)
    add_item (list, &view->children[i], view->offset + row);
  return TRUE;
}

/* ---- Tables ---- */

#define KIND(name) (1U << ODM_ARROW_##name)
#define PLAIN_KINDS                                                                                \
  (KIND (NULL) | KIND (SIGNED) | KIND (UNSIGNED) | KIND (FLOAT) | KIND (DECIMAL) | KIND (TEXT))

#define TEXT_KINDS (KIND (NULL) | KIND (TEXT))

static const struct {
  guint kinds;
  guint depth; /* so many lists may lie around plain values */
  const char *description;
} wanted[] = {
  [ODM_HOLDS_ID] = { PLAIN_KINDS, 0, "integers or strings" },
  [ODM_HOLDS_NUMBER] = { PLAIN_KINDS, 0, "numbers" },
  [ODM_HOLDS_DURATION] = { PLAIN_KINDS | KIND (DURATION) | KIND (TIME_OF_DAY), 0,
                           "seconds or durations" },
  [ODM_HOLDS_TIME] = { PLAIN_KINDS | KIND (TIME) | KIND (TIME_OF_DAY), 0,
                       "timestamps, Unix times or ISO 8601 strings" },
  [ODM_HOLDS_FLAG] = { PLAIN_KINDS | KIND (BOOLEAN), 0, "booleans or numbers" },
  [ODM_HOLDS_POINT] = { TEXT_KINDS, 0, "points in WKT or WKB, or structs of lat and lon" },
  [ODM_HOLDS_ID_LIST] = { TEXT_KINDS, 1, "lists of integers or of strings" },
  [ODM_HOLDS_NUMBER_LIST] = { TEXT_KINDS, 1, "lists of numbers" },
  [ODM_HOLDS_TRACK] = { TEXT_KINDS, 2, "lists of [lon, lat], or those as JSON, WKT or WKB" },
};

static gboolean
check_type (const OdmArrowColumn *column, const OdmSchema *schema, GError **error)
{
  const OdmArrowView *view = odm_arrow_view_decode (column->view);
  OdmFieldType type = column->key->type;
  guint depth = 0;
  for (; depth < wanted[type].depth && view->kind == ODM_ARROW_LIST; depth++)
    view = odm_arrow_view_decode (view->children);
  guint kinds = depth == 0                    ? wanted[type].kinds
                : depth == wanted[type].depth ? PLAIN_KINDS
                                              : KIND (NULL);
  if (kinds >> view->kind & 1 || (schema->takes_structs && type == ODM_HOLDS_ID_LIST)
      || (type == ODM_HOLDS_TRACK && depth == 1
          && find_axes (view, (const OdmArrowView *[2]){ 0 })))
    return TRUE;
  gboolean has_pairs = type == ODM_HOLDS_ID_LIST && depth == 1
                       && (view->kind == ODM_ARROW_LIST || view->kind == ODM_ARROW_STRUCT);
  const char *field = schema->type->fields[column->key->field].names[0];
  g_set_error (error, ODM_TYPE_ERROR, 0,
               "the column %s holds %s%s, but %s takes %s; convert the column%s, or name another "
               "with %s",
               column->key->name, depth > 0 ? "lists of " : "", view->description, field,
               wanted[type].description, has_pairs ? ODM_HINT_FOR_PAIRS : "",
               ODM_ASSIGN_KEY (field));
  return FALSE;
}

/* A column that only happens to have a loose name is left out, if the table does without it. */
static gboolean
check_types (OdmArrowTable *table, const OdmSchema *schema, GError **error)
{
  guint32 fit = 0;
  for (gsize i = 0; i < table->n_columns; i++)
    fit |= check_type (&table->columns[i], schema, NULL) ? 1U << table->columns[i].key->field : 0;
  gsize n_kept = 0;
  for (gsize i = 0; i < table->n_columns; i++) {
    const OdmKey *key = table->columns[i].key;
    if (key->part == ODM_KEY_DATE && !(table->shared_fields >> key->field & 1))
      continue;
    gboolean is_spare = key->is_incidental
                        || (key->loose_size > 0
                            && (fit & schema->firm_markers
                                || (key->is_marker && odm_schema_is_marked (schema, fit))));
    if (check_type (&table->columns[i], schema, is_spare ? NULL : error))
      table->columns[n_kept++] = table->columns[i];
    else if (!is_spare)
      return FALSE;
  }
  table->n_columns = n_kept;
  return TRUE;
}

/* A timestamp or a number leaves nothing to a second column. */
static gboolean
may_be_part_of_time (const OdmArrowColumn *column)
{
  const OdmArrowView *view = column->view ? odm_arrow_view_decode (column->view) : NULL;
  return column->key->type == ODM_HOLDS_TIME
         && (!view || column->key->part == ODM_KEY_CLOCK || view->kind == ODM_ARROW_TEXT
             || view->kind == ODM_ARROW_TIME_OF_DAY || g_str_has_prefix (view->format, "td"));
}

/* A column under a worse name is not read, and so may have any type. */
gboolean
odm_arrow_table_add (OdmArrowTable *table, OdmArrowColumn column, const OdmSchema *schema,
                     GError **error)
{
  for (OdmArrowColumn *other = table->columns; other < table->columns + table->n_columns; other++) {
    if (other->key == column.key)
      return column.key->is_incidental || odm_fail_repeated_name (column.key->name, error);
    if (other->key->field == column.key->field
        && !may_be_part_of_time (column.key < other->key ? &column : other)
        && (!schema->type->fields[column.key->field].if_two_keys
            || MAX (other->key, column.key)->loose_size > 0)) {
      *other = column.key < other->key ? column : *other;
      return TRUE;
    }
    table->shared_fields |= other->key->field == column.key->field ? 1U << column.key->field : 0;
  }
  if (table->n_columns < ODM_MOST_COLUMNS)
    table->columns[table->n_columns++] = column;
  return TRUE;
}

/* Adds those members of a struct that hold a field. `around` has its parents, and `path` its path.
 */
static gboolean
add_members (OdmArrowTable *table, const OdmArrowView *view, OdmArrowColumn around, gsize depth,
             char path[ODM_LONGEST_PATH], gsize size, const OdmSchema *schema, GError **error)
{
  for (const OdmArrowView *member = view->children; member < view->children + view->n_children;
       member++) {
    OdmText name = odm_text_from (member->name ? member->name : "");
    gsize longer = odm_path_extend (path, size, name), n_before = table->n_columns;
    name = depth > 0 ? (OdmText){ path, path + longer } : name;
    OdmArrowColumn column = around, inner = around;
    column.key = odm_schema_find_key (schema, name.at, odm_text_size (name));
    column.view = inner.parents[depth] = member;
    gboolean may_enter = member->kind == ODM_ARROW_STRUCT && longer > 0 && depth < ODM_MOST_PARENTS;
    if (may_enter && odm_schema_has_path (schema, path, longer)
        && !add_members (table, member, inner, depth + 1, path, longer, schema, error))
      return FALSE;
    if (!column.key || table->n_columns > n_before)
      continue;
    const OdmArrowView *axes[2];
    guint lat_field = schema->type->fields[column.key->field].lat_field;
    gboolean is_point = may_enter && lat_field > 0 && find_axes (member, axes);
    for (guint i = 0; is_point && i < 2; i++) {
      odm_keys_seen_add_key (&table->seen, column.key);
      inner.key = &schema->point_keys[lat_field + i];
      inner.view = axes[i];
      odm_arrow_table_add (table, inner, schema, NULL);
    }
    if (!is_point && !odm_arrow_table_add (table, column, schema, error))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_arrow_table_init (OdmArrowTable *table, const OdmArrowView *view, const OdmSchema *schema,
                      GError **error)
{
  *table = (OdmArrowTable){ .view = view };
  if (view->kind != ODM_ARROW_STRUCT) {
    g_set_error (error, ODM_TYPE_ERROR, 0, "this is one column of %s, not a table",
                 view->description);
    return FALSE;
  }
  return add_members (table, view, (OdmArrowColumn){ 0 }, 0, (char[ODM_LONGEST_PATH]){ 0 }, 0,
                      schema, error)
         && check_types (table, schema, error);
}

static void
spell_uuid (OdmValue *value, OdmRecords *records)
{
  char text[ODM_UUID_TEXT_SIZE];
  odm_print_uuid (text, value->text);
  value->text = g_string_chunk_insert_len (records->texts, text, sizeof text);
  value->size = sizeof text;
}

static gboolean
set_typed (const OdmArrowTable *table, const OdmArrowColumn *column, gsize first, gsize count,
           OdmRecords *records)
{
  first += table->view->offset;
  for (const OdmArrowView *const *parent = column->parents; *parent; parent++) {
    if ((*parent)->validity)
      return FALSE;
    first += (*parent)->offset;
  }
  return column->view && !table->view->validity && !(table->shared_fields >> column->key->field & 1)
         && odm_arrow_set_typed (records, column->key, column->view, first, count);
}

static inline void
get_value (const OdmArrowTable *table, const OdmArrowColumn *column, gsize row, OdmValue *value)
{
  gsize own_row = table->view->offset + row;
  if (!column->view && column->step != 0)
    value->integer = (gint64) ((guint64) value->integer + row * (guint64) column->step);
  else if (!column->view || !enter_parents (column, &own_row))
    return;
  else if (column->key->type == ODM_HOLDS_DURATION)
    odm_arrow_get_duration (column->view, own_row, value);
  else
    odm_arrow_get_time (column->view, own_row, value);
}

/* Single values are set a column at a time, for all the records that are added next. Returns
 * whether all the columns were typed. */
static gboolean
set_values (const OdmArrowTable *table, gsize first, gsize count, OdmRecords *records)
{
  for (gsize i = 0; i < count; i++)
    odm_record_begin (&records->each[i], NULL);
  for (const OdmArrowColumn *column = table->columns; column < table->columns + table->n_columns;
       column++) {
    if (odm_key_holds_list (column->key) || set_typed (table, column, first, count, records))
      continue;
    gboolean holds_uuids = column->view && odm_arrow_view_decode (column->view)->is_uuid;
    for (gsize i = 0; i < count; i++) {
      OdmValue value = column->first;
      get_value (table, column, first + i, &value);
      if (holds_uuids && value.kind == ODM_VALUE_STRING)
        spell_uuid (&value, records);
      if (odm_arrow_view_has_value (table->view, first + i))
        odm_records_set_in (records, i, column->key, &value);
    }
  }
  return (gsize) __builtin_popcount (records->typed) == table->n_columns;
}

gboolean
odm_arrow_table_read (gconstpointer data, gsize first, gsize end, OdmRows *rows, GError **error)
{
  const OdmArrowTable *table = data;
  OdmRecords *records = &rows->records;
  guint64 lists = 0;
  for (gsize i = 0; i < table->n_columns; i++)
    lists |= (guint64) odm_key_holds_list (table->columns[i].key) << i;
  odm_rows_flush (rows);
  records->is_table = TRUE;
  odm_keys_seen_add (&rows->parsed.seen, &table->seen);
  if (odm_schema_keeps (records->schema)
      && !odm_rows_keep_arrow (rows, table->view, first, end, error))
    return FALSE;
  for (gsize row = first; row < end; row++) {
    gsize count = MIN (end - row, ODM_MOST_RECORDS);
    if (records->length == 0 && set_values (table, row, count, records)) {
      odm_rows_add_typed (rows, count);
      row += count - 1;
      continue;
    }
    ODM_FOR_BITS (i, odm_arrow_view_has_value (table->view, row) ? lists : 0) {
      prefetch_ends (table->columns[i].view,
                     table->view->offset + MIN (row + PREFETCHED_ROWS, end - 1),
                     records->schema->list_ends);
      if (!set_list (records, &table->columns[i], table->view->offset + row, error))
        return FALSE;
    }
    if (!odm_rows_add (rows, ODM_NO_BYTE, error))
      return FALSE;
  }
  return TRUE;
}

/* ---- Without a schema ---- */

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
    odm_arrow_get_value (view, row, &value);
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
odm_arrow_to_block (const OdmArrowSchema *types, const OdmArrowArray *array, OdmBlockRole role,
                    GError **error)
{
  g_auto (OdmArrowView) view;
  odm_arrow_view_init (&view, types, array);
  g_autoptr (OdmColumnBuilder) table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (gsize i = 0; i < view.n_children; i++) {
    const char *name = types->children[i]->name;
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
