#include "estimate/reducer.h"

#include <math.h>

#include "batch/column-builder.h"
#include "support/error.h"

#define LONGEST_PREFIX 64

struct OdmReducer {
  OdmReduceSettings settings;
  OdmEstimator estimator;
  OdmBytes estimates;
  OdmColumnBuilder *table, *seconds, *basis, *eta_z, *trajlen, *spread;
};

static gboolean
check_settings (const OdmReduceSettings *settings, GError **error)
{
  const char *prefix = settings->prefix ? settings->prefix : "";
  if (!isfinite (settings->eta_mean + settings->simple_mean + settings->eta_std
                 + settings->simple_std))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "eta-mean, eta-std, simple-mean or simple-std is out of range; use finite numbers");
  if (!(settings->eta_std > 0 && settings->simple_std > 0))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "eta-std or simple-std is out of range; use numbers above 0");
  if (strlen (prefix) > LONGEST_PREFIX || strpbrk (prefix, ", ")
      || !g_utf8_validate (prefix, -1, NULL))
    return odm_fail (
        error, ODM_JOB_ERROR_SETTINGS,
        "prefix cannot start a column's name; use up to %d bytes of UTF-8 without commas or spaces",
        LONGEST_PREFIX);
  return odm_check_range ("min-matches", settings->min_matches, 1, G_MAXINT, error);
}

OdmReducer *
odm_reducer_new (const OdmReduceSettings *settings, GError **error)
{
  if (!check_settings (settings, error))
    return NULL;
  OdmReducer *reducer = g_new0 (OdmReducer, 1);
  reducer->settings = *settings;
  reducer->settings.prefix = g_strdup (settings->prefix ? settings->prefix : "");
  reducer->estimator = odm_estimate_classic;
  OdmColumnBuilder *table = reducer->table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  reducer->seconds = odm_column_builder_add_child (table, "estimate", ODM_TYPE_FLOAT64);
  reducer->basis = odm_column_builder_add_child (table, "basis", ODM_TYPE_STRING);
  reducer->eta_z = odm_column_builder_add_child (table, "eta_z", ODM_TYPE_FLOAT64);
  reducer->trajlen = odm_column_builder_add_child (table, "trajlen", ODM_TYPE_INT64);
  reducer->spread = odm_column_builder_add_child (table, "spread", ODM_TYPE_FLOAT64);
  return reducer;
}

void
odm_reducer_free (OdmReducer *reducer)
{
  odm_column_builder_free (reducer->table);
  odm_bytes_clear (&reducer->estimates);
  g_free (reducer->settings.prefix);
  g_free (reducer);
}

static void
add_row (OdmReducer *reducer, const OdmEstimate *estimate)
{
  static const char *const names[] = { [ODM_BASIS_NONE] = "none",
                                       [ODM_BASIS_FALLBACK] = "fallback",
                                       [ODM_BASIS_NEIGHBOURS] = "neighbours" };
  odm_column_builder_add_number (reducer->seconds, estimate->seconds);
  odm_column_builder_add_string (reducer->basis, names[estimate->basis],
                                 strlen (names[estimate->basis]));
  odm_column_builder_add_number (reducer->eta_z, estimate->eta_z);
  odm_column_builder_add_int64 (reducer->trajlen, estimate->trajlen);
  odm_column_builder_add_number (reducer->spread, estimate->spread);
}

GBytes *
odm_reducer_run (OdmReducer *reducer, const OdmBatch *batch, GError **error)
{
  gsize n_rows = odm_batch_get_n_rows (batch);
  OdmEstimate *estimates = odm_bytes_reserve (&reducer->estimates, n_rows * sizeof *estimates);
  if (!reducer->estimator (&reducer->settings, batch, estimates, error))
    return NULL;
  odm_column_builder_reset (reducer->table);
  for (gsize row = 0; row < n_rows; row++)
    add_row (reducer, &estimates[row]);
  OdmColumn table = odm_column_builder_view (reducer->table);
  return odm_block_new (ODM_ROLE_REDUCE, reducer->settings.prefix, n_rows, table.children,
                        table.n_children);
}
