#include "estimate/reducer.h"

#include <math.h>

#include "batch/batch.h"
#include "estimate/classic.h"
#include "match/columns.h"
#include "support/bytes.h"
#include "support/pool.h"
#include "trips/ends.h"

#define LONGEST_PREFIX 64

/* After so many queries, what under a tenth of them have is taken for a mistake. */
#define QUERIES_TO_JUDGE 500

/* The rows that are worth waking a thread for. Multiples of 8, so no two share a bitmap's byte. */
#define CLASSIC_SLICE 2048
#define MODEL_SLICE 128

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

static const OdmColumn all_columns[N_COLUMNS] = {
  [COLUMN_P10] = { .name = "p10", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_P90] = { .name = "p90", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_ESTIMATE] = { .name = "estimate", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_BASIS] = { .name = "basis", .type = ODM_TYPE_STRING },
  [COLUMN_ETA_Z] = { .name = "eta_z", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_TRAJLEN] = { .name = "trajlen", .type = ODM_TYPE_INT64 },
  [COLUMN_SPREAD] = { .name = "spread", .type = ODM_TYPE_FLOAT64 },
};

struct OdmReducer {
  OdmSettings settings;
  OdmClassicRule rule;
  OdmModel *model;
  OdmPool *pool;
  OdmBytes values[N_COLUMNS], validity[N_COLUMNS], basis_text; /* of the batch at hand */
  GMutex lock;                                                 /* protects `fit` during a run */
  OdmModelFit fit;
};

static gboolean
check_settings (const OdmSettings *settings, GError **error)
{
  const char *prefix = settings->prefix ? settings->prefix : "";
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
  OdmClassicRule rule;
  if (!odm_classic_rule_init (&rule, settings, error) || !check_settings (settings, error))
    return NULL;
  OdmReducer *reducer = g_new0 (OdmReducer, 1);
  reducer->settings = *settings;
  reducer->settings.prefix = g_strdup (settings->prefix ? settings->prefix : "");
  reducer->settings.model = NULL;
  reducer->model = model ? odm_model_ref (model) : NULL;
  reducer->rule = rule;
  reducer->pool = odm_pool_new ("odm-estimate", (guint) settings->threads);
  g_mutex_init (&reducer->lock);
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
  odm_pool_free (reducer->pool);
  for (gsize i = 0; i < N_COLUMNS; i++) {
    odm_bytes_clear (&reducer->values[i]);
    odm_bytes_clear (&reducer->validity[i]);
  }
  odm_bytes_clear (&reducer->basis_text);
  g_mutex_clear (&reducer->lock);
  g_free (reducer->settings.prefix);
  g_free (reducer);
}

const OdmModel *
odm_reducer_get_model (const OdmReducer *reducer)
{
  return reducer->model;
}

/* ---- Whether the queries suit the model ---- */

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

static void
warn_of_news (OdmReducer *reducer, const OdmModelFit *before)
{
  if (before->n_in_period == 0 && reducer->fit.n_in_period > 0)
    warn_of_training_period (reducer);
  if (before->n_queries < QUERIES_TO_JUDGE && reducer->fit.n_queries >= QUERIES_TO_JUDGE)
    warn_of_poor_fit (reducer);
}

static void
add_fit (OdmReducer *reducer, const OdmModelFit *more)
{
  ODM_LOCK (&reducer->lock);
  OdmModelFit *fit = &reducer->fit;
  fit->n_queries += more->n_queries;
  fit->n_in_period += more->n_in_period;
  fit->n_with_known_link += more->n_with_known_link;
  fit->n_with_depart += more->n_with_depart;
  fit->n_with_dist += more->n_with_dist;
  fit->n_with_simple_eta += more->n_with_simple_eta;
}

/* Once it has answered a route, a trip without one is only a bad record. */
static gboolean
check_ends (const OdmReducer *reducer, const OdmBatch *batch, GError **error)
{
  guint kinds = reducer->model && reducer->fit.n_queries == 0 ? odm_ends_find_kinds (batch) : 0;
  return odm_ends_get_first (kinds) == ODM_ENDS_LINKS
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "the model needs routes of links, but the queries have %s; match them "
                      "against a history instead",
                      odm_ends_name (odm_ends_get_first (kinds)));
}

/* ---- A batch ---- */

typedef struct {
  OdmReducer *reducer;
  gsize n_rows, slice_rows;
  gboolean is_classic;
  OdmClassicColumns classic;
  OdmDepartures departures;

  /* For the slices to fill. The basis is a number until spell_bases. */
  gpointer values[N_COLUMNS];
  guint8 *validity[N_COLUMNS];
} Run;

static inline void
set_number (const Run *run, gsize column, gsize row, double number)
{
  ((double *) run->values[column])[row] = isnan (number) ? 0 : number;
  if (isnan (number))
    odm_bitmap_unset (run->validity[column], row);
}

static gboolean
estimate_slice (gsize slice, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Run *run = data;
  const OdmModel *model = run->reducer->model;
  OdmModelFit fit = { 0 };
  gsize end = MIN ((slice + 1) * run->slice_rows, run->n_rows);
  for (gsize row = slice * run->slice_rows; row < end; row++) {
    OdmEstimate estimate = { 0 };
    if (run->is_classic) {
      estimate = odm_classic_estimate (&run->reducer->rule, &run->classic, row);
      set_number (run, COLUMN_ETA_Z, row, estimate.eta_z);
      set_number (run, COLUMN_SPREAD, row, estimate.spread);
      ((gint64 *) run->values[COLUMN_TRAJLEN])[row] = estimate.trajlen;
    }
    if (model) {
      OdmDeparture departure = odm_departures_get (&run->departures, row);
      odm_model_estimate (model, &departure, &estimate, &fit);
      set_number (run, COLUMN_P10, row, estimate.p10);
      set_number (run, COLUMN_P90, row, estimate.p90);
    }
    set_number (run, COLUMN_ESTIMATE, row, estimate.seconds);
    ((gint64 *) run->values[COLUMN_BASIS])[row] = estimate.basis;
  }
  if (model)
    add_fit (run->reducer, &fit);
  return TRUE;
}

/* Turns the numbers into offsets where they stand. Every name is copied at one size, for speed. */
static void
spell_bases (const Run *run, OdmColumn *column)
{
  char names[ODM_N_BASES][16] = { 0 };
  gint64 sizes[ODM_N_BASES], *offsets = run->values[COLUMN_BASIS], end = 0;
  for (OdmBasis basis = 0; basis < ODM_N_BASES; basis++)
    sizes[basis] = (gint64) g_strlcpy (names[basis], odm_basis_name (basis), sizeof *names);
  char *text = odm_bytes_reserve (&run->reducer->basis_text, run->n_rows * sizeof *names);
  for (gsize row = 0; row < run->n_rows; row++) {
    gint64 basis = offsets[row];
    memcpy (text + (offsets[row] = end), names[basis], sizeof *names);
    end += sizes[basis];
  }
  offsets[run->n_rows] = end;
  column->offsets = offsets;
  column->values = text;
}

static gboolean
has_gap (const guint8 *bitmap, gsize n_bits)
{
  guint8 all = 0xff;
  for (gsize i = 0; i < odm_bitmap_size (n_bits); i++)
    all &= bitmap[i];
  return all != 0xff;
}

GBytes *
odm_reducer_run_on_totals (OdmReducer *reducer, const OdmBatch *batch, const OdmTotals *totals,
                           const guint8 *is_asked, GError **error)
{
  gsize n_rows = odm_batch_get_n_rows (batch), bitmap_size = odm_bitmap_size (n_rows);
  Run run = { reducer, n_rows, reducer->model ? MODEL_SLICE : CLASSIC_SLICE,
              .is_classic = totals != NULL };
  if (totals)
    run.classic = (OdmClassicColumns){ *totals, .is_asked = is_asked };
  if ((totals
       && !odm_batch_find_optional (batch, "simple_eta", ODM_TYPE_FLOAT64, &run.classic.guesses,
                                    error))
      || !check_ends (reducer, batch, error)
      || (reducer->model && !odm_departures_init (&run.departures, batch, error)))
    return NULL;
  gsize first = reducer->model ? COLUMN_P10 : COLUMN_ESTIMATE;
  gsize end = run.is_classic ? N_COLUMNS : COLUMN_ETA_Z;
  for (gsize i = first; i < end; i++) {
    run.values[i] = odm_bytes_reserve (&reducer->values[i], (n_rows + 1) * sizeof (double));
    run.validity[i] =
        memset (odm_bytes_reserve (&reducer->validity[i], bitmap_size), 0xff, bitmap_size);
  }

  OdmModelFit before = reducer->fit;
  odm_pool_run (reducer->pool, (n_rows + run.slice_rows - 1) / run.slice_rows, estimate_slice, &run,
                NULL, NULL);
  warn_of_news (reducer, &before);

  OdmColumn columns[N_COLUMNS];
  for (gsize i = first; i < end; i++) {
    columns[i] = all_columns[i];
    columns[i].length = n_rows;
    columns[i].values = run.values[i];
    columns[i].validity = has_gap (run.validity[i], n_rows) ? run.validity[i] : NULL;
  }
  spell_bases (&run, &columns[COLUMN_BASIS]);
  return odm_block_new (ODM_ROLE_REDUCE, reducer->settings.prefix, n_rows, columns + first,
                        end - first);
}

GBytes *
odm_reducer_run (OdmReducer *reducer, const OdmBatch *batch, GError **error)
{
  if (reducer->model && !odm_batch_get_open_rule (batch))
    return odm_reducer_run_on_totals (reducer, batch, NULL, NULL, error);
  OdmTotals totals;
  const guint8 *is_asked;
  return odm_totals_find (batch, &totals, &is_asked, error)
             ? odm_reducer_run_on_totals (reducer, batch, &totals, is_asked, error)
             : NULL;
}
