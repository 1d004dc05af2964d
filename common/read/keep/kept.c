#include "read/keep/kept.h"

#include "batch/logical-type.h"
#include "batch/widen.h"

#define N_WATCHED 64 /* as OdmKeysSeen */

enum {
  MEMBER_INTEGER,
  MEMBER_UNSIGNED,
  MEMBER_FLOAT,
  MEMBER_BOOLEAN,
  MEMBER_TEXT,
  MEMBER_TIME,
  MEMBER_LOCAL_TIME,
  MEMBER_INTEGERS, /* this and the rest are lists */
  MEMBER_FLOATS,
  MEMBER_BOOLEANS,
  MEMBER_TEXTS,
  N_MEMBERS
};

static const struct {
  const char *name, *format; /* of a list's items */
} members[N_MEMBERS] = { { "integer", "l" },       { "unsigned", "L" }, { "float", "g" },
                         { "boolean", "b" },       { "text", "U" },     { "time", "tsu:UTC" },
                         { "local_time", "tsu:" }, { "integers", "l" }, { "floats", "g" },
                         { "booleans", "b" },      { "texts", "U" } };

/* ---- Finding columns ---- */

static OdmColumnBuilder *
get_column (OdmRows *rows, const char *name, gboolean is_shown)
{
  g_autofree char *own =
      g_strconcat (odm_table_find_column (rows->table, name) ? ODM_KEPT_PREFIX : "", name, NULL);
  OdmColumnBuilder *column = odm_table_find_column (rows->kept, own);
  column = column ? column : odm_column_builder_add_child_as (rows->kept, own, ODM_FORMAT_NULL);
  column->flags = is_shown ? ODM_COLUMN_KEPT : 0;
  return column;
}

void
odm_rows_reset_kept (OdmRows *rows)
{
  const OdmSchema *schema = rows->records.schema;
  odm_column_builder_free (rows->kept);
  rows->kept = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  rows->kept_names = NULL;
  /* With all columns, the input's order and spelling hold. */
  for (guint i = 0; schema->kept && schema->kept[i] && !schema->keeps_all; i++)
    get_column (rows, schema->kept[i], i < schema->n_shown);
}

OdmColumnBuilder *
odm_rows_find_kept (OdmRows *rows, OdmText name)
{
  const OdmSchema *schema = rows->records.schema;
  int place = odm_schema_find_kept (schema, name.at, odm_text_size (name));
  if (place >= 0 && place < N_WATCHED)
    rows->parsed.seen.kept |= (guint64) 1 << place;
  if (!schema->keeps_all || odm_text_size (name) == 0)
    return place < 0 ? NULL : odm_column_builder_get_child (rows->kept, (guint) place);
  g_autofree char *valid = g_utf8_make_valid (name.at, name.end - name.at);
  return get_column (rows, valid, TRUE);
}

gboolean
odm_rows_find_all_kept (OdmRows *rows, const char *const *names, GPtrArray *columns, GError **error)
{
  g_ptr_array_set_size (columns, 0);
  for (; *names; names++) {
    OdmColumnBuilder *column = odm_rows_find_kept (rows, odm_text_from (*names));
    if (column && g_ptr_array_find (columns, column, NULL))
      return odm_fail_repeated_name (column->name, error);
    g_ptr_array_add (columns, column);
  }
  return TRUE;
}

/* ---- Values ---- */

static void
move_to (OdmColumnBuilder *column, gsize row)
{
  odm_column_builder_shorten (column, row);
  odm_column_builder_pad (column, row);
}

static void
append_all (OdmColumnBuilder *column, OdmColumnBuilder *more)
{
  OdmColumn view = odm_column_builder_view (more);
  odm_column_builder_append (column, &view, 0, view.length);
}

void
odm_kept_set_text (OdmColumnBuilder *column, gsize row, OdmText text)
{
  g_autoptr (OdmColumnBuilder) owner = NULL;
  OdmColumnBuilder *strings = column;
  move_to (column, row);
  if (*column->format != 'u')
    strings = odm_column_builder_add_child_as (owner = odm_column_builder_new ("", ODM_TYPE_STRUCT),
                                               "", "u");
  if (text.at < text.end)
    odm_column_builder_add_string (strings, text.at, odm_text_size (text));
  else
    odm_column_builder_add_missing (strings);
  if (owner)
    append_all (column, strings);
}

static int
choose_member (const OdmValue *value)
{
  switch (value->kind) {
    case ODM_VALUE_SIGNED:
      return MEMBER_INTEGER;
    case ODM_VALUE_UNSIGNED:
      return MEMBER_UNSIGNED;
    case ODM_VALUE_FLOAT32:
    case ODM_VALUE_FLOAT64:
      return MEMBER_FLOAT;
    case ODM_VALUE_BOOLEAN:
      return MEMBER_BOOLEAN;
    case ODM_VALUE_STRING:
      return MEMBER_TEXT;
    case ODM_VALUE_TIMESTAMP:
      return MEMBER_TIME;
    case ODM_VALUE_LOCAL_TIME:
      return MEMBER_LOCAL_TIME;
    default:
      return -1;
  }
}

static void
add_scalar (OdmColumnBuilder *column, int kind, const OdmValue *value)
{
  if (kind == MEMBER_TEXT)
    odm_column_builder_add_string (column, value->text, value->size);
  else if (kind == MEMBER_BOOLEAN)
    *(guint8 *) odm_column_builder_extend (column, 1, 1) = value->real != 0;
  else if (kind == MEMBER_FLOAT)
    odm_column_builder_add_number (column, value->real);
  else
    odm_column_builder_add_int64 (column, kind >= MEMBER_TIME
                                              ? llrint (CLAMP (value->real, -1e12, 1e12) * 1e6)
                                              : value->integer);
}

static void
add_item (OdmColumnBuilder *items, int list, const OdmValue *item)
{
  int kind = choose_member (item);
  if (kind < 0) {
    odm_column_builder_add_missing (items);
  } else if (list == MEMBER_FLOATS && kind == MEMBER_INTEGER) {
    odm_column_builder_add_float64 (items, (double) item->integer);
  } else if (list != MEMBER_TEXTS || kind == MEMBER_TEXT) {
    add_scalar (items, kind, item);
  } else {
    g_autoptr (OdmColumnBuilder) owner = odm_column_builder_new ("", ODM_TYPE_STRUCT);
    OdmColumnBuilder *one = odm_column_builder_add_child_as (owner, "", members[kind].format);
    add_scalar (one, kind, item);
    append_all (items, one);
  }
}

/* The other members catch up when the column is viewed. */
static void
add_to_union (OdmColumnBuilder *column, int chosen, const OdmValue *values, gsize count)
{
  OdmColumnBuilder *member = odm_column_builder_get_child (column, (guint) chosen);
  odm_column_builder_pad (member, column->length);
  if (chosen < MEMBER_INTEGERS) {
    add_scalar (member, chosen, values);
  } else {
    for (gsize i = 0; i < count; i++)
      add_item (odm_column_builder_get_child (member, 0), chosen, &values[i]);
    odm_column_builder_end_row (member);
  }
  odm_column_builder_end_row (column);
}

static void
add_values (OdmColumnBuilder *column, int chosen, const OdmValue *values, gsize count)
{
  if (g_str_equal (column->format, ODM_FORMAT_UNION)) {
    add_to_union (column, chosen, values, count);
    return;
  }
  g_autoptr (OdmColumnBuilder) owner = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *one = odm_column_builder_add_child_as (owner, "", ODM_FORMAT_UNION);
  for (guint i = 0; i < N_MEMBERS; i++) {
    OdmColumnBuilder *member = odm_column_builder_add_child_as (
        one, members[i].name, i < MEMBER_INTEGERS ? members[i].format : "+L");
    if (i >= MEMBER_INTEGERS)
      odm_column_builder_add_child_as (member, "item", members[i].format);
  }
  add_to_union (one, chosen, values, count);
  append_all (column, one);
}

static gboolean
fail_to_keep (const OdmColumnBuilder *column, const char *where, const OdmValue *value,
              GError **error)
{
  g_autofree char *found = odm_value_describe (value);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s holds %s%s, but only a table's column can be kept with such values; leave "
                   "it out of keep, same and inputs",
                   odm_column_get_written_name (&(OdmColumn){ .name = column->name }), found,
                   where);
}

gboolean
odm_kept_set_value (OdmColumnBuilder *column, gsize row, const OdmValue *value, GError **error)
{
  int chosen = choose_member (value);
  move_to (column, row);
  if (chosen < 0)
    return value->kind == ODM_VALUE_NIL || fail_to_keep (column, "", value, error);
  add_values (column, chosen, value, 1);
  return TRUE;
}

gboolean
odm_kept_set_list (OdmColumnBuilder *column, gsize row, const OdmValue *items, gsize count,
                   GError **error)
{
  guint kinds = 0;
  move_to (column, row);
  for (const OdmValue *item = items; item < items + count; item++) {
    int kind = choose_member (item);
    if (kind < 0 && item->kind != ODM_VALUE_NIL)
      return fail_to_keep (column, " in a list", item, error);
    kinds |= kind < 0 ? 0 : 1U << kind;
  }
  guint others = kinds & ~(1U << MEMBER_INTEGER);
  add_values (column,
              others == 0                     ? MEMBER_INTEGERS
              : others == 1U << MEMBER_FLOAT  ? MEMBER_FLOATS
              : kinds == 1U << MEMBER_BOOLEAN ? MEMBER_BOOLEANS
                                              : MEMBER_TEXTS,
              items, count);
  return TRUE;
}

static OdmScanResult
scan_items (OdmScanner *scanner, const OdmValue *header, GArray *items)
{
  gboolean is_numpy = header->kind == ODM_VALUE_NUMPY_ARRAY;
  for (OdmContainer list = odm_container_open (header);; odm_container_count (&list)) {
    OdmValue item = { 0 };
    gboolean has_item = items->len < header->size;
    if (!is_numpy)
      ODM_TRY (odm_scan_item (scanner, &list, &has_item, NULL, &item));
    if (!has_item)
      return ODM_SCAN_OK;
    if (items->len == ODM_LONGEST_LIST)
      return ODM_SCAN_TOO_LONG;
    item = is_numpy ? odm_numpy_get_item (header, items->len) : item;
    ODM_TRY (scanner->syntax->skip_contents (scanner, &item, 2));
    g_array_append_val (items, item);
  }
}

OdmScanResult
odm_kept_scan (OdmColumnBuilder *column, gsize row, OdmScanner *scanner, const OdmValue *header,
               gsize *n_items, GError **error)
{
  if (!odm_value_is_list (header))
    return odm_kept_set_value (column, row, header, error) ? ODM_SCAN_OK : ODM_SCAN_REFUSED;
  g_autoptr (GArray) items = g_array_sized_new (FALSE, FALSE, sizeof (OdmValue), 1);
  ODM_TRY (scan_items (scanner, header, items));
  *n_items += items->len;
  return odm_kept_set_list (column, row, (const OdmValue *) items->data, items->len, error)
             ? ODM_SCAN_OK
             : ODM_SCAN_REFUSED;
}

/* ---- Checks ---- */

gboolean
odm_schema_check_keeps_by_name (const OdmSchema *schema, GError **error)
{
  return !schema->keeps_all
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "%s takes an input with a header or a schema, which this one lacks; name the "
                      "keys to keep",
                      ODM_ASSIGN ("keep", "*"));
}

gboolean
odm_schema_check_kept (const OdmSchema *schema, const OdmKeysSeen *seen, GError **error)
{
  for (guint i = 0; schema->kept && schema->kept[i] && i < N_WATCHED; i++)
    if (!(seen->kept >> i & 1) && odm_schema_explain_kept (schema, i)
        && !odm_schema_has_stand_in (schema, schema->kept[i], seen->fields))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "there is no column '%s' %s, as no record has that key; check its spelling",
                       schema->kept[i], odm_schema_explain_kept (schema, i));
  return TRUE;
}
