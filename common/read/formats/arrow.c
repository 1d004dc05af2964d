#include "read/formats/arrow.h"

#include "read/format.h"
#include "support/memory.h"
#include "support/settings.h"

#define DAY_SECONDS 86400
#define LONGEST_INLINE_TEXT 12
#define PREFETCHED_ROWS 16

G_DEFINE_QUARK (odm - type - error - quark, odm_type_error)

/* ---- Cells ---- */

/* Arrow only recommends alignment. */
#define LOAD(type, buffer, at)                                                                     \
  (((const struct __attribute__ ((packed)) { type value; } *) (buffer))[at].value)

static inline gint64
load_signed (gconstpointer buffer, gsize width, gsize at)
{
  return width == 8   ? LOAD (gint64, buffer, at)
         : width == 4 ? LOAD (gint32, buffer, at)
         : width == 2 ? LOAD (gint16, buffer, at)
                      : LOAD (gint8, buffer, at);
}

static inline guint64
load_unsigned (gconstpointer buffer, gsize width, gsize at)
{
  return width == 8   ? LOAD (guint64, buffer, at)
         : width == 4 ? LOAD (guint32, buffer, at)
         : width == 2 ? LOAD (guint16, buffer, at)
                      : LOAD (guint8, buffer, at);
}

/* Nanoseconds do not fit a double, so the whole seconds are taken out first. */
static double
get_seconds (const OdmArrowView *view, gsize at)
{
  gint64 ticks = load_signed (view->buffers[1], view->width, at);
  if (view->scale == 0)
    return (double) ticks * DAY_SECONDS;
  gint64 whole = ticks / view->scale;
  double fraction = (double) (ticks % view->scale) / (double) view->scale;
  if (view->kind == ODM_ARROW_DURATION && ticks > -(1LL << 53) && ticks < 1LL << 53)
    return (double) ticks / (double) view->scale; /* rounded once, as its digits would be */
  return (double) whole + fraction;
}

/* How SQL engines give a duration: months, days and nanoseconds. A month has no one length. */
static void
get_interval (const OdmArrowView *view, gsize at, OdmValue *value)
{
  gconstpointer parts = view->buffers[1];
  value->kind = LOAD (gint32, parts, 4 * at) == 0 ? ODM_VALUE_FLOAT64 : ODM_VALUE_EXTENSION;
  value->real = (double) LOAD (gint32, parts, 4 * at + 1) * DAY_SECONDS
                + (double) LOAD (gint64, parts, 2 * at + 1) / 1e9;
}

/* A decimal means what its digits would in a file, but 7.00 is as whole as 7. */
static void
get_decimal (const OdmArrowView *view, gsize at, OdmValue *value)
{
  __int128 units = view->width == sizeof units ? LOAD (__int128, view->buffers[1], at)
                                               : load_signed (view->buffers[1], view->width, at);
  gint64 scale = view->scale;
  for (; scale > 0 && units % 10 == 0; scale--)
    units /= 10;
  char text[80], *end = text + 48, *start = end;
  unsigned __int128 rest = units < 0 ? -(unsigned __int128) units : (unsigned __int128) units;
  do
    *--start = (char) ('0' + rest % 10);
  while ((rest /= 10) > 0);
  if (units < 0)
    *--start = '-';
  if (scale != 0)
    end += g_snprintf (end, (gulong) (text + sizeof text - end), "e%" G_GINT64_FORMAT, -scale);
  if (!odm_text_parse_number ((OdmText){ start, end }, value))
    value->kind = ODM_VALUE_EXTENSION;
}

/* Sets where a list's items or a text's bytes start, and how many they are. */
static inline void
get_extent (const OdmArrowView *view, gsize at, OdmValue *value)
{
  if (view->layout == ODM_ARROW_FIXED) {
    value->integer = (gint64) (at * view->width);
    value->size = view->width;
    return;
  }
  value->integer = load_signed (view->buffers[1], view->width, at);
  value->size =
      (gsize) (view->layout == ODM_ARROW_VIEWS
                   ? load_signed (view->buffers[2], view->width, at)
                   : load_signed (view->buffers[1], view->width, at + 1) - value->integer);
}

static void
get_text (const OdmArrowView *view, gsize at, OdmValue *value)
{
  value->kind = ODM_VALUE_STRING;
  if (view->layout != ODM_ARROW_VIEWS) {
    get_extent (view, at, value);
    const char *bytes = view->buffers[view->layout == ODM_ARROW_FIXED ? 1 : 2];
    value->text = value->size > 0 ? bytes + value->integer : "";
    return;
  }
  /* Four words: the size, then the text itself, or its start, its buffer and its place there. */
  const char *words = (const char *) view->buffers[1] + at * 4 * sizeof (guint32);
  value->size = LOAD (guint32, words, 0);
  value->text =
      value->size <= LONGEST_INLINE_TEXT
          ? words + sizeof (guint32)
          : (const char *) view->buffers[2 + LOAD (guint32, words, 2)] + LOAD (guint32, words, 3);
}

/* A duration is a number of seconds. Of a list, `integer` is the row of its first item. */
static inline void
get_value (const OdmArrowView *view, gsize row, OdmValue *value)
{
  gsize at = view->offset + row;
  switch (odm_arrow_view_has_value (view, row) ? view->kind : ODM_ARROW_NULL) {
    case ODM_ARROW_SIGNED:
      value->kind = ODM_VALUE_SIGNED;
      value->integer = load_signed (view->buffers[1], view->width, at);
      break;
    case ODM_ARROW_UNSIGNED:
      value->integer = (gint64) load_unsigned (view->buffers[1], view->width, at);
      value->kind = value->integer < 0 ? ODM_VALUE_UNSIGNED : ODM_VALUE_SIGNED;
      break;
    case ODM_ARROW_FLOAT:
      value->kind = view->width == 8 ? ODM_VALUE_FLOAT64 : ODM_VALUE_FLOAT32;
      value->real = view->width == 8 ? LOAD (double, view->buffers[1], at)
                                     : LOAD (float, view->buffers[1], at);
      break;
    case ODM_ARROW_DECIMAL:
      get_decimal (view, at, value);
      break;
    case ODM_ARROW_TEXT:
      get_text (view, at, value);
      break;
    case ODM_ARROW_TIME:
      *value = (OdmValue){ .kind = ODM_VALUE_TIMESTAMP, .real = get_seconds (view, at) };
      break;
    case ODM_ARROW_DURATION:
      if (view->width == 16)
        get_interval (view, at, value);
      else
        *value = (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = get_seconds (view, at) };
      break;
    case ODM_ARROW_LIST:
      value->kind = ODM_VALUE_LIST;
      get_extent (view, at, value);
      break;
    case ODM_ARROW_DICTIONARY:
      /* No index is negative, so a signed one reads the same. */
      get_value (view->children, load_unsigned (view->buffers[1], view->width, at), value);
      break;
    case ODM_ARROW_NULL:
      value->kind = ODM_VALUE_NIL;
      break;
    default:
      value->kind = ODM_VALUE_EXTENSION;
  }
}

/* ---- Lists ---- */

/* Adding 1.5 * 2^52 rounds away the fraction of a number this small. Without a branch or a call,
 * the loop becomes vector code. */
static gboolean
are_small_and_whole (gconstpointer buffer, gsize first, gsize count)
{
  guint64 faults = 0;
  for (gsize at = first; at < first + count; at++) {
    double number = LOAD (double, buffer, at);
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
      ids[i] = (gint64) LOAD (double, buffer, at + i);
  else if (view->kind == ODM_ARROW_SIGNED)
    for (gsize i = 0; i < count; i++)
      ids[i] = load_signed (buffer, width, at + i);
  else
    for (gsize i = 0; i < count; i++)
      ids[i] = (gint64) load_unsigned (buffer, width, at + i);
}

static void
add_item (OdmCells *list, const OdmArrowView *view, gsize row)
{
  OdmValue item = { 0 };
  get_value (view, row, &item);
  odm_cells_add_item (list, &item);
}

/* Where every item is sure to be an id, those that the schema drops are not even copied. */
static void
add_items (OdmCells *list, const OdmArrowView *items, gsize first, gsize count, gsize list_ends)
{
  gboolean are_ids = holds_integers (items)
                     || (items->kind == ODM_ARROW_FLOAT && items->width == 8
                         && are_small_and_whole (items->buffers[1], items->offset + first, count));
  if (items->validity || !are_ids) {
    for (gsize row = first; row < first + count; row++)
      add_item (list, items, row);
  } else if (list_ends == 0 || count <= 2 * list_ends) {
    copy_ids (items, first, count, &list->items->values);
  } else {
    copy_ids (items, first, list_ends, &list->items->values);
    copy_ids (items, first + count - list_ends, list_ends, &list->items->values);
  }
}

/* Other items are all read, to check them, and the processor sees that coming. */
static void
prefetch_ends (const OdmArrowView *lists, gsize row, gsize list_ends)
{
  const OdmArrowView *items = lists->children;
  OdmValue list = { 0 };
  if (lists->kind == ODM_ARROW_LIST && holds_integers (items))
    get_extent (lists, lists->offset + row, &list);
  if (list.size == 0 || list_ends == 0)
    return;
  gsize size = MIN (list.size, list_ends) * items->width;
  const guint8 *start =
      (const guint8 *) items->buffers[1] + (items->offset + (gsize) list.integer) * items->width;
  odm_prefetch_bytes (start, size);
  odm_prefetch_bytes (start + list.size * items->width - size, size);
}

static gboolean
set_list (OdmRecords *records, const OdmArrowColumn *column, gsize row, GError **error)
{
  const OdmArrowView *view = column->view;
  OdmValue value = { .kind = ODM_VALUE_LIST };
  if (view->kind != ODM_ARROW_STRUCT)
    get_value (view, row, &value);
  OdmCells *list = odm_records_set (records, column->key, &value);
  if (list && value.size > ODM_LONGEST_LIST)
    return odm_fail_list_too_long (records->schema, error);
  if (list && view->kind != ODM_ARROW_STRUCT)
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

static const struct {
  guint kinds;
  const char *description;
} wanted[] = {
  [ODM_HOLDS_ID] = { PLAIN_KINDS, "integers or strings" },
  [ODM_HOLDS_ID_LIST] = { KIND (NULL) | KIND (LIST), "lists of integers or of strings" },
  [ODM_HOLDS_NUMBER] = { PLAIN_KINDS, "numbers" },
  [ODM_HOLDS_DURATION] = { PLAIN_KINDS | KIND (DURATION), "seconds or durations" },
  [ODM_HOLDS_TIME] = { PLAIN_KINDS | KIND (TIME), "timestamps, Unix times or ISO 8601 strings" },
};

static gboolean
check_type (const OdmArrowColumn *column, const OdmSchema *schema, GError **error)
{
  const OdmArrowView *view = odm_arrow_view_decode (column->view);
  OdmFieldType type = column->key->type;
  gboolean is_list = type == ODM_HOLDS_ID_LIST && view->kind == ODM_ARROW_LIST;
  if (is_list)
    view = odm_arrow_view_decode (view->children);
  if (wanted[is_list ? ODM_HOLDS_ID : type].kinds >> view->kind & 1)
    return TRUE;
  const char *field = schema->type->fields[column->key->field].names[0];
  g_set_error (error, ODM_TYPE_ERROR, 0,
               "the column %s holds %s%s, but %s takes %s; convert the column, or name another "
               "with %s",
               column->key->name, is_list ? "lists of " : "", view->description, field,
               wanted[type].description, ODM_ASSIGN_KEY (field));
  return FALSE;
}

/* A column under a worse name is not read, and so may have any type. */
gboolean
odm_arrow_table_add (OdmArrowTable *table, OdmArrowColumn column, const OdmSchema *schema,
                     GError **error)
{
  for (OdmArrowColumn *other = table->columns; other < table->columns + table->n_columns; other++) {
    if (other->key == column.key)
      return odm_fail_repeated_key (column.key, error);
    if (other->key->field == column.key->field
        && !schema->type->fields[column.key->field].if_two_keys) {
      *other = column.key < other->key ? column : *other;
      return TRUE;
    }
  }
  table->columns[table->n_columns++] = column;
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
  for (const OdmArrowView *child = view->children; child < view->children + view->n_children;
       child++) {
    const OdmKey *key =
        child->name ? odm_schema_find_key (schema, child->name, strlen (child->name)) : NULL;
    if (key && !odm_arrow_table_add (table, (OdmArrowColumn){ key, .view = child }, schema, error))
      return FALSE;
  }
  for (gsize i = 0; i < table->n_columns; i++)
    if (!(schema->takes_structs && table->columns[i].key->type == ODM_HOLDS_ID_LIST)
        && !check_type (&table->columns[i], schema, error))
      return FALSE;
  return TRUE;
}

/* Single values are set a column at a time, for all the records that are added next. */
static void
set_values (const OdmArrowTable *table, gsize first, gsize count, OdmRecords *records)
{
  for (gsize i = 0; i < count; i++)
    odm_record_begin (&records->each[i], NULL);
  for (const OdmArrowColumn *column = table->columns; column < table->columns + table->n_columns;
       column++) {
    for (gsize i = 0; i < count && column->key->type != ODM_HOLDS_ID_LIST; i++) {
      OdmValue value = column->first;
      if (column->view)
        get_value (column->view, table->view->offset + first + i, &value);
      else if (column->step != 0)
        value.integer = (gint64) ((guint64) value.integer + (first + i) * (guint64) column->step);
      if (odm_arrow_view_has_value (table->view, first + i))
        odm_records_set_in (records, i, column->key, &value);
    }
  }
}

gboolean
odm_arrow_table_read (gconstpointer data, gsize first, gsize end, OdmRows *rows, GError **error)
{
  const OdmArrowTable *table = data;
  OdmRecords *records = &rows->records;
  guint64 lists = 0;
  for (gsize i = 0; i < table->n_columns; i++)
    lists |= (guint64) (table->columns[i].key->type == ODM_HOLDS_ID_LIST) << i;
  odm_rows_flush (rows);
  for (gsize row = first; row < end; row++) {
    if (records->length == 0)
      set_values (table, row, MIN (end - row, ODM_MOST_RECORDS), records);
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
    get_value (view, row, &value);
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
