#include "write/selection.h"

#include <string.h>

#include "batch/batch.h"
#include "trips/ends.h"
#include "trips/schema.h"

#define CLASSIC_ANSWERS "estimate", "basis", "matches", "eta_z", "trajlen"

const char *const odm_selection_classic_answers[] = { CLASSIC_ANSWERS, NULL };
static const char *const answers[] = { CLASSIC_ANSWERS, "p10", "p90", "match_list" };
static const char *const trip_fields[] = { "link_id", "eta", "simple_eta", "dist", "depart" };

gboolean
odm_selection_init (OdmSelection *selection, const char *columns, GError **error)
{
  *selection = (OdmSelection){ 0 };
  return !odm_is_set (columns)
         || (selection->names = odm_setting_split ("columns", columns, error));
}

void
odm_selection_clear (OdmSelection *selection)
{
  g_strfreev (selection->names);
  g_free ((gpointer) selection->columns);
  g_free (selection->views);
}

static gboolean
is_made (const char *name, const char *prefix)
{
  static const char *const on_request[] = {
    "p50",           "mean",    "metres",          "distrusted",
    "spread",        "log_sum", "log_squares_low", "log_squares_high",
    "match_departs", NULL
  };
  for (OdmField field = 0; field <= ODM_FIELD_LONS; field++)
    if (g_str_equal (name, odm_field_name (field)))
      return TRUE;
  /* Under odfeatures, an age follows the prefix. */
  for (const char *rest = name; rest;
       rest = g_str_has_prefix (name, prefix) && *prefix && *rest ? rest + 1 : NULL) {
    for (gsize i = 0; i < G_N_ELEMENTS (answers); i++)
      if (g_str_equal (rest, answers[i]))
        return TRUE;
    if (g_strv_contains (on_request, rest))
      return TRUE;
  }
  return FALSE;
}

char *
odm_selection_list_foreign (const char *columns, const char *prefix)
{
  g_auto (GStrv) names = odm_setting_split ("columns", columns, NULL);
  GString *list = g_string_new (NULL);
  for (char **name = names; name && *name; name++)
    if (!is_made (*name, prefix ? prefix : ""))
      g_string_append_printf (list, "%s%s", list->len > 0 ? "," : "", *name);
  return g_string_free (list, FALSE);
}

gboolean
odm_selection_has_lines (const char *columns)
{
  for (OdmField field = 0; columns && field < ODM_N_FIELDS; field++)
    if (odm_trip_type.fields[field].type >= ODM_HOLDS_ID_LIST
        && strstr (columns, odm_field_name (field)))
      return TRUE;
  return FALSE;
}

static guint
count_runs (const OdmBatch *batch)
{
  return odm_batch_get_entry (batch, odm_batch_get_n_columns (batch) - 1)->run + 1;
}

static void
add_answers_of_run (GPtrArray *names, const OdmBatch *batch, guint run)
{
  for (gsize answer = 0; answer < G_N_ELEMENTS (answers); answer++) {
    for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++) {
      const OdmBatchEntry *entry = odm_batch_get_entry (batch, i);
      if (entry->run == run && strcmp (entry->base_name, answers[answer]) == 0)
        g_ptr_array_add (names, g_strdup (entry->column.name));
    }
  }
}

static void
add_if_present (GPtrArray *names, const OdmBatch *batch, const char *name)
{
  if (odm_batch_find_column (batch, name))
    g_ptr_array_add (names, g_strdup (name));
}

static void
add_flagged (GPtrArray *names, const OdmBatch *batch, guint flag)
{
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    if (column->flags & flag
        && !g_ptr_array_find_with_equal_func (names, odm_column_get_written_name (column),
                                              g_str_equal, NULL))
      g_ptr_array_add (names, g_strdup (odm_column_get_written_name (column)));
  }
}

/* Every batch of trips has link_id, so it has no flag. */
static gboolean
has_routes (const OdmBatch *batch)
{
  return (odm_ends_find_kinds (batch) & 1U << ODM_ENDS_LINKS) != 0;
}

static void
choose_usual_names (OdmSelection *selection, const OdmBatch *batch)
{
  GPtrArray *names = g_ptr_array_new ();
  add_if_present (names, batch, "order_id");
  guint n_before = names->len;
  for (guint run = 0; run < count_runs (batch); run++)
    add_answers_of_run (names, batch, run);
  selection->usual_flags = ODM_COLUMN_KEPT;
  if (names->len == n_before) {
    selection->usual_flags |= ODM_COLUMN_FIELD;
    add_flagged (names, batch, ODM_COLUMN_FIELD);
    if (names->len > n_before && has_routes (batch))
      g_ptr_array_insert (names, (int) n_before, g_strdup ("link_id"));
  }
  gboolean has_others = names->len > n_before;
  for (gsize i = 0; i < G_N_ELEMENTS (trip_fields) && !has_others; i++)
    add_if_present (names, batch, trip_fields[i]);
  add_flagged (names, batch, ODM_COLUMN_KEPT);
  g_ptr_array_add (names, NULL);
  selection->names = (GStrv) g_ptr_array_free (names, FALSE);
}

/* Files with and without these may lie in one folder, and the trips are whole without them. */
static gboolean
is_incidental (const OdmColumn *column)
{
  for (OdmField field = ODM_FIELD_TIMES; field <= ODM_FIELD_MOVING; field++)
    if (g_str_equal (column->name, odm_field_name (field)))
      return TRUE;
  return FALSE;
}

/* The first batch has settled the columns, and one that comes later would be lost. */
static gboolean
check_nothing_is_new (const OdmSelection *selection, const OdmBatch *batch, GError **error)
{
  const OdmColumn *routes = selection->usual_flags & ODM_COLUMN_FIELD && has_routes (batch)
                                ? odm_batch_find_column (batch, "link_id")
                                : NULL;
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    if ((column->flags & selection->usual_flags || column == routes) && !is_incidental (column)
        && !g_strv_contains ((const char *const *) selection->names,
                             odm_column_get_written_name (column)))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "later rows have a column %s, which the first rows lack; put the input that "
                       "has it first, or name the columns to %s",
                       odm_column_get_written_name (column),
                       column->flags & ODM_COLUMN_KEPT ? "keep" : "write");
  }
  return TRUE;
}

const OdmColumn *
odm_selection_find_column (const OdmBatch *batch, const char *name)
{
  for (gsize i = odm_batch_get_n_columns (batch); i-- > 0;) {
    const OdmColumn *column = odm_batch_get_column (batch, i);
    if (column->flags & ODM_COLUMN_KEPT && g_str_equal (odm_column_get_written_name (column), name))
      return column;
  }
  return odm_batch_find_column (batch, name);
}

gboolean
odm_selection_find (OdmSelection *selection, const OdmBatch *batch, GError **error)
{
  if (!selection->names)
    choose_usual_names (selection, batch);
  if (!selection->names[0])
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "the batch has none of the usual columns; name some with columns=");
  selection->n_columns = g_strv_length (selection->names);
  selection->columns = g_renew (const OdmColumn *, selection->columns, selection->n_columns);
  selection->views = g_renew (OdmColumn, selection->views, selection->n_columns);
  for (gsize i = 0; i < selection->n_columns; i++) {
    const OdmColumn *column = odm_selection_find_column (batch, selection->names[i]);
    if (!column) {
      odm_batch_set_missing_error (batch, selection->names[i], error);
      return FALSE;
    }
    selection->views[i] = *column;
    selection->views[i].name = selection->names[i];
    selection->columns[i] = &selection->views[i];
  }
  return !selection->usual_flags || check_nothing_is_new (selection, batch, error);
}
