#include "arrow/table.h"

#include "arrow/import.h"
#include "read/format.h"

#define PREFETCHED_ROWS 8

#define KIND(name) (1U << ODM_ARROW_##name)
#define PLAIN_KINDS                                                                                \
  (KIND (NULL) | KIND (SIGNED) | KIND (UNSIGNED) | KIND (FLOAT) | KIND (DECIMAL) | KIND (TEXT))

static const struct {
  guint kinds;
  const char *description;
} wanted[ODM_N_FIELDS] = {
  [ODM_FIELD_ORDER_ID] = { PLAIN_KINDS, "integers or strings" },
  [ODM_FIELD_LINK_ID] = { KIND (NULL) | KIND (LIST), "lists of integers or of strings" },
  [ODM_FIELD_ETA] = { PLAIN_KINDS | KIND (DURATION), "seconds or durations" },
  [ODM_FIELD_SIMPLE_ETA] = { PLAIN_KINDS | KIND (DURATION), "seconds or durations" },
  [ODM_FIELD_DIST] = { PLAIN_KINDS, "numbers" },
  [ODM_FIELD_DEPART] = { PLAIN_KINDS | KIND (TIME), "timestamps, Unix times or ISO 8601 strings" },
  [ODM_FIELD_SLICE_ID] = { PLAIN_KINDS, "numbers" },
};

GQuark
odm_type_error_quark (void)
{
  return g_quark_from_static_string ("odm-type-error-quark");
}

/* ---- Columns ---- */

static gboolean
check_type (const OdmArrowField *field, GError **error)
{
  const OdmArrowView *view = odm_arrow_view_decode (field->view);
  OdmField target = field->key->field;
  const char *container = "";
  guint kinds = wanted[target].kinds;
  if (target == ODM_FIELD_LINK_ID && view->kind == ODM_ARROW_LIST) {
    view = odm_arrow_view_decode (view->children);
    container = "lists of ";
    kinds = PLAIN_KINDS;
  }
  if (kinds >> view->kind & 1)
    return TRUE;
  g_set_error (error, ODM_TYPE_ERROR, 0,
               "the column %s holds %s%s, but %s takes %s; convert the column, or name another "
               "with fields=%s=KEY",
               field->key->name, container, view->description, odm_field_name (target),
               wanted[target].description, odm_field_name (target));
  return FALSE;
}

static gboolean
add_field (OdmArrowTable *table, const OdmKey *key, const OdmArrowView *view, GError **error)
{
  for (gsize i = 0; i < table->n_fields; i++) {
    OdmArrowField *other = &table->fields[i];
    if (other->key == key)
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "two columns are named %s; remove or rename one", key->name);
    /* The better name wins, as in odm_record_set. Two for eta are left for rows.c to refuse. */
    if (other->key->field == key->field && key->field != ODM_FIELD_ETA) {
      if (key < other->key)
        *other = (OdmArrowField){ key, view };
      return TRUE;
    }
  }
  table->fields[table->n_fields++] = (OdmArrowField){ key, view };
  return TRUE;
}

gboolean
odm_arrow_table_init (OdmArrowTable *table, const OdmArrowSchema *schema,
                      const OdmArrowArray *array, const OdmFields *fields, gboolean takes_ends,
                      GError **error)
{
  table->n_fields = 0;
  table->routes = NULL;
  odm_arrow_view_init (&table->view, schema, array);
  if (table->view.kind != ODM_ARROW_STRUCT) {
    g_set_error (error, ODM_TYPE_ERROR, 0, "this is one column of %s, not a table",
                 table->view.description);
    return FALSE;
  }
  for (gsize i = 0; i < table->view.n_children; i++) {
    const char *name = schema->children[i]->name;
    const OdmKey *key = name ? odm_fields_find (fields, name, strlen (name)) : NULL;
    if (key && !add_field (table, key, &table->view.children[i], error))
      return FALSE;
  }
  for (gsize i = 0; i < table->n_fields; i++) {
    gboolean is_route = table->fields[i].key->field == ODM_FIELD_LINK_ID;
    if (is_route)
      table->routes = table->fields[i].view;
    if (!(is_route && takes_ends) && !check_type (&table->fields[i], error))
      return FALSE;
  }
  return TRUE;
}

void
odm_arrow_table_clear (OdmArrowTable *table)
{
  odm_arrow_view_clear (&table->view);
}

/* ---- Rows ---- */

static void
add_link (OdmRecord *record, const OdmArrowView *view, gsize row)
{
  OdmValue link = { 0 };
  odm_arrow_view_get (view, row, &link);
  odm_record_add_link (record, &link);
}

static void
add_links (OdmRecord *record, const OdmArrowView *items, OdmArrowList list, gsize reach)
{
  if (odm_arrow_view_are_plain_ids (items, list.first, list.count)) {
    gsize size = odm_arrow_list_count_ends (list, reach) * sizeof (gint64);
    odm_arrow_view_copy_plain_ends (items, list, reach, odm_bytes_extend (&record->links, size));
    return;
  }
  for (gsize row = list.first; row < list.first + list.count; row++)
    add_link (record, items, row);
}

static void
set_ends (OdmRecord *record, const OdmArrowField *field, gsize row)
{
  odm_record_set (record, field->key, &(OdmValue){ .kind = ODM_VALUE_LIST });
  for (gsize i = 0; i < field->view->n_children; i++)
    add_link (record, &field->view->children[i], field->view->offset + row);
}

static gboolean
set_field (OdmRecord *record, const OdmArrowField *field, gsize row, gsize reach, GError **error)
{
  if (field->view->kind == ODM_ARROW_STRUCT) {
    set_ends (record, field, row);
    return TRUE;
  }
  OdmValue value = { 0 };
  odm_arrow_view_get (field->view, row, &value);
  odm_record_set (record, field->key, &value);
  if (value.kind != ODM_VALUE_LIST)
    return TRUE;
  if (value.size > ODM_MOST_LINKS)
    return odm_fail_too_many_links (error);
  add_links (record, odm_arrow_view_decode (field->view)->children,
             (OdmArrowList){ (gsize) value.integer, value.size }, reach);
  return TRUE;
}

gboolean
odm_arrow_add_row (OdmRows *rows, GError **error)
{
  if (!odm_rows_add (rows, ODM_NO_BYTE, error))
    return FALSE;
  for (; rows->parsed.n_rows < rows->parsed.n_records; rows->parsed.n_rows++)
    for (guint i = 0; i < rows->table->children->len; i++)
      odm_column_builder_add_missing (odm_column_builder_get_child (rows->table, i));
  return TRUE;
}

static void
prefetch_route (const OdmArrowTable *table, gsize row, gsize reach)
{
  OdmArrowList route;
  if (!table->routes || table->routes->kind != ODM_ARROW_LIST)
    return;
  odm_arrow_view_get_lists (table->routes, table->view.offset + row, 1, &route);
  odm_arrow_view_prefetch_ends (table->routes->children, route, reach);
}

gboolean
odm_arrow_table_read (const OdmArrowTable *table, gsize first, gsize count, gsize reach,
                      OdmRows *rows, GError **error)
{
  for (gsize row = first; row < first + count; row++) {
    if (row + PREFETCHED_ROWS < first + count)
      prefetch_route (table, row + PREFETCHED_ROWS, reach);
    odm_record_begin_map (&rows->record);
    for (gsize i = 0; i < table->n_fields && odm_arrow_view_has_value (&table->view, row); i++)
      if (!set_field (&rows->record, &table->fields[i], table->view.offset + row, reach, error))
        return FALSE;
    if (!odm_arrow_add_row (rows, error))
      return FALSE;
  }
  return TRUE;
}
