#include "read/dialect/tables/table-extras.h"

#include "read/syntax.h"

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

GPtrArray *
odm_find_partition_values (const char *path)
{
  GPtrArray *found = g_ptr_array_new_with_free_func (g_free);
  g_auto (GStrv) folders = g_strsplit (path, "/", -1);
  for (guint i = g_strv_length (folders); i-- > 1;) {
    const char *folder = folders[i - 1], *mark = strchr (folder, '=');
    if (!mark)
      continue;
    char *value = g_uri_unescape_string (g_str_equal (mark + 1, HIVE_NULL) ? "" : mark + 1, NULL);
    g_ptr_array_add (found, g_strndup (folder, (gsize) (mark - folder)));
    g_ptr_array_add (found, value ? value : g_strdup (mark + 1));
  }
  return found;
}

/* Reads a container's next item, and passes over the contents of one that is not `wanted`. */
static gboolean
next_item (OdmScanner *scanner, OdmContainer *container, const char *wanted, OdmText *key,
           OdmValue *value)
{
  gboolean has_item;
  OdmValue name = { .kind = ODM_VALUE_STRING, .text = "" };
  if (odm_scan_item (scanner, container, &has_item, &name, value) != ODM_SCAN_OK || !has_item
      || name.kind != ODM_VALUE_STRING)
    return FALSE;
  odm_container_count (container);
  *key = odm_text_of (&name);
  return !odm_value_is_container (value) || (wanted && odm_text_is_word (*key, wanted))
         || scanner->syntax->skip_contents (scanner, value, 1) == ODM_SCAN_OK;
}

/* {"kind": "range", "name": "order_id", "start": 0, "stop": 9, "step": 1} */
static gboolean
read_range (OdmScanner *scanner, OdmContainer map, OdmRangeIndex *index)
{
  gint64 stop = 0;
  OdmText key;
  OdmValue value;
  while (next_item (scanner, &map, NULL, &key, &value)) {
    if (odm_text_is_word (key, "name"))
      index->key = odm_key_of (scanner, &value);
    else if (value.kind == ODM_VALUE_SIGNED && odm_text_is_word (key, "start"))
      index->start = value.integer;
    else if (value.kind == ODM_VALUE_SIGNED && odm_text_is_word (key, "stop"))
      stop = value.integer;
    else if (value.kind == ODM_VALUE_SIGNED && odm_text_is_word (key, "step"))
      index->step = value.integer;
  }
  if (!index->key || index->step == 0)
    return FALSE;
  __int128 reach = (__int128) stop - index->start + index->step - (index->step > 0 ? 1 : -1);
  index->length = (guint64) MAX (reach / index->step, 0);
  return TRUE;
}

gboolean
odm_find_range_index (OdmText metadata, const OdmSchema *schema, OdmRangeIndex *index)
{
  g_autoptr (OdmRows) scratch = odm_rows_new (schema);
  OdmScanner scanner = odm_scanner_open (&odm_syntax_json, metadata, scratch);
  OdmText key;
  OdmValue value;
  *index = (OdmRangeIndex){ 0 };
  if (scanner.syntax->value (&scanner, &value) != ODM_SCAN_OK || value.kind != ODM_VALUE_MAP)
    return FALSE;
  OdmContainer map = odm_container_open (&value);
  while (next_item (&scanner, &map, "index_columns", &key, &value)) {
    if (!odm_text_is_word (key, "index_columns") || value.kind != ODM_VALUE_LIST)
      continue;
    OdmContainer list = odm_container_open (&value);
    return next_item (&scanner, &list, "", &key, &value) && value.kind == ODM_VALUE_MAP
           && read_range (&scanner, odm_container_open (&value), index);
  }
  return FALSE;
}

gboolean
odm_is_spark_interval (OdmText spark_schema, const char *column)
{
  g_autofree char *field = g_strdup_printf ("{\"name\":\"%s\",\"type\":\"interval ", column);
  return spark_schema.at
         && memmem (spark_schema.at, odm_text_size (spark_schema), field, strlen (field));
}
