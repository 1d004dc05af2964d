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
  N_MEMBERS
};

static const struct {
  const char *name, *format;
} members[N_MEMBERS] = { { "integer", "l" },      { "unsigned", "L" }, { "float", "g" },
                         { "boolean", "b" },      { "text", "U" },     { "time", "tsu:UTC" },
                         { "local_time", "tsu:" } };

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
add_to_union (OdmColumnBuilder *column, int chosen, const OdmValue *value)
{
  OdmColumnBuilder *member = odm_column_builder_get_child (column, (guint) chosen);
  if (chosen == MEMBER_TEXT)
    odm_column_builder_add_string (member, value->text, value->size);
  else if (chosen == MEMBER_BOOLEAN)
    *(guint8 *) odm_column_builder_extend (member, 1, 1) = value->real != 0;
  else if (chosen == MEMBER_FLOAT)
    odm_column_builder_add_number (member, value->real);
  else
    odm_column_builder_add_int64 (member, chosen >= MEMBER_TIME
                                              ? llrint (CLAMP (value->real, -1e12, 1e12) * 1e6)
                                              : value->integer);
  odm_column_builder_end_row (column);
  for (guint i = 0; i < N_MEMBERS; i++)
    odm_column_builder_pad (odm_column_builder_get_child (column, i), column->length);
}

gboolean
odm_kept_set_value (OdmColumnBuilder *column, gsize row, const OdmValue *value, GError **error)
{
  int chosen = choose_member (value);
  move_to (column, row);
  if (value->kind == ODM_VALUE_NIL)
    return TRUE;
  if (chosen < 0) {
    g_autofree char *found = odm_value_describe (value);
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "%s holds %s, but only a table's column can be kept with such values; leave "
                     "it out of keep and same",
                     column->name, found);
  }
  if (g_str_equal (column->format, ODM_FORMAT_UNION)) {
    add_to_union (column, chosen, value);
    return TRUE;
  }
  g_autoptr (OdmColumnBuilder) owner = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  OdmColumnBuilder *one = odm_column_builder_add_child_as (owner, "", ODM_FORMAT_UNION);
  for (guint i = 0; i < N_MEMBERS; i++)
    odm_column_builder_add_child_as (one, members[i].name, members[i].format);
  add_to_union (one, chosen, value);
  append_all (column, one);
  return TRUE;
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
    if (!(seen->kept >> i & 1) && !odm_schema_has_stand_in (schema, schema->kept[i], seen->fields))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "there is no column '%s' %s, as no record has that key; check its spelling",
                       schema->kept[i], i < schema->n_shown ? "to keep" : "for same");
  return TRUE;
}
