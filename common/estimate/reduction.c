/* One batch through a reducer: its slices on any threads, and then what needs the rows in order. */
#include "batch/batch.h"
#include "estimate/answer-block.h"
#include "estimate/classic.h"
#include "estimate/reducer-parts.h"
#include "index/totals.h"
#include "support/memory.h"

/* The rows that are worth waking a thread for, where no model's work is among them. */
#define LIGHT_SLICE 2048

/* A runner would leave much smaller ones to the CPU. */
#define LEAST_GPU_SLICE 2560

/* Up to so many rows take less time than handing them from thread to thread would save. */
#define FEW_ROWS 1024

struct OdmReduction {
  OdmReducer *reducer;
  const OdmBatch *batch;
  gsize n_rows, slice_rows;
  gboolean has_totals; /* so the classic rule answers */
  OdmTotals totals;
  const guint8 *is_asked;
  const OdmColumn *guesses, *etas, *order_ids; /* may be NULL */
  OdmDepartures departures;
  OdmTaskGroup *slices; /* NULL unless they run in the background */
  GError *error;

  OdmAnswerBlock answers;
  OdmBytes *room;

  /* Under adapt: the model's own answers, and the rows as the adapter sees them. */
  OdmLogTimes *times;
  OdmAdaptedTrip *trips;
  guint64 *categories;

  GMutex lock; /* protects `fit` */
  OdmModelFit fit;
};

static OdmBytes *
take_room (GAsyncQueue *rooms, gsize size)
{
  OdmBytes *room = g_async_queue_try_pop (rooms);
  room = room ? room : g_new0 (OdmBytes, 1);
  odm_bytes_reserve (room, size);
  return room;
}

/* Even an empty batch has one, and so shows that a GPU which is needed is missing. */
static gsize
count_slices (gsize n_rows, gsize slice_rows)
{
  return MAX ((n_rows + slice_rows - 1) / slice_rows, 1);
}

/* ---- In any order ---- */

/* Totals without squares give no spread. */
static void
apply_classic_rule (const OdmReduction *job, gsize first, gsize end)
{
  const OdmClassicRule rule = job->reducer->rule;
  const OdmTotals totals = job->totals;
  const OdmAnswerBlock answers = job->answers;
  gint64 *trajlens = answers.columns[ODM_ANSWER_TRAJLEN].values;
  for (gsize row = first; row < end; row++) {
    /* A bad record gets no answer, not even the planner's. */
    double simple_eta = job->guesses && odm_bit_or_true (job->is_asked, row)
                            ? odm_column_get_number (job->guesses, row)
                            : NAN;
    OdmSums sums = { totals.counts[row], totals.log_sums[row], 0, 0 };
    OdmClassicStep step = odm_classic_begin (&rule, sums, simple_eta);
    OdmEstimate estimate = odm_classic_finish (&rule, sums, step, odm_classic_evaluate (step));
    odm_answer_block_set (&answers, ODM_ANSWER_ETA_Z, row, estimate.eta_z);
    if (trajlens)
      trajlens[row] = estimate.trajlen;
    if (answers.columns[ODM_ANSWER_SPREAD].values)
      odm_answer_block_set (&answers, ODM_ANSWER_SPREAD, row,
                            odm_sums_get_spread (odm_totals_get (&totals, row)));
    if (!job->reducer->model) {
      odm_answer_block_set (&answers, ODM_ANSWER_ESTIMATE, row, estimate.seconds);
      answers.bases[row] = (guint8) estimate.basis;
    }
  }
}

static void
set_distrusted (const OdmReduction *job, gsize first, gsize count, const OdmLogTimes *times)
{
  gint64 *flags = job->answers.columns[ODM_ANSWER_DISTRUSTED].values;
  for (gsize i = 0; flags && i < count; i++) {
    double eta = odm_positive_at (job->etas, first + i);
    flags[first + i] = !isnan (eta) && odm_model_distrusts (job->reducer->model, &times[i], eta);
  }
}

static void
show_to_adapter (const OdmReduction *job, gsize row, const OdmDeparture *departure)
{
  OdmId id = { .form = ODM_ID_ROW_NUMBER };
  if (job->order_ids && odm_has_value (job->order_ids, row))
    id = odm_get_id (job->order_ids, row);
  job->trips[row] = odm_adapted_trip_of (job->reducer->model, departure,
                                         id.form == ODM_ID_ROW_NUMBER ? NULL : &id,
                                         odm_positive_at (job->etas, row), &job->times[row],
                                         job->categories + row * job->departures.n_inputs);
}

static gboolean
ask_model (OdmReduction *job, gsize first, gsize count, OdmDeparture *departures,
           OdmLogTimes *times, GError **error)
{
  OdmEndsKind ends = odm_model_get_facts (job->reducer->model)->ends;
  OdmModelFit fit = { 0 };
  g_auto (OdmSlabs) slabs = { 0 };
  odm_departures_read (&job->departures, first, count, ends, &slabs, departures);
  odm_model_put_in_zones (job->reducer->model, departures, count);
  if (!odm_runner_estimate (job->reducer->runner, departures, count, times, &fit, error))
    return FALSE;
  set_distrusted (job, first, count, times);
  if (job->trips)
    for (gsize i = 0; i < count; i++)
      show_to_adapter (job, first + i, &departures[i]);
  else
    odm_answer_block_set_times (&job->answers, first, count, times);
  ODM_LOCK (&job->lock);
  odm_model_fit_add (&job->fit, &fit);
  return TRUE;
}

static gboolean
estimate_slice (gsize slice, gpointer data, GError **error)
{
  OdmReduction *job = data;
  gsize first = slice * job->slice_rows, count = MIN (job->n_rows - first, job->slice_rows);
  if (job->has_totals)
    apply_classic_rule (job, first, first + count);
  if (!job->reducer->model)
    return TRUE;
  OdmBytes *room =
      take_room (job->reducer->slice_rooms, count * (sizeof (OdmDeparture) + sizeof (OdmLogTimes)));
  OdmDeparture *departures = (OdmDeparture *) room->data;
  gboolean went_well =
      ask_model (job, first, count, departures,
                 job->times ? job->times + first : (OdmLogTimes *) (departures + count), error);
  g_async_queue_push_front (job->reducer->slice_rooms, room);
  return went_well;
}

static gboolean
correct_slice (gsize slice, gpointer data, G_GNUC_UNUSED GError **error)
{
  const OdmReduction *job = data;
  gsize first = slice * LIGHT_SLICE, count = MIN (job->n_rows - first, LIGHT_SLICE);
  for (gsize row = first; row < first + count; row++)
    odm_correction_apply (job->trips[row].correction, &job->times[row]);
  odm_answer_block_set_times (&job->answers, first, count, job->times + first);
  return TRUE;
}

/* ---- Starting ---- */

static gboolean
find_columns (OdmReduction *job, GError **error)
{
  const OdmReducer *reducer = job->reducer;
  const OdmBatch *batch = job->batch;
  job->etas = odm_batch_find_of_type (batch, "eta", ODM_TYPE_FLOAT64);
  job->order_ids = odm_batch_find_of_type (batch, "order_id", ODM_TYPE_ID);
  return (!job->has_totals
          || odm_batch_find_optional (batch, "simple_eta", ODM_TYPE_FLOAT64, &job->guesses, error))
         && (!reducer->adapter
             || odm_batch_find_optional (batch, "eta", ODM_TYPE_FLOAT64, &job->etas, error))
         && (!reducer->model
             || odm_departures_init (&job->departures, batch,
                                     odm_model_get_facts (reducer->model)->columns, error));
}

static guint
choose_columns (const OdmReduction *job)
{
  const OdmReducer *reducer = job->reducer;
  guint first = reducer->model ? ODM_ANSWER_DISTRUSTED : ODM_ANSWER_ESTIMATE,
        end = !job->has_totals          ? ODM_ANSWER_ETA_Z
              : job->totals.squares_low ? ODM_N_ANSWERS
                                        : ODM_ANSWER_SPREAD;
  const OdmColumn *own =
      reducer->spares_metres ? odm_batch_find_column (job->batch, "metres") : NULL;
  guint spared = own && own->flags & ODM_COLUMN_KEPT ? 1U << ODM_ANSWER_METRES : 0;
  return ((1U << end) - (1U << first)) & ~(reducer->left_out | spared);
}

static void
make_room (OdmReduction *job)
{
  const OdmReducer *reducer = job->reducer;
  gsize n_rows = job->n_rows, n_categories = n_rows * job->departures.n_inputs,
        adapting = reducer->adapter ? n_rows * (sizeof *job->trips + sizeof *job->times)
                                          + n_categories * sizeof *job->categories
                                    : 0;
  job->room = take_room (reducer->batch_rooms, adapting + n_rows);
  if (reducer->adapter) {
    job->trips = (OdmAdaptedTrip *) job->room->data;
    job->categories = (guint64 *) (job->trips + n_rows);
    job->times = (OdmLogTimes *) (job->categories + n_categories);
  }
  odm_answer_block_init (&job->answers, reducer->lender, reducer->settings.prefix, n_rows,
                         choose_columns (job), job->room->data + adapting);
}

static OdmReduction *
reduction_new (OdmReducer *reducer, const OdmBatch *batch)
{
  OdmReduction *job = g_new (OdmReduction, 1);
  *job = (OdmReduction){ g_atomic_rc_box_acquire (reducer), batch,
                         .n_rows = odm_batch_get_n_rows (batch) };
  g_mutex_init (&job->lock);
  return job;
}

static void
prepare (OdmReduction *job)
{
  if (job->error || !find_columns (job, &job->error))
    return;
  OdmRunner *runner = job->reducer->runner;
  job->slice_rows = runner ? odm_runner_expect (runner, job->n_rows) : LIGHT_SLICE;
  make_room (job);
}

OdmReduction *
odm_reduction_new (OdmReducer *reducer, const OdmBatch *batch)
{
  OdmReduction *job = reduction_new (reducer, batch);
  if (!reducer->model || odm_batch_get_open_rule (batch))
    job->has_totals = odm_totals_find (batch, &job->totals, &job->is_asked, &job->error);
  prepare (job);
  return job;
}

/* If no thread can start, the one that finishes does the work. */
gboolean
odm_reduction_start (OdmReduction *job)
{
  if (!job->error && job->reducer->model && job->n_rows > FEW_ROWS)
    job->slices = odm_pool_start (job->reducer->pool, count_slices (job->n_rows, job->slice_rows),
                                  estimate_slice, job, NULL, NULL);
  return job->slices != NULL;
}

/* ---- Finishing ---- */

void
odm_reduction_free (OdmReduction *job)
{
  odm_task_group_finish (job->slices, NULL);
  g_clear_pointer (&job->answers.block, g_bytes_unref);
  if (job->room)
    g_async_queue_push_front (job->reducer->batch_rooms, job->room);
  g_clear_error (&job->error);
  g_mutex_clear (&job->lock);
  odm_reducer_free (job->reducer);
  g_free (job);
}

/* No other batch keeps the threads busy then, so a GPU's large slices are cut to give each one. */
static gboolean
estimate_now (OdmReduction *job, GError **error)
{
  OdmPool *pool = job->reducer->pool;
  gsize most_slices = job->n_rows / LEAST_GPU_SLICE;
  if (job->slice_rows > LEAST_GPU_SLICE && most_slices > 1) {
    gsize share = count_slices (job->n_rows, MIN (most_slices, odm_pool_get_threads (pool)));
    job->slice_rows = MIN (job->slice_rows, odm_round_up (share, 8));
  }
  return odm_pool_run (pool, count_slices (job->n_rows, job->slice_rows), estimate_slice, job, NULL,
                       error);
}

static void
adapt (OdmReduction *job)
{
  OdmReducer *reducer = job->reducer;
  odm_suitability_note_order (&reducer->suitability, job->departures.departs);
  odm_adapter_pass (reducer->adapter, job->trips, job->n_rows, job->departures.n_inputs);
  odm_pool_run (reducer->finishing_pool, count_slices (job->n_rows, LIGHT_SLICE), correct_slice,
                job, NULL, NULL);
}

GBytes *
odm_reduction_finish (OdmReduction *job, GError **error)
{
  OdmReducer *reducer = job->reducer;
  if (reducer->model
      && !odm_suitability_check (&reducer->suitability, reducer->model, job->batch, error))
    return NULL;
  if (job->error) {
    g_propagate_error (error, g_steal_pointer (&job->error));
    return NULL;
  }
  if (!(job->slices ? odm_task_group_finish (g_steal_pointer (&job->slices), error)
                    : estimate_now (job, error)))
    return NULL;
  if (reducer->adapter)
    adapt (job);
  if (reducer->model) {
    odm_model_fit_add (&reducer->suitability.fit, &job->fit);
    odm_suitability_warn (&reducer->suitability, reducer->model, &reducer->settings.listener);
  }
  return odm_answer_block_finish (&job->answers);
}

/* ---- Both at once ---- */

GBytes *
odm_reducer_run (OdmReducer *reducer, const OdmBatch *batch, GError **error)
{
  g_autoptr (OdmReduction) job = odm_reduction_new (reducer, batch);
  return odm_reduction_finish (job, error);
}

GBytes *
odm_reducer_run_on_totals (OdmReducer *reducer, const OdmBatch *batch, const OdmTotals *totals,
                           const guint8 *is_asked, GError **error)
{
  g_autoptr (OdmReduction) job = reduction_new (reducer, batch);
  job->has_totals = TRUE;
  job->totals = *totals;
  job->is_asked = is_asked;
  prepare (job);
  return odm_reduction_finish (job, error);
}
