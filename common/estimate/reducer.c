#include "estimate/reducer.h"

#include <math.h>

#include "batch/batch.h"
#include "estimate/classic.h"
#include "estimate/suitability.h"
#include "index/totals.h"
#include "support/bytes.h"
#include "support/pool.h"
#include "trips/time-kinds.h"

#define LONGEST_PREFIX 64

/* The rows that are worth waking a thread for. Multiples of 8, so no two share a bitmap's byte. */
#define CLASSIC_SLICE 2048
#define MODEL_SLICE 128

/* In this order, a model's columns and the classic rule's are each one run of the table. */
enum {
  COLUMN_DISTRUSTED,
  COLUMN_METRES,
  COLUMN_P50,
  COLUMN_MEAN,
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
  [COLUMN_DISTRUSTED] = { .name = "distrusted", .type = ODM_TYPE_INT64 },
  [COLUMN_METRES] = { .name = "metres", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_P50] = { .name = "p50", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_MEAN] = { .name = "mean", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_P10] = { .name = "p10", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_P90] = { .name = "p90", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_ESTIMATE] = { .name = "estimate", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_BASIS] = { .name = "basis", .type = ODM_TYPE_STRING },
  [COLUMN_ETA_Z] = { .name = "eta_z", .type = ODM_TYPE_FLOAT64 },
  [COLUMN_TRAJLEN] = { .name = "trajlen", .type = ODM_TYPE_INT64 },
  [COLUMN_SPREAD] = { .name = "spread", .type = ODM_TYPE_FLOAT64 },
};

static const gsize time_columns[ODM_N_TIMES] = { COLUMN_ESTIMATE, COLUMN_P10, COLUMN_P50,
                                                 COLUMN_P90, COLUMN_MEAN };

struct OdmReducer {
  OdmSettings settings;
  OdmClassicRule rule;
  OdmRunner *runner; /* NULL without a model */
  OdmModel *model;   /* the runner's */
  OdmPool *pool;
  OdmLender lender;
  guint left_out;         /* a bit for each column */
  gboolean spares_metres; /* a column of the user's with that name is not hidden */
  OdmBytes values[N_COLUMNS], validity[N_COLUMNS], basis_text; /* of the batch at hand */
  OdmAdapter *adapter;                                         /* NULL without adapt */
  OdmBytes answers, trips, categories; /* under adapt; the answers are the model's own */
  GMutex lock;                         /* protects `suitability` during a run */
  OdmSuitability suitability;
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

static void
warn_of_other_zone (const OdmModel *model, const OdmZone *given, const OdmListener *listener)
{
  const OdmModelFacts *facts = odm_model_get_facts (model);
  const char *own = odm_zone_get_name (facts->zone);
  if (given && !g_str_equal (odm_zone_get_name (given), own) && facts->uses_depart
      && (facts->zone || facts->time_kinds == 0))
    odm_warn (listener,
              "the model keeps its own hours, those of %s, though %s is %s; if it learnt from "
              "local times, train it again with that zone",
              own, ODM_NAME ("timezone"), odm_zone_get_name (given));
}

static gboolean
asks_for_metres (const OdmSettings *settings)
{
  g_auto (GStrv) written = odm_setting_split ("columns", settings->columns, NULL);
  g_autofree char *name = g_strconcat (settings->prefix ? settings->prefix : "", "metres", NULL);
  return written && g_strv_contains ((const char *const *) written, name);
}

static void
warn_of_unlearnt_metres (const OdmModelFacts *facts, const OdmSettings *settings)
{
  if (!facts->knows_driven && asks_for_metres (settings))
    odm_warn (
        &settings->listener,
        "the model saw no distances that were driven, so %smetres is %s; train it on tracks, or "
        "with %s",
        settings->prefix ? settings->prefix : "",
        facts->ends == ODM_ENDS_POINTS ? "the straight line" : "empty", ODM_ASSIGN_KEY ("driven"));
}

OdmReducer *
odm_reducer_new_with_runner (const OdmSettings *settings, OdmRunner *runner, GError **error)
{
  OdmModel *model = runner ? odm_runner_get_model (runner) : NULL;
  OdmClassicRule rule;
  const OdmZone *zone;
  if (!odm_classic_rule_init (&rule, settings, error) || !check_settings (settings, error)
      || !odm_zone_find (settings->timezone, &zone, error))
    return NULL;
  if (settings->adapt && !model) {
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "adapt corrects a model; set model, or leave adapt out");
    return NULL;
  }
  if (model) {
    warn_of_other_zone (model, zone, &settings->listener);
    warn_of_unlearnt_metres (odm_model_get_facts (model), settings);
  }
  OdmReducer *reducer = g_new0 (OdmReducer, 1);
  reducer->adapter = settings->adapt ? odm_adapter_new () : NULL;
  reducer->settings = *settings;
  reducer->settings.prefix = g_strdup (settings->prefix ? settings->prefix : "");
  reducer->settings.model = NULL;
  reducer->runner = runner ? odm_runner_ref (runner) : NULL;
  reducer->model = model;
  reducer->rule = rule;
  reducer->spares_metres = !*reducer->settings.prefix && !asks_for_metres (settings);
  reducer->pool = odm_pool_new ("odm-estimate", (guint) settings->threads);
  g_mutex_init (&reducer->lock);
  return reducer;
}

OdmRunner *
odm_runner_new_in_zone (OdmModel *model, const OdmSettings *settings, GError **error)
{
  const OdmZone *zone;
  g_autoptr (OdmModel) placed = odm_zone_find (settings->timezone, &zone, error)
                                    ? odm_model_place_in_zone (model, zone)
                                    : NULL;
  return placed ? odm_runner_new (placed, settings, error) : NULL;
}

OdmReducer *
odm_reducer_new_with_model (const OdmSettings *settings, OdmModel *model, GError **error)
{
  g_autoptr (OdmRunner) runner = NULL;
  if (model && !(runner = odm_runner_new_in_zone (model, settings, error)))
    return NULL;
  return odm_reducer_new_with_runner (settings, runner, error);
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
  g_clear_pointer (&reducer->runner, odm_runner_unref);
  odm_pool_free (reducer->pool);
  for (gsize i = 0; i < N_COLUMNS; i++) {
    odm_bytes_clear (&reducer->values[i]);
    odm_bytes_clear (&reducer->validity[i]);
  }
  odm_bytes_clear (&reducer->basis_text);
  odm_bytes_clear (&reducer->answers);
  odm_bytes_clear (&reducer->trips);
  odm_bytes_clear (&reducer->categories);
  g_clear_pointer (&reducer->adapter, odm_adapter_unref);
  g_mutex_clear (&reducer->lock);
  g_free (reducer->settings.prefix);
  g_free (reducer);
}

gboolean
odm_reducer_check_alike (const OdmReducer *reducer, const OdmReducer *other, GError **error)
{
  if (!reducer->model || !other->model
      || !g_str_equal (reducer->settings.prefix, other->settings.prefix))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "only a model can replace a model, and under the same prefix");
  const OdmModelFacts *facts = odm_model_get_facts (reducer->model),
                      *others = odm_model_get_facts (other->model);
  if (others->answers_two_ends && !facts->answers_two_ends)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "it is of format 1, and answers fewer queries than the one in use; such a "
                     "change needs a restart");
  if ((facts->time_kinds | others->time_kinds) == ODM_MIXED_TIMES)
    return odm_time_kinds_check_pair ("it", facts->time_kinds, "the one in use", others->time_kinds,
                                      error);
  return (facts->ends == others->ends && facts->zone == others->zone)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "it learnt from %s in %s, and the one in use from %s in %s; such a change "
                      "needs a restart",
                      odm_ends_name (facts->ends), odm_zone_get_name (facts->zone),
                      odm_ends_name (others->ends), odm_zone_get_name (others->zone));
}

void
odm_reducer_take_over (OdmReducer *reducer, const OdmReducer *old)
{
  if (reducer->adapter && old->adapter
      && odm_model_get_facts (reducer->model)->checksum
             == odm_model_get_facts (old->model)->checksum) {
    odm_adapter_unref (reducer->adapter);
    reducer->adapter = odm_adapter_ref (old->adapter);
  }
}

void
odm_reducer_take_zone (OdmReducer *reducer, const OdmZone *zone)
{
  if (!reducer->runner)
    return;
  odm_runner_take_zone (reducer->runner, zone);
  reducer->model = odm_runner_get_model (reducer->runner);
}

void
odm_reducer_give_only (OdmReducer *reducer, GStrv names)
{
  for (gsize i = 0; i < N_COLUMNS; i++) {
    g_autofree char *name = g_strconcat (reducer->settings.prefix, all_columns[i].name, NULL);
    reducer->left_out |= g_strv_contains ((const char *const *) names, name) ? 0 : 1U << i;
  }
}

void
odm_reducer_set_lender (OdmReducer *reducer, OdmLender lender)
{
  reducer->lender = lender;
}

OdmModel *
odm_reducer_get_model (const OdmReducer *reducer)
{
  return reducer->model;
}

OdmRunner *
odm_reducer_get_runner (const OdmReducer *reducer)
{
  return reducer->runner;
}

OdmAdapter *
odm_reducer_get_adapter (const OdmReducer *reducer)
{
  return reducer->adapter;
}

/* ---- A batch ---- */

typedef struct {
  OdmReducer *reducer;
  gsize n_rows, slice_rows;
  const OdmTotals *totals; /* NULL unless the classic rule answers */
  const guint8 *is_asked;
  const OdmColumn *guesses, *etas; /* may be NULL */
  OdmDepartures departures;

  /* Under adapt, the slices leave the model's answers here, and the rows as the adapter sees them.
   */
  const OdmColumn *order_ids; /* may be NULL */
  OdmLogTimes *answers;
  OdmAdaptedTrip *trips;
  guint64 *categories;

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

static void
set_times (const Run *run, gsize row, const OdmLogTimes *answer)
{
  for (OdmTime time = 0; time < ODM_N_TIMES; time++)
    set_number (run, time_columns[time], row, odm_log_to_seconds (answer->times[time]));
  set_number (run, COLUMN_METRES, row, answer->metres);
  ((gint64 *) run->values[COLUMN_BASIS])[row] = isnan (answer->baseline)  ? ODM_BASIS_NONE
                                                : answer->is_extrapolated ? ODM_BASIS_EXTRAPOLATED
                                                                          : ODM_BASIS_MODEL;
}

static void
show_to_adapter (const Run *run, gsize row, const OdmDeparture *departure)
{
  OdmId id = { .form = ODM_ID_ROW_NUMBER };
  if (run->order_ids && odm_has_value (run->order_ids, row))
    id = odm_get_id (run->order_ids, row);
  run->trips[row] = odm_adapted_trip_of (run->reducer->model, departure,
                                         id.form == ODM_ID_ROW_NUMBER ? NULL : &id,
                                         odm_positive_at (run->etas, row), &run->answers[row],
                                         run->categories + row * run->departures.n_inputs);
}

static gboolean
ask_model (const Run *run, gsize first, gsize count, GError **error)
{
  const OdmModel *model = run->reducer->model;
  OdmDeparture departures[MODEL_SLICE];
  OdmLogTimes own[MODEL_SLICE], *answers = run->answers ? run->answers + first : own;
  OdmModelFit fit = { 0 };
  g_auto (OdmSlabs) slabs = { 0 };
  if (count == 0)
    return TRUE;
  for (gsize i = 0; i < count; i++)
    departures[i] =
        odm_departures_get (&run->departures, first + i, odm_model_get_facts (model)->ends, &slabs);
  if (!odm_runner_estimate (run->reducer->runner, departures, count, answers, &fit, error))
    return FALSE;
  for (gsize i = 0; i < count; i++)
    ((gint64 *) run->values[COLUMN_DISTRUSTED])[first + i] =
        odm_model_distrusts (model, &answers[i], odm_positive_at (run->etas, first + i));
  for (gsize i = 0; i < count; i++)
    if (run->answers)
      show_to_adapter (run, first + i, &departures[i]);
    else
      set_times (run, first + i, &answers[i]);
  ODM_LOCK (&run->reducer->lock);
  odm_suitability_add (&run->reducer->suitability, &fit);
  return TRUE;
}

/* Totals without squares give no spread. */
static void
apply_classic_rule (const Run *run, gsize first, gsize end)
{
  const OdmClassicRule rule = run->reducer->rule;
  const OdmTotals totals = *run->totals;
  for (gsize row = first; row < end; row++) {
    /* A bad record gets no answer, not even the planner's. */
    double simple_eta = run->guesses && odm_bit_or_true (run->is_asked, row)
                            ? odm_column_get_number (run->guesses, row)
                            : NAN;
    OdmSums sums = { totals.counts[row], totals.log_sums[row], 0, 0 };
    OdmClassicStep step = odm_classic_begin (&rule, sums, simple_eta);
    OdmEstimate estimate = odm_classic_finish (&rule, sums, step, odm_classic_evaluate (step));
    set_number (run, COLUMN_ETA_Z, row, estimate.eta_z);
    ((gint64 *) run->values[COLUMN_TRAJLEN])[row] = estimate.trajlen;
    if (totals.squares_low)
      set_number (run, COLUMN_SPREAD, row, odm_sums_get_spread (odm_totals_get (&totals, row)));
    if (!run->reducer->model) {
      set_number (run, COLUMN_ESTIMATE, row, estimate.seconds);
      ((gint64 *) run->values[COLUMN_BASIS])[row] = estimate.basis;
    }
  }
}

static gboolean
estimate_slice (gsize slice, gpointer data, GError **error)
{
  const Run *run = data;
  gsize first = slice * run->slice_rows, end = MIN (first + run->slice_rows, run->n_rows);
  if (run->totals)
    apply_classic_rule (run, first, end);
  return !run->reducer->model || ask_model (run, first, end - first, error);
}

static gboolean
correct_slice (gsize slice, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Run *run = data;
  for (gsize row = slice * CLASSIC_SLICE; row < MIN ((slice + 1) * CLASSIC_SLICE, run->n_rows);
       row++) {
    odm_correction_apply (run->trips[row].correction, &run->answers[row]);
    set_times (run, row, &run->answers[row]);
  }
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

static gboolean
has_kept (const OdmBatch *batch, const char *name)
{
  const OdmColumn *column = odm_batch_find_column (batch, name);
  return column && column->flags & ODM_COLUMN_KEPT;
}

GBytes *
odm_reducer_run_on_totals (OdmReducer *reducer, const OdmBatch *batch, const OdmTotals *totals,
                           const guint8 *is_asked, GError **error)
{
  gsize n_rows = odm_batch_get_n_rows (batch), bitmap_size = odm_bitmap_size (n_rows);
  Run run = { reducer,
              n_rows,
              reducer->model ? MODEL_SLICE : CLASSIC_SLICE,
              totals,
              .is_asked = is_asked,
              .etas = odm_batch_find_of_type (batch, "eta", ODM_TYPE_FLOAT64) };
  if ((totals
       && !odm_batch_find_optional (batch, "simple_eta", ODM_TYPE_FLOAT64, &run.guesses, error))
      || (reducer->adapter
          && !odm_batch_find_optional (batch, "eta", ODM_TYPE_FLOAT64, &run.etas, error))
      || (reducer->model
          && !odm_suitability_check (&reducer->suitability, reducer->model, batch, error))
      || (reducer->model
          && !odm_departures_init (&run.departures, batch,
                                   odm_model_get_facts (reducer->model)->columns, error)))
    return NULL;
  gsize first = reducer->model ? COLUMN_DISTRUSTED : COLUMN_ESTIMATE;
  gsize end = !totals ? COLUMN_ETA_Z : totals->squares_low ? N_COLUMNS : COLUMN_SPREAD;
  for (gsize i = first; i < end; i++) {
    run.values[i] = odm_bytes_reserve (&reducer->values[i], (n_rows + 1) * sizeof (double));
    run.validity[i] =
        memset (odm_bytes_reserve (&reducer->validity[i], bitmap_size), 0xff, bitmap_size);
  }

  if (reducer->adapter) {
    odm_suitability_note_order (&reducer->suitability, run.departures.departs);
    run.order_ids = odm_batch_find_of_type (batch, "order_id", ODM_TYPE_ID);
    run.answers = odm_bytes_reserve (&reducer->answers, n_rows * sizeof *run.answers);
    run.trips = odm_bytes_reserve (&reducer->trips, n_rows * sizeof *run.trips);
    run.categories = odm_bytes_reserve (&reducer->categories,
                                        n_rows * run.departures.n_inputs * sizeof (guint64));
  }
  if (!odm_pool_run (reducer->pool, (n_rows + run.slice_rows - 1) / run.slice_rows, estimate_slice,
                     &run, NULL, error))
    return NULL;
  if (reducer->adapter) {
    odm_adapter_pass (reducer->adapter, run.trips, n_rows, run.departures.n_inputs);
    odm_pool_run (reducer->pool, (n_rows + CLASSIC_SLICE - 1) / CLASSIC_SLICE, correct_slice, &run,
                  NULL, NULL);
  }
  if (reducer->model)
    odm_suitability_warn (&reducer->suitability, reducer->model, &reducer->settings.listener);

  OdmColumn columns[N_COLUMNS], *column = columns;
  for (gsize i = first; i < end; i++) {
    if (reducer->left_out >> i & 1
        || (i == COLUMN_METRES && reducer->spares_metres && has_kept (batch, "metres")))
      continue;
    *column = all_columns[i];
    column->length = n_rows;
    column->values = run.values[i];
    column->validity = has_gap (run.validity[i], n_rows) ? run.validity[i] : NULL;
    if (i == COLUMN_BASIS)
      spell_bases (&run, column);
    column++;
  }
  return odm_block_new_from_lender (reducer->lender, ODM_ROLE_REDUCE, reducer->settings.prefix,
                                    n_rows, columns, (gsize) (column - columns));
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
