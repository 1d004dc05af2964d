#include "arrow/plain.h"

#define PREFETCHED_ROWS 16

typedef struct {
  const OdmArrowView *views[ODM_N_FIELDS]; /* NULL for a field that is absent */
  guint fields_seen;
  gsize first, count; /* rows of those views */
  OdmRows *rows;
} Run;

/* Two columns for one field are for rows.c to refuse. */
static gboolean
find_views (Run *run, const OdmArrowTable *table)
{
  for (gsize i = 0; i < table->n_fields; i++) {
    OdmField field = table->fields[i].key->field;
    if (run->views[field])
      return FALSE;
    run->views[field] = table->fields[i].view;
    run->fields_seen |= 1U << field;
  }
  gboolean departs_by_slice = run->views[ODM_FIELD_SLICE_ID] && !isnan (run->rows->day_start);
  const OdmArrowView *routes = run->views[ODM_FIELD_LINK_ID];
  return !table->view.validity && !departs_by_slice && routes && routes->kind == ODM_ARROW_LIST
         && odm_arrow_view_are_plain_ids (routes->children, 0, 0);
}

/* ---- Ids ---- */

static gboolean
add_row_numbers (const Run *run)
{
  OdmRows *rows = run->rows;
  if (rows->history && rows->history->needs_order_id)
    return FALSE;
  for (gsize i = 0; i < run->count; i++) {
    OdmId id = { .form = ODM_ID_ROW_NUMBER, .key = (gint64) (rows->parsed.n_records + i) };
    odm_column_builder_add_id (rows->columns[ODM_FIELD_ORDER_ID], &id);
  }
  return TRUE;
}

static gboolean
add_ids (const Run *run)
{
  const OdmArrowView *view = run->views[ODM_FIELD_ORDER_ID];
  OdmColumnBuilder *ids = run->rows->columns[ODM_FIELD_ORDER_ID];
  if (!view)
    return add_row_numbers (run);
  if (view->kind == ODM_ARROW_SIGNED && !view->validity) {
    odm_arrow_view_copy_plain_ids (view, run->first, run->count,
                                   odm_column_builder_extend (ids, run->count, sizeof (gint64)));
    return TRUE;
  }
  for (gsize row = run->first; row < run->first + run->count; row++) {
    OdmValue value = { 0 };
    OdmId id;
    odm_arrow_view_get (view, row, &value);
    if (!odm_value_to_id (&value, &id))
      return FALSE;
    odm_column_builder_add_id (ids, &id);
  }
  return TRUE;
}

/* ---- Numbers ---- */

static gboolean
convert_to_times (double *numbers, gsize count)
{
  for (gsize i = 0; i < count; i++)
    if (!isnan (numbers[i])
        && !odm_value_to_time (&(OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = numbers[i] },
                               &numbers[i]))
      return FALSE;
  return TRUE;
}

/* A missing number is NaN. */
static gboolean
read_numbers (const Run *run, OdmField field, double *numbers)
{
  const OdmArrowView *view = run->views[field];
  gboolean is_time = field == ODM_FIELD_DEPART;
  if (view && odm_arrow_view_copy_plain_numbers (view, run->first, run->count, numbers))
    return !is_time || convert_to_times (numbers, run->count);
  for (gsize i = 0; i < run->count; i++) {
    OdmValue value = { .kind = ODM_VALUE_NIL };
    if (view)
      odm_arrow_view_get (view, run->first + i, &value);
    if (value.kind == ODM_VALUE_NIL)
      numbers[i] = NAN;
    else if (!(is_time ? odm_value_to_time : odm_value_to_number) (&value, &numbers[i]))
      return FALSE;
  }
  return TRUE;
}

static gboolean
are_all_above (const double *numbers, gsize count, double limit)
{
  for (gsize i = 0; i < count; i++)
    if (!(numbers[i] > limit))
      return FALSE;
  return TRUE;
}

static gboolean
add_numbers (const Run *run)
{
  const OdmHistoryNeeds *history = run->rows->history;
  for (OdmField field = ODM_FIELD_ETA; field <= ODM_FIELD_DEPART; field++) {
    double numbers[ODM_MOST_PLAIN_ROWS];
    gboolean is_eta = field == ODM_FIELD_ETA;
    gboolean is_needed =
        history && (is_eta || (field == ODM_FIELD_DEPART && history->needs_depart));
    if (!read_numbers (run, field, numbers)
        || (is_needed && !are_all_above (numbers, run->count, is_eta ? 0 : -INFINITY)))
      return FALSE;
    odm_column_builder_add_numbers (run->rows->columns[field], numbers, run->count);
  }
  return TRUE;
}

/* ---- Routes ---- */

static gboolean
add_route (OdmRows *rows, const OdmArrowView *items, OdmArrowList route, gsize reach)
{
  if (route.count == 0 || route.count > ODM_MOST_LINKS
      || !odm_arrow_view_are_plain_ids (items, route.first, route.count))
    return FALSE;
  gsize n_links = odm_arrow_list_count_ends (route, reach);
  gint64 *links = odm_column_builder_extend (rows->links, n_links, sizeof *links);
  odm_arrow_view_copy_plain_ends (items, route, reach, links);
  odm_column_builder_add_int64 (rows->origin, links[0]);
  odm_column_builder_add_int64 (rows->destination, links[n_links - 1]);
  odm_column_builder_end_row (rows->columns[ODM_FIELD_LINK_ID]);
  return TRUE;
}

static gboolean
add_routes (const Run *run, gsize reach)
{
  const OdmArrowView *view = run->views[ODM_FIELD_LINK_ID];
  OdmArrowList routes[ODM_MOST_PLAIN_ROWS];
  odm_arrow_view_get_lists (view, run->first, run->count, routes);
  for (gsize i = 0, n_fetched = 0; i < run->count; i++) {
    for (; n_fetched < MIN (i + PREFETCHED_ROWS, run->count); n_fetched++)
      odm_arrow_view_prefetch_ends (view->children, routes[n_fetched], reach);
    if (!add_route (run->rows, view->children, routes[i], reach))
      return FALSE;
  }
  return TRUE;
}

gboolean
odm_arrow_copy_plain_rows (const OdmArrowTable *table, gsize first, gsize count, gsize reach,
                           OdmRows *rows)
{
  Run run = { .first = table->view.offset + first, .count = count, .rows = rows };
  OdmParsed *parsed = &rows->parsed;
  if (!find_views (&run, table) || !add_numbers (&run) || !add_ids (&run)
      || !add_routes (&run, reach)) {
    odm_rows_keep (rows, parsed->n_rows);
    return FALSE;
  }
  parsed->n_rows += count;
  parsed->n_records += count;
  parsed->fields_seen |= run.fields_seen;
  parsed->has_row_numbers |= !run.views[ODM_FIELD_ORDER_ID];
  return TRUE;
}
