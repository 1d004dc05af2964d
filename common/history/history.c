#include "history/history.h"

#include <stdatomic.h>

#include "history/admission.h"
#include "history/builder.h"
#include "history/load.h"
#include "history/segment-search.h"
#include "support/threads.h"
#include "trips/pick.h"
#include "trips/time-kinds.h"

#define SMALLEST_FULL_SIZE 4096
#define LARGEST_FULL_SIZE ((guint64) 1 << 30)

/* A segment is freed only when all of its trips are dropped, so max-trips is spread over several.
 */
#define FULL_SEGMENTS 4

/* A long batch lets go of the segments now and then, so that merged ones can be freed. */
#define MOST_ROWS_A_SEARCH 65536

/* Below this, the CPU is done before the GPU has the rows. It shrinks with memtable_trips. */
#define FEWEST_ROWS_ON_GPU 256

/* Misses of the TLB overlap only if they come close together. */
#define PREFETCH_ROWS 64

#define LOCK(history)                                                                              \
  G_GNUC_UNUSED g_autoptr (GRecMutexLocker) locker =                                               \
      g_rec_mutex_locker_new (&(history)->settle_lock)

typedef struct {
  GBytes *block;
  guint64 first_record;
} Lesson;

struct OdmHistory {
  OdmHistoryOptions options;
  GRecMutex settle_lock; /* protects what changes with the ends, against other threads */
  GArray *lessons;       /* the batches that were learnt, while the ends may change; else NULL */
  OdmBudget host_budget, gpu_budget;
  OdmPolicy *policy;
  OdmSegmentSet *segments;
  OdmPool *pool;

  /* For the thread that loads, adds and finishes. Searches that do not learn read the admission and
   * the builder as they start, and change neither's trips. */
  OdmAdmission admission;
  OdmSegment *open;   /* the memtable that learned trips go to, or NULL */
  OdmBuilder builder; /* with loaded or added trips that are in no segment yet */
  OdmBytes made_keys; /* of the rows that are being learned */
  OdmLoadCounts loaded;
  OdmCancel *cancel;         /* for loading */
  _Atomic guint64 n_records; /* others may read these three */
  _Atomic guint time_kinds, learnt;
  guint64 n_rows, n_bad_records;
  gboolean has_warned_of_eta, has_warned_of_tables;
  GError *failure; /* once trips are lost, no later answer would be right */
};

static OdmHistoryOptions
derive_options (const OdmSettings *settings, const OdmKeyRule *keys)
{
  guint window = odm_key_rule_count_keys (keys);
  guint64 max_trips = (guint64) settings->max_trips;
  gboolean is_fixed = !settings->learn && !settings->unique && !max_trips && !settings->takes_trips;
  OdmHistoryOptions options = {
    .needs = { window, settings->neighbours == ODM_NEIGHBOURS_PAST },
    .keys = *keys,
    .settings = settings,
    .strict = settings->strict,
    .is_unique = settings->unique,
    .drops_trips = max_trips > 0,
    .compares_times = odm_key_rule_compares_times (keys, settings->neighbours),
    .listener = settings->listener,
    .build = { odm_thread_count ((guint) settings->threads), window,
               !is_fixed || settings->list_matches > 0 || odm_is_set (settings->save_history),
               .order = odm_rule_get_order (&(OdmRule){ .neighbours = settings->neighbours }) },
    .is_fixed = is_fixed,
    .full_size = G_MAXUINT64,
  };
  if (is_fixed)
    return options;
  gsize most = settings->memtable_trips > 0 ? settings->memtable_trips : ODM_MOST_MEMTABLE_TRIPS;
  options.full_size = CLAMP (max_trips > 0 ? max_trips / FULL_SEGMENTS : G_MAXUINT64,
                             MIN (SMALLEST_FULL_SIZE, most), LARGEST_FULL_SIZE);
  options.memtable_trips = MIN (most, options.full_size);
  options.smallest_on_gpu = MIN (options.full_size, MAX (most / 4, 1));
  options.fewest_rows_on_gpu = FEWEST_ROWS_ON_GPU * most / ODM_MOST_MEMTABLE_TRIPS;
  return options;
}

static void
init_admission (OdmHistory *history)
{
  const OdmSettings *settings = history->options.settings;
  odm_admission_init (&history->admission, (guint64) settings->max_trips, settings->unique,
                      settings->max_age != -1 || settings->takes_trips, &settings->listener);
}

OdmHistory *
odm_history_new (const OdmSettings *settings, GError **error)
{
  OdmKeyRule keys;
  if (!odm_key_rule_init (&keys, settings, error))
    return NULL;
  OdmHistory *history = g_new0 (OdmHistory, 1);
  g_rec_mutex_init (&history->settle_lock);
  history->options = derive_options (settings, &keys);
  history->host_budget.mebibytes = history->gpu_budget.mebibytes = settings->table_memory;
  history->options.build.host_budget = &history->host_budget;
  history->options.build.gpu_budget = &history->gpu_budget;
  guint threads = history->options.build.threads;
  history->pool = odm_pool_new ("odm-search", threads);
  init_admission (history);
  history->policy = odm_policy_new_for (settings, threads, error);
  history->builder = (OdmBuilder){ .options = &history->options,
                                   .policy = history->policy,
                                   .expected_trips = &history->loaded.expected_trips };
  if (!history->policy
      || !(history->segments = odm_segment_set_new (&history->options, history->policy, error)))
    g_clear_pointer (&history, odm_history_free);
  return history;
}

void
odm_history_free (OdmHistory *history)
{
  g_clear_pointer (&history->open, odm_segment_unref);
  g_clear_pointer (&history->segments, odm_segment_set_free);
  odm_builder_clear (&history->builder);
  g_clear_pointer (&history->policy, odm_policy_free);
  odm_pool_free (history->pool);
  odm_admission_clear (&history->admission);
  odm_bytes_clear (&history->made_keys);
  g_clear_error (&history->failure);
  g_clear_pointer (&history->lessons, g_array_unref);
  g_rec_mutex_clear (&history->settle_lock);
  g_free (history);
}

const OdmHistoryNeeds *
odm_history_get_needs (const OdmHistory *history)
{
  return &history->options.needs;
}

const OdmKeyRule *
odm_history_get_key_rule (const OdmHistory *history)
{
  return &history->options.keys;
}

OdmEndsKind
odm_history_get_ends (OdmHistory *history, gboolean *is_settled)
{
  LOCK (history);
  *is_settled = history->options.keys.ends != ODM_ENDS_AUTO && !history->lessons;
  return history->options.keys.ends;
}

void
odm_history_settle (OdmHistory *history, OdmEndsKind ends)
{
  OdmHistoryOptions *options = &history->options;
  if (options->keys.ends != ODM_ENDS_AUTO || ends == ODM_ENDS_AUTO)
    return;
  LOCK (history);
  options->keys.ends = ends;
  options->needs.window = options->build.window = odm_key_rule_count_keys (&options->keys);
}

/* Tables are built on other threads, which must not call the listener. */
static void
warn_of_missing_tables (OdmHistory *history)
{
  const char *cause = odm_budget_get_failure (&history->gpu_budget);
  cause = cause ? cause : odm_budget_get_failure (&history->host_budget);
  if (!cause || history->has_warned_of_tables)
    return;
  history->has_warned_of_tables = TRUE;
  odm_warn (&history->options.listener,
            "not all pair tables could be built, since %s; popular places are answered more "
            "slowly, so free some memory, or lower %s",
            cause, ODM_NAME ("table-memory"));
}

/* Ends every change. */
static gboolean
publish (OdmHistory *history, GError **error)
{
  if (history->failure) {
    g_propagate_error (error, g_error_copy (history->failure));
    return FALSE;
  }
  warn_of_missing_tables (history);
  const OdmAdmission *admission = &history->admission;
  odm_segment_set_set_mark (
      history->segments,
      (OdmHistoryMark){ odm_admission_get_oldest (admission), admission->end, history->n_records,
                        history->n_rows, history->n_bad_records, admission->n_duplicates,
                        odm_admission_count_bytes (admission), admission->newest_finish });
  return TRUE;
}

/* Whether the row is a trip that the history can use. */
static inline gboolean
read_row (const OdmHistory *history, const OdmTripColumns *columns, gsize row, gint64 *room,
          OdmPastTrip *past)
{
  if (!odm_trip_columns_get (columns, row, room, past))
    return FALSE;
  if (!past->trip.has_id)
    past->label.id.key = (gint64) (history->n_records + row);
  return odm_trip_meets_needs (&past->trip, &history->options.needs);
}

/* ---- Trips that join without being answered, and go straight into an index ---- */

gboolean
odm_history_flush (OdmHistory *history, OdmCancel *cancel, GError **error)
{
  guint64 n_trips = history->builder.packer.n_trips;
  if (n_trips == 0 || history->failure)
    return publish (history, error);
  g_clear_pointer (&history->open, odm_segment_unref);
  GError *cause = NULL;
  OdmSegment *segment =
      odm_builder_finish (&history->builder, history->admission.end - n_trips, cancel, &cause);
  if (segment)
    return odm_segment_set_append (history->segments, segment, error) && publish (history, error);
  if (history->builder.gpu && error != &history->failure)
    history->failure = g_error_copy (cause);
  g_propagate_error (error, cause);
  return FALSE;
}

static gboolean
add_trip (OdmPastTrip *past, gpointer data, GError **error)
{
  OdmHistory *history = data;
  OdmBuilder *builder = &history->builder;
  if (!odm_admission_check_memory (&history->admission, error))
    return FALSE;
  return !odm_admission_admit (&history->admission, past)
         || (odm_builder_add (builder, past, error)
             && (builder->packer.n_trips < history->options.full_size
                 || odm_history_flush (history, history->cancel, error)));
}

static void
settle (OdmEndsKind ends, gpointer history)
{
  odm_history_settle (history, ends);
}

static gboolean
adopt_saved (OdmHistory *history, const OdmInput *input, GError **error)
{
  g_auto (OdmSaved) saved = { 0 };
  if (!odm_history_read_saved (&history->options, input, history->options.build.keeps_windows,
                               &saved, history->cancel, error))
    return FALSE;
  const OdmSavedFacts *facts = &saved.facts;
  history->loaded.provenance = facts->provenance;
  history->admission.end = facts->n_trips;
  history->admission.end_without_depart = facts->n_without_depart > 0 ? facts->n_trips : 0;
  for (gsize rank = 0; rank < facts->n_trips; rank++)
    history->admission.newest_finish =
        MAX (saved.index->trips[rank].finish, history->admission.newest_finish);
  if (facts->n_trips == 0)
    return TRUE;
  OdmSegment *segment =
      odm_segment_new (0, facts->n_trips, saved.index, saved.labels, &history->options.build);
  saved = (OdmSaved){ 0 };
  return odm_segment_set_append (history->segments, segment, error);
}

static gboolean
read_inputs (OdmHistory *history, const GPtrArray *inputs, GError **error)
{
  const OdmHistoryOptions *options = &history->options;
  gboolean is_index =
      !options->is_unique && !options->drops_trips && odm_history_is_index (inputs, options);
  if (is_index ? !adopt_saved (history, inputs->pdata[0], error)
               : !odm_history_read (&history->loaded, inputs, options, settle, add_trip, history,
                                    history->cancel, error))
    return FALSE;
  history->n_records = history->loaded.provenance.n_records;
  history->time_kinds |= history->loaded.provenance.time_kinds;
  history->learnt = history->loaded.provenance.learnt;
  history->n_bad_records = history->loaded.n_bad_records;
  return TRUE;
}

gboolean
odm_history_load (OdmHistory *history, const GPtrArray *inputs, OdmCancel *cancel, GError **error)
{
  history->cancel = cancel;
  gboolean is_loaded = read_inputs (history, inputs, error)
                       && odm_history_flush (history, cancel, error)
                       && odm_segment_set_open (history->segments, error);
  history->cancel = NULL; /* from now on a batch joins whole or not at all */
  history->loaded.expected_trips = 0;
  return is_loaded;
}

gboolean
odm_history_add (OdmHistory *history, const OdmBatch *batch, GError **error)
{
  g_auto (OdmTripColumns) columns;
  if (!odm_trip_columns_init (&columns, batch, &history->options.keys, error))
    return FALSE;
  history->time_kinds |= odm_batch_get_time_kinds (batch);
  gint64 room[2 * ODM_LARGEST_WINDOW];
  gsize n_rows = odm_batch_get_n_rows (batch);
  for (gsize row = 0; row < n_rows && !history->failure; row++) {
    OdmPastTrip past;
    if (read_row (history, &columns, row, room, &past))
      add_trip (&past, history, &history->failure);
    else
      history->n_bad_records++;
  }
  history->n_records += n_rows;
  return publish (history, error);
}

/* ---- Changing the kind of ends ---- */

static gboolean
forget_trips (OdmHistory *history, GError **error)
{
  OdmSegmentSet *empty = odm_segment_set_new (&history->options, history->policy, error);
  if (!empty)
    return FALSE;
  g_clear_pointer (&history->open, odm_segment_unref);
  odm_segment_set_free (history->segments);
  history->segments = empty;
  odm_admission_clear (&history->admission);
  init_admission (history);
  history->options.keys.ends = ODM_ENDS_AUTO;
  return odm_segment_set_open (empty, error);
}

static gboolean
learn_anew (OdmHistory *history, OdmEndsKind ends, GError **error)
{
  const OdmAdmission *admission = &history->admission;
  guint64 n_records = history->n_records,
          n_finished = history->n_bad_records + admission->end + admission->n_duplicates;
  if (!forget_trips (history, error))
    return FALSE;
  odm_history_settle (history, ends);
  for (guint i = 0; i < history->lessons->len; i++) {
    const Lesson *lesson = &g_array_index (history->lessons, Lesson, i);
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (lesson->block, error);
    history->n_records = lesson->first_record;
    if (!batch || !odm_history_add (history, batch, error))
      return FALSE;
  }
  history->n_records = n_records;
  history->n_bad_records = n_finished - admission->end - admission->n_duplicates;
  return odm_history_flush (history, NULL, error);
}

static void
clear_lesson (gpointer lesson)
{
  g_bytes_unref (((Lesson *) lesson)->block);
}

gboolean
odm_history_reconsider (OdmHistory *history, OdmEndsKind ends, const OdmBatch *next, GError **error)
{
  LOCK (history);
  if (!history->lessons) {
    history->lessons = g_array_new (FALSE, FALSE, sizeof (Lesson));
    g_array_set_clear_func (history->lessons, clear_lesson);
  }
  odm_history_settle (history, ends);
  if (history->options.keys.ends != ends && !learn_anew (history, ends, error))
    return FALSE;
  if (next)
    g_array_append_vals (history->lessons,
                         &(Lesson){ odm_pick_rows (next, NULL), history->n_records }, 1);
  else
    g_clear_pointer (&history->lessons, g_array_unref);
  return TRUE;
}

/* ---- Answering and learning ---- */

gboolean
odm_history_check_rule (const OdmHistory *history, const OdmRule *rule, GError **error)
{
  return odm_admission_check_rule (&history->admission, rule, error);
}

static gboolean
open_segment (OdmHistory *history, guint64 first, GError **error)
{
  g_clear_pointer (&history->open, odm_segment_unref);
  history->open = odm_segment_new_memtable (first, history->options.needs.window,
                                            history->options.memtable_trips, error);
  return history->open
         && odm_segment_set_append (history->segments, g_atomic_rc_box_acquire (history->open),
                                    error);
}

static gboolean
report_bad_eta (OdmHistory *history, gsize row, GError **error)
{
  guint64 query = history->n_rows + row;
  if (history->options.strict)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                     "query %s has an eta that is not a number of seconds above 0; leave it out of "
                     "trips that have not finished, or set %s",
                     ODM_COUNT (query), ODM_ASSIGN ("strict", "false"));
  if (!history->has_warned_of_eta)
    odm_warn (&history->options.listener,
              "query %s has an eta that is not a number of seconds above 0; such trips are "
              "answered, but not learned",
              ODM_COUNT (query));
  history->has_warned_of_eta = TRUE;
  return TRUE;
}

static gboolean
learn_row (OdmHistory *history, const OdmTripColumns *columns, const OdmQueries *queries, gsize row,
           gint64 *room, GError **error)
{
  OdmPastTrip past;
  if (!odm_trip_columns_has_eta (columns, row))
    return TRUE;
  if (!odm_bit_or_true (queries->is_asked, row) || !read_row (history, columns, row, room, &past)) {
    double eta = odm_column_get_number (columns->etas, row);
    history->n_bad_records++;
    return odm_eta_is_usable (eta) || report_bad_eta (history, row, error);
  }
  guint64 number = history->admission.end;
  if (!odm_admission_check_memory (&history->admission, error))
    return FALSE;
  if (!odm_admission_admit (&history->admission, &past))
    return TRUE;
  if (!history->open && !open_segment (history, number, error))
    return FALSE;
  odm_memtable_add (history->open->memtable, &past, history->pool);
  return TRUE;
}

static void
prefetch_dedup_set (const OdmHistory *history, const OdmTripColumns *columns, OdmRange rows)
{
  if (!history->admission.dedup_set || !columns->ids || !columns->departs)
    return;
  const gint64 *ids = columns->ids->values;
  const double *departs = columns->departs->values;
  for (gsize row = rows.begin; row < rows.end; row++)
    if (odm_has_value (columns->etas, row))
      odm_dedup_set_prefetch (history->admission.dedup_set, ids[row], departs[row]);
}

static gboolean
is_open_segment_full (const OdmHistory *history)
{
  return history->open && odm_memtable_is_full (history->open->memtable);
}

static void
watch_age (OdmHistory *history, const OdmQueries *queries, gsize row)
{
  if (queries->departs && odm_bit_or_true (queries->is_asked, row))
    odm_admission_watch_age (&history->admission, queries->departs[row], queries->rule.max_age);
}

/* Learns rows from rows->begin on, and notes what each may see. It stops when the open segment is
 * full, since that may be indexed once there is another, and an index cannot hide new trips. */
static gboolean
learn_rows (OdmHistory *history, const OdmTripColumns *columns, const OdmQueries *queries,
            OdmRange *rows, guint64 *ends, GError **error)
{
  gsize row = rows->begin, end = MIN (queries->n_queries, row + MOST_ROWS_A_SEARCH);
  /* The memtable borrows keys until the search has committed it. */
  gsize row_room = odm_key_columns_need_room (&columns->keys) ? 2 * columns->keys.n_keys : 0;
  gint64 *room = odm_bytes_reserve (&history->made_keys, (end - row) * row_room * sizeof *room);
  if (is_open_segment_full (history))
    g_clear_pointer (&history->open, odm_segment_unref);
  for (; row < end && !is_open_segment_full (history); row++) {
    ends[row] = history->admission.end;
    if ((row - rows->begin) % PREFETCH_ROWS == 0)
      prefetch_dedup_set (history, columns, (OdmRange){ row, MIN (row + PREFETCH_ROWS, end) });
    if (!learn_row (history, columns, queries, row, room + (row - rows->begin) * row_room, error))
      return FALSE; /* which is final, so the waiting trips are never looked at */
    watch_age (history, queries, row);
  }
  rows->end = row;
  return TRUE;
}

/* `ends` is NULL unless the rows learn. */
static gboolean
start_rows (OdmHistory *history, OdmSearch *search, OdmRange rows, const guint64 *ends,
            GError **error)
{
  OdmSnapshot snapshot = { .segments = odm_segment_set_begin_search (history->segments, error),
                           .rows = rows,
                           .end = history->admission.end,
                           .ends = ends,
                           .most_trips = history->admission.most_trips,
                           .fewest_rows_on_gpu = history->options.fewest_rows_on_gpu,
                           .uncommitted = ends ? history->open : NULL };
  if (snapshot.segments)
    search->work = odm_segment_search_start (&snapshot, history->pool, search);
  return snapshot.segments != NULL;
}

static gboolean
finish_rows (OdmHistory *history, OdmSearch *search, OdmListing *listing, GError **error)
{
  GPtrArray *segments;
  gint64 busy_microseconds;
  gboolean is_answered = odm_segment_search_finish (g_steal_pointer (&search->work), listing,
                                                    &segments, &busy_microseconds, error);
  odm_segment_set_end_search (history->segments, segments, busy_microseconds);
  return is_answered;
}

static gboolean
prepare_to_answer (OdmHistory *history, const OdmQueries *queries, GError **error)
{
  return (history->builder.packer.n_trips == 0 || odm_history_flush (history, NULL, error))
         && odm_history_check_rule (history, &queries->rule, error);
}

/* Only a fixed history's GPU writes straight into the totals. */
OdmLender
odm_history_get_lender (OdmHistory *history)
{
  OdmContext *gpu = history->options.is_fixed ? odm_policy_get_gpu (history->policy, 0) : NULL;
  return (OdmLender){ gpu ? gpu->backend->lend : NULL, gpu };
}

gboolean
odm_history_start (OdmHistory *history, OdmSearch *search, GError **error)
{
  return prepare_to_answer (history, &search->queries, error)
         && start_rows (history, search, (OdmRange){ 0, search->queries.n_queries }, NULL, error);
}

gboolean
odm_history_finish (OdmHistory *history, OdmSearch *search, OdmListing *listing, GError **error)
{
  if (!finish_rows (history, search, listing, error))
    return FALSE;
  for (gsize row = 0; row < search->queries.n_queries && history->admission.finishes; row++)
    watch_age (history, &search->queries, row);
  history->n_rows += search->queries.n_queries;
  return publish (history, error);
}

void
odm_history_discard (OdmHistory *history, OdmSearch *search)
{
  /* If the device has failed, the next search will say so. */
  if (search->work)
    finish_rows (history, search, NULL, NULL);
}

gboolean
odm_history_answer_resident (OdmHistory *history, OdmResidentPairs *pairs, GError **error)
{
  if (history->open || odm_admission_get_oldest (&history->admission) > 0
      || !odm_policy_note_resident_queries (history->policy, pairs->ordinal))
    return TRUE;
  GPtrArray *segments = NULL;
  if (!prepare_to_answer (history, &pairs->queries, error)
      || !odm_segment_set_open (history->segments, error)
      || !(segments = odm_segment_set_begin_search (history->segments, error)))
    return FALSE;
  g_autofree OdmGpuIndex **indexes = g_new (OdmGpuIndex *, segments->len + 1);
  gsize n_indexes = 0;
  while (n_indexes < segments->len
         && (indexes[n_indexes] = ((OdmSegment *) segments->pdata[n_indexes])->gpu))
    n_indexes++;
  const OdmBackend *backend =
      n_indexes > 0 && n_indexes == segments->len ? indexes[0]->context->backend : NULL;
  gboolean is_well = !backend || !backend->answer_resident
                     || backend->answer_resident (indexes, n_indexes, pairs, error);
  odm_segment_set_end_search (history->segments, segments, 0);
  history->n_rows += pairs->is_answered ? pairs->queries.n_queries : 0;
  return is_well && publish (history, error);
}

gboolean
odm_history_learn (OdmHistory *history, OdmSearch *search, const OdmBatch *batch,
                   OdmListing *listing, GError **error)
{
  g_auto (OdmTripColumns) columns;
  if (!odm_trip_columns_init (&columns, batch, &history->options.keys, error)
      || !prepare_to_answer (history, &search->queries, error))
    return FALSE;
  gsize n_rows = search->queries.n_queries;
  guint64 end_before = history->admission.end;
  g_autofree guint64 *ends = g_new (guint64, n_rows);
  for (OdmRange rows = { 0, 0 }; rows.begin < n_rows && !history->failure; rows.begin = rows.end)
    if (learn_rows (history, &columns, &search->queries, &rows, ends, &history->failure)
        && start_rows (history, search, rows, ends, &history->failure))
      finish_rows (history, search, listing, &history->failure);
  history->learnt |= history->admission.end > end_before ? ODM_HAS_LEARNT : 0;
  history->n_rows += n_rows;
  history->n_records += n_rows;
  return publish (history, error);
}

/* ---- For any thread ---- */

guint64
odm_history_count_records (const OdmHistory *history)
{
  return history->n_records;
}

guint
odm_history_note_time_kinds (OdmHistory *history, guint kinds)
{
  return atomic_fetch_or (&history->time_kinds, kinds) | kinds;
}

gint64
odm_history_save (OdmHistory *history, OdmOutput *output, OdmCancel *cancel, GError **error)
{
  OdmHistoryMark mark;
  g_rec_mutex_lock (&history->settle_lock);
  GPtrArray *segments = odm_segment_set_snapshot (history->segments, &mark);
  OdmHistoryOptions options = history->options;
  g_rec_mutex_unlock (&history->settle_lock);
  OdmSegment *first = segments->len > 0 ? segments->pdata[0] : NULL;
  g_autoptr (OdmSegment) whole =
      first && first->index && first->first == mark.oldest && first->end == mark.end
          ? g_atomic_rc_box_acquire (first)
          : odm_segment_merge (segments, mark.oldest, mark.end, options.build, cancel, error);
  g_ptr_array_unref (segments);
  OdmProvenance provenance = { mark.n_records, history->time_kinds, history->learnt };
  return whole && odm_time_kinds_check ("the history", provenance.time_kinds, error)
                 && odm_saved_write (output, whole->index, &whole->labels, &options.keys,
                                     provenance, cancel, error)
             ? (gint64) mark.n_rows
             : -1;
}

OdmPlacement
odm_history_get_status (OdmHistory *history, OdmHistoryMark *mark)
{
  LOCK (history);
  return odm_segment_set_get_placement (history->segments, mark);
}

void
odm_history_wait_until_idle (OdmHistory *history)
{
  LOCK (history);
  odm_segment_set_wait_until_idle (history->segments);
}
