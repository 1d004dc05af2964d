#include "estimate/reducer.h"

#include <math.h>

#include "batch/batch.h"
#include "batch/column-builder.h"
#include "support/error.h"

#define LONGEST_PREFIX 64

/* After so many queries, what under a tenth of them have is taken for a mistake. */
#define QUERIES_TO_JUDGE 500

/* In this order, a model's columns and the classic rule's are each one run of the table. */
enum {
  COLUMN_P10,
  COLUMN_P90,
  COLUMN_ESTIMATE,
  COLUMN_BASIS,
  COLUMN_ETA_Z,
  COLUMN_TRAJLEN,
  COLUMN_SPREAD,
  N_COLUMNS
};

struct OdmReducer {
  OdmSettings settings;
  OdmModel *model;
  OdmModelFit fit;
  OdmBytes estimates;
  OdmColumnBuilder *table, *columns[N_COLUMNS];
};

static gboolean
check_settings (const OdmSettings *settings, GError **error)
{
  const char *prefix = settings->prefix ? settings->prefix : "";
  if (!isfinite (settings->eta_mean + settings->simple_mean + settings->eta_std
                 + settings->simple_std))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "%s, %s, %s or %s is out of range; use finite numbers", ODM_NAME ("eta-mean"),
                     ODM_NAME ("eta-std"), ODM_NAME ("simple-mean"), ODM_NAME ("simple-std"));
  if (!(settings->eta_std > 0 && settings->simple_std > 0))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s or %s is out of range; use numbers above 0",
                     ODM_NAME ("eta-std"), ODM_NAME ("simple-std"));
  if (strlen (prefix) > LONGEST_PREFIX || strpbrk (prefix, ", ")
      || !g_utf8_validate (prefix, -1, NULL))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "prefix cannot start a column's name; use up to %d bytes of UTF-8 without commas or spaces",
        LONGEST_PREFIX);
  return odm_settings_check (settings, ODM_FOR_ETAREDUCE, error);
}

OdmReducer *
odm_reducer_new_with_model (const OdmSettings *settings, OdmModel *model, GError **error)
{
  static const OdmColumn columns[N_COLUMNS] = {
    [COLUMN_P10] = { .name = "p10", .type = ODM_TYPE_FLOAT64 },
    [COLUMN_P90] = { .name = "p90", .type = ODM_TYPE_FLOAT64 },
    [COLUMN_ESTIMATE] = { .name = "estimate", .type = ODM_TYPE_FLOAT64 },
    [COLUMN_BASIS] = { .name = "basis", .type = ODM_TYPE_STRING },
    [COLUMN_ETA_Z] = { .name = "eta_z", .type = ODM_TYPE_FLOAT64 },
    [COLUMN_TRAJLEN] = { .name = "trajlen", .type = ODM_TYPE_INT64 },
    [COLUMN_SPREAD] = { .name = "spread", .type = ODM_TYPE_FLOAT64 },
  };
  if (!check_settings (settings, error))
    return NULL;
  OdmReducer *reducer = g_new0 (OdmReducer, 1);
  reducer->settings = *settings;
  reducer->settings.prefix = g_strdup (settings->prefix ? settings->prefix : "");
  reducer->settings.model = NULL;
  reducer->model = model ? odm_model_ref (model) : NULL;
  reducer->table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (gsize i = 0; i < N_COLUMNS; i++)
    reducer->columns[i] =
        odm_column_builder_add_child (reducer->table, columns[i].name, columns[i].type);
  return reducer;
}

OdmReducer *
odm_reducer_new (const OdmSettings *settings, GError **error)
{
  g_autoptr (OdmModel) model = NULL;
  if (settings->model && !(model = odm_model_open (settings->model, error)))
    return NULL;
  return odm_reducer_new_with_model (settings, model, error);
}

void
odm_reducer_free (OdmReducer *reducer)
{
  g_clear_pointer (&reducer->model, odm_model_unref);
  odm_column_builder_free (reducer->table);
  odm_bytes_clear (&reducer->estimates);
  g_free (reducer->settings.prefix);
  g_free (reducer);
}

const OdmModel *
odm_reducer_get_model (const OdmReducer *reducer)
{
  return reducer->model;
}

static char *
spell_time (double time)
{
  g_autoptr (GDateTime) moment = g_date_time_new_from_unix_utc ((gint64) floor (time));
  return g_date_time_format (moment, "%F %R");
}

static void
warn_of_training_period (OdmReducer *reducer)
{
  const OdmModelFacts *facts = odm_model_get_facts (reducer->model);
  g_autofree char *first = spell_time (facts->first_depart),
                  *last = spell_time (facts->last_depart);
  odm_warn (&reducer->settings.listener,
            "some trips depart in the model's own training period, %s to %s UTC, so it may have "
            "learnt their times and will seem better than it is; train on earlier trips",
            first, last);
}

static gboolean
is_rare (const OdmReducer *reducer, guint64 n_queries)
{
  return n_queries < reducer->fit.n_queries / 10;
}

static void
warn_of_rare_field (const OdmReducer *reducer, const char *name, guint64 n_queries)
{
  if (is_rare (reducer, n_queries))
    odm_warn (&reducer->settings.listener,
              "the model was trained with %s, but most queries lack it or have a value far from "
              "those, so their estimates are rougher; check its unit, or set %s",
              name, ODM_ASSIGN_KEY (name));
}

static void
warn_of_poor_fit (const OdmReducer *reducer)
{
  const OdmModelFacts *facts = odm_model_get_facts (reducer->model);
  const OdmModelFit *fit = &reducer->fit;
  if (facts->n_links > 0 && fit->n_with_known_link == 0)
    odm_warn (&reducer->settings.listener,
              "the model knows none of the first %s queries' links; check that it was trained on "
              "the same city and the same link ids",
              ODM_COUNT (fit->n_queries));
  if (facts->uses_depart && facts->passes > 0)
    warn_of_rare_field (reducer, "depart", fit->n_with_depart);
  if (facts->uses_dist)
    warn_of_rare_field (reducer, "dist", fit->n_with_dist);
  if (facts->uses_simple_eta)
    warn_of_rare_field (reducer, "simple_eta", fit->n_with_simple_eta);
}

static gboolean
ask_model (OdmReducer *reducer, const OdmBatch *batch, OdmEstimate *estimates, GError **error)
{
  OdmModelFit before = reducer->fit;
  if (!odm_model_estimate (reducer->model, batch, estimates, &reducer->fit, error))
    return FALSE;
  if (before.n_in_period == 0 && reducer->fit.n_in_period > 0)
    warn_of_training_period (reducer);
  if (before.n_queries < QUERIES_TO_JUDGE && reducer->fit.n_queries >= QUERIES_TO_JUDGE)
    warn_of_poor_fit (reducer);
  return TRUE;
}

static void
add_row (OdmReducer *reducer, const OdmEstimate *estimate, gboolean is_classic)
{
  OdmColumnBuilder *const *columns = reducer->columns;
  const char *basis = odm_basis_name (estimate->basis);
  odm_column_builder_add_number (columns[COLUMN_ESTIMATE], estimate->seconds);
  odm_column_builder_add_string (columns[COLUMN_BASIS], basis, strlen (basis));
  if (reducer->model) {
    odm_column_builder_add_number (columns[COLUMN_P10], estimate->p10);
    odm_column_builder_add_number (columns[COLUMN_P90], estimate->p90);
  }
  if (is_classic) {
    odm_column_builder_add_number (columns[COLUMN_ETA_Z], estimate->eta_z);
    odm_column_builder_add_int64 (columns[COLUMN_TRAJLEN], estimate->trajlen);
    odm_column_builder_add_number (columns[COLUMN_SPREAD], estimate->spread);
  }
}

GBytes *
odm_reducer_run (OdmReducer *reducer, const OdmBatch *batch, GError **error)
{
  gsize n_rows = odm_batch_get_n_rows (batch);
  OdmEstimate *estimates = odm_bytes_reserve (&reducer->estimates, n_rows * sizeof *estimates);
  gboolean is_classic = !reducer->model || odm_batch_get_open_rule (batch);
  if ((is_classic && !odm_estimate_classic (&reducer->settings, batch, estimates, error))
      || (reducer->model && !ask_model (reducer, batch, estimates, error)))
    return NULL;
  odm_column_builder_reset (reducer->table);
  for (gsize row = 0; row < n_rows; row++)
    add_row (reducer, &estimates[row], is_classic);
  gsize first = reducer->model ? COLUMN_P10 : COLUMN_ESTIMATE;
  gsize end = is_classic ? N_COLUMNS : COLUMN_ETA_Z;
  return odm_block_new (ODM_ROLE_REDUCE, reducer->settings.prefix, n_rows,
                        odm_column_builder_view (reducer->table).children + first, end - first);
}
