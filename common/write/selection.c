#include "write/selection.h"

#include <string.h>

#include "batch/batch.h"
#include "support/settings.h"

static const char *const answers[] = { "estimate", "basis", "matches", "eta_z",
                                       "trajlen",  "p10",   "p90",     "match_list" };
static const char *const trip_fields[] = { "link_id", "eta", "simple_eta", "dist", "depart" };

gboolean
odm_selection_init (OdmSelection *selection, const char *columns, GError **error)
{
  GStrv names = odm_is_set (columns) ? g_strsplit (columns, ",", -1) : NULL;
  *selection = (OdmSelection){ .names = names };
  for (gsize i = 0; names && names[i]; i++)
    g_strstrip (names[i]);
  for (gsize i = 0; names && names[i]; i++)
    if (!*names[i] || g_strv_contains ((const char *const *) names + i + 1, names[i]))
      return odm_fail (
          error, ODM_JOB_ERROR_SETTINGS,
          "columns=%s has an empty or repeated name; name each column once, with commas between",
          columns);
  return TRUE;
}

void
odm_selection_clear (OdmSelection *selection)
{
  g_strfreev (selection->names);
  g_free ((gpointer) selection->columns);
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

static GStrv
list_usual_names (const OdmBatch *batch)
{
  GPtrArray *names = g_ptr_array_new ();
  add_if_present (names, batch, "order_id");
  guint n_before = names->len;
  for (guint run = 0; run < count_runs (batch); run++)
    add_answers_of_run (names, batch, run);
  gboolean has_answers = names->len > n_before;
  for (gsize i = 0; i < G_N_ELEMENTS (trip_fields) && !has_answers; i++)
    add_if_present (names, batch, trip_fields[i]);
  g_ptr_array_add (names, NULL);
  return (GStrv) g_ptr_array_free (names, FALSE);
}

gboolean
odm_selection_find (OdmSelection *selection, const OdmBatch *batch, GError **error)
{
  if (!selection->names)
    selection->names = list_usual_names (batch);
  if (!selection->names[0])
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "the batch has none of the usual columns; name some with columns=");
  selection->n_columns = g_strv_length (selection->names);
  selection->columns = g_renew (const OdmColumn *, selection->columns, selection->n_columns);
  for (gsize i = 0; i < selection->n_columns; i++) {
    if (!(selection->columns[i] = odm_batch_find_column (batch, selection->names[i]))) {
      odm_batch_set_missing_error (batch, selection->names[i], error);
      return FALSE;
    }
  }
  return TRUE;
}
