#include "history/segment-set.h"

#include "history/compactor.h"
#include "support/pool.h"

/* Beside these, which do anything, some workers only index memtables, so that a long merge
 * cannot hold the stream up. */
#define N_GENERAL_WORKERS 3
#define THREADS_AN_INDEXER 8

struct OdmSegmentSet {
  const OdmHistoryOptions *options;
  OdmPolicy *policy;
  OdmPool *pool;
  OdmCancel *closing;
  guint n_indexers;

  /* The lock protects the rest, and each segment's is_busy. Take it before the policy's. */
  GMutex lock;
  GCond changed;
  OdmTaskGroup *workers; /* a fixed history has none until it wants the GPU */
  GPtrArray *segments;   /* never changed, only replaced, so that a search needs no lock */
  guint64 n_searches_begun, n_searches_ended;
  OdmHistoryMark mark;
  guint n_working;
  gboolean is_open, is_awaiting_search;
  GError *failure;
};

/* Unless said otherwise, a static function here is called with the lock. */

static OdmSegment *
at (const OdmSegmentSet *set, gsize place)
{
  return set->segments->pdata[place];
}

static void
add_segments (GPtrArray *to, const OdmSegmentSet *set, gsize begin, gsize end)
{
  for (gsize place = begin; place < end; place++)
    g_ptr_array_add (to, g_atomic_rc_box_acquire (at (set, place)));
}

/* Puts a segment, or none, in the place of others. Returns the array that was replaced. */
static GPtrArray *
replace (OdmSegmentSet *set, OdmRange places, OdmSegment *segment)
{
  GPtrArray *old = set->segments, *segments = odm_segments_new ();
  add_segments (segments, set, 0, places.begin);
  if (segment)
    g_ptr_array_add (segments, segment);
  add_segments (segments, set, places.end, old->len);
  set->segments = segments;
  g_cond_broadcast (&set->changed);
  return old;
}

static gboolean
check (const OdmSegmentSet *set, GError **error)
{
  if (set->failure)
    g_propagate_error (error, g_error_copy (set->failure));
  return !set->failure && odm_policy_check (set->policy, error);
}

/* ---- Background work. Each kind returns whether it found any. ---- */

/* Freeing an index takes a while, so a search must not be the last to hold one. */
static void
retire (OdmSegmentSet *set, GPtrArray *old)
{
  for (guint64 n_begun = set->n_searches_begun; set->n_searches_ended < n_begun;) {
    set->is_awaiting_search = TRUE;
    g_cond_wait (&set->changed, &set->lock);
  }
  g_mutex_unlock (&set->lock);
  g_ptr_array_unref (old);
  g_mutex_lock (&set->lock);
  odm_policy_note_room (set->policy);
}

static gboolean
may_drop_first (const OdmSegmentSet *set)
{
  return set->segments->len > 0 && !at (set, 0)->is_busy && at (set, 0)->end <= set->mark.oldest;
}

static gboolean
drop (OdmSegmentSet *set)
{
  if (!may_drop_first (set))
    return FALSE;
  retire (set, replace (set, (OdmRange){ 0, 1 }, NULL));
  return TRUE;
}

/* Without the lock. */
static void
prepare_for_cutoffs (const OdmSegmentSet *set, OdmSegment *segment)
{
  if (segment && segment->index && set->options->drops_trips)
    segment->bounds = odm_index_new_number_bounds (segment->index);
}

/* Without the lock. */
static OdmSegment *
build_merged (const OdmSegmentSet *set, const GPtrArray *parts, guint64 oldest, GError **error)
{
  const OdmSegment *first = parts->pdata[0], *last = parts->pdata[parts->len - 1];
  if (first->memtable)
    return odm_segment_index_memtable (first, set->options->build, set->closing, error);
  return odm_segment_merge (parts, CLAMP (oldest, first->first, last->end - 1), last->end,
                            set->options->build, set->closing, error);
}

static gboolean
merge (OdmSegmentSet *set, OdmRange places)
{
  if (odm_range_length (places) == 0)
    return FALSE;
  g_autoptr (GPtrArray) parts = odm_segments_new ();
  add_segments (parts, set, places.begin, places.end);
  for (gsize place = places.begin; place < places.end; place++)
    at (set, place)->is_busy = TRUE;
  guint64 oldest = set->mark.oldest;
  g_autoptr (GError) error = NULL;

  g_mutex_unlock (&set->lock);
  OdmSegment *merged = build_merged (set, parts, oldest, &error);
  prepare_for_cutoffs (set, merged);
  g_mutex_lock (&set->lock);

  guint begin = 0;
  g_ptr_array_find (set->segments, parts->pdata[0], &begin);
  if (merged) {
    g_ptr_array_unref (replace (set, (OdmRange){ begin, begin + parts->len }, merged));
    retire (set, g_steal_pointer (&parts));
  } else if (!set->failure) {
    set->failure = g_steal_pointer (&error);
  }
  return TRUE;
}

/* Without the lock. The CPU goes on answering meanwhile, and both give the same bytes. */
static void
copy_to_gpu (const OdmSegmentSet *set, OdmSegment *segment)
{
  OdmContext *context = odm_policy_get_gpu (set->policy, ODM_NO_DEADLINE);
  if (!context || odm_is_cancelled (set->closing))
    return;
  OdmGpuIndex *gpu = context->backend->new_index (context, &set->options->build);
  GError *cause = NULL;
  if (context->backend->upload (gpu, segment->index, &cause)) {
    segment->gpu = gpu;
    odm_policy_note_success (set->policy);
  } else {
    odm_gpu_index_free (gpu);
    odm_policy_note_failure (set->policy, cause);
  }
}

/* The GPU cannot leave out dropped trips, so it has no use for a segment with any. Under
 * device=cuda it gets the oldest however small, or a small history would never reach it. */
static OdmSegment *
find_segment_for_gpu (const OdmSegmentSet *set, guint64 smallest)
{
  gboolean wants_gpu = set->is_open && odm_policy_wants_gpu (set->policy);
  for (guint place = 0; wants_gpu && place < set->segments->len; place++) {
    OdmSegment *segment = at (set, place);
    gboolean is_worth_it = segment->end - segment->first >= smallest
                           || (place == 0 && odm_policy_needs_gpu (set->policy));
    if (is_worth_it && segment->index && !segment->gpu && !segment->is_busy
        && segment->first >= set->mark.oldest)
      return segment;
  }
  return NULL;
}

static gboolean
move_to_gpu (OdmSegmentSet *set, guint64 smallest)
{
  OdmSegment *segment = find_segment_for_gpu (set, smallest);
  if (!segment)
    return FALSE;
  segment->is_busy = TRUE;
  g_mutex_unlock (&set->lock);
  copy_to_gpu (set, segment);
  g_mutex_lock (&set->lock);
  segment->is_busy = FALSE;
  g_cond_broadcast (&set->changed);
  return TRUE;
}

static gboolean
has_work (const OdmSegmentSet *set)
{
  return may_drop_first (set) || odm_range_length (odm_plan_indexing (set->segments)) > 0
         || odm_range_length (odm_plan_merging (set->segments, set->options->full_size)) > 0
         || find_segment_for_gpu (set, set->options->smallest_on_gpu);
}

/* Without the lock. The first worker does anything, so one thread is enough. */
static gboolean
work (gsize worker, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmSegmentSet *set = data;
  ODM_LOCK (&set->lock);
  gboolean is_general = worker < N_GENERAL_WORKERS;
  while (!set->failure && !odm_is_cancelled (set->closing)) {
    set->n_working++;
    gboolean has_worked =
        drop (set) || merge (set, odm_plan_indexing (set->segments))
        || (is_general
            && (merge (set, odm_plan_merging (set->segments, set->options->full_size))
                || move_to_gpu (set, set->options->smallest_on_gpu)));
    set->n_working--;
    if (has_worked)
      g_cond_broadcast (&set->changed);
    else
      g_cond_wait (&set->changed, &set->lock);
  }
  return TRUE;
}

static gboolean
start_workers (OdmSegmentSet *set, guint n_workers, GError **error)
{
  return (set->workers = odm_pool_start (set->pool, n_workers, work, set, NULL, error)) != NULL;
}

/* ---- The interface ---- */

OdmSegmentSet *
odm_segment_set_new (const OdmHistoryOptions *options, OdmPolicy *policy, GError **error)
{
  guint n_indexers = 1 + options->build.threads / THREADS_AN_INDEXER;
  OdmSegmentSet *set = g_new (OdmSegmentSet, 1);
  *set = (OdmSegmentSet){ .options = options,
                          .policy = policy,
                          .pool = odm_pool_new ("odm-merge", N_GENERAL_WORKERS + n_indexers),
                          .closing = odm_cancel_new (),
                          .n_indexers = n_indexers,
                          .segments = odm_segments_new () };
  g_mutex_init (&set->lock);
  g_cond_init (&set->changed);
  if (!options->is_fixed && !start_workers (set, N_GENERAL_WORKERS + n_indexers, error))
    g_clear_pointer (&set, odm_segment_set_free);
  return set;
}

void
odm_segment_set_free (OdmSegmentSet *set)
{
  g_mutex_lock (&set->lock);
  odm_cancel_request (set->closing);
  g_cond_broadcast (&set->changed);
  g_mutex_unlock (&set->lock);
  odm_task_group_finish (set->workers, NULL);
  odm_pool_free (set->pool);
  g_ptr_array_unref (set->segments);
  odm_cancel_free (set->closing);
  g_clear_error (&set->failure);
  g_mutex_clear (&set->lock);
  g_cond_clear (&set->changed);
  g_free (set);
}

static gsize
count_memtables (const OdmSegmentSet *set)
{
  gsize n_memtables = 0;
  for (guint place = 0; place < set->segments->len; place++)
    n_memtables += at (set, place)->memtable ? 1 : 0;
  return n_memtables;
}

gboolean
odm_segment_set_append (OdmSegmentSet *set, OdmSegment *segment, GError **error)
{
  prepare_for_cutoffs (set, segment);
  ODM_LOCK (&set->lock);
  while (count_memtables (set) > set->n_indexers + 1 && !set->failure)
    g_cond_wait (&set->changed, &set->lock);
  guint n_segments = set->segments->len;
  if (n_segments > 0 && at (set, n_segments - 1)->memtable)
    at (set, n_segments - 1)->end = segment->first;
  g_ptr_array_unref (replace (set, (OdmRange){ n_segments, n_segments }, segment));
  return check (set, error);
}

gboolean
odm_segment_set_open (OdmSegmentSet *set, GError **error)
{
  odm_policy_get_gpu (set->policy, ODM_NO_DEADLINE);
  ODM_LOCK (&set->lock);
  set->is_open = TRUE;
  while (odm_policy_wants_gpu (set->policy) && !set->failure
         && (set->n_working > 0 || find_segment_for_gpu (set, 1)))
    if (!move_to_gpu (set, 1))
      g_cond_wait (&set->changed, &set->lock);
  if (!set->options->build.keeps_windows && set->segments->len > 0 && at (set, 0)->gpu) {
    g_clear_pointer (&at (set, 0)->tables, odm_pair_tables_free);
    g_clear_pointer (&at (set, 0)->index, odm_index_unref);
  }
  set->is_open = check (set, error);
  return set->is_open;
}

GPtrArray *
odm_segment_set_begin_search (OdmSegmentSet *set, GError **error)
{
  ODM_LOCK (&set->lock);
  if (!check (set, error))
    return NULL;
  set->n_searches_begun++;
  return g_ptr_array_ref (set->segments);
}

void
odm_segment_set_end_search (OdmSegmentSet *set, GPtrArray *segments, gint64 busy_microseconds)
{
  gboolean now_wants_gpu = odm_policy_note_load (set->policy, busy_microseconds);
  ODM_LOCK (&set->lock);
  g_ptr_array_unref (segments);
  set->n_searches_ended++;
  GError *cause = NULL;
  if (now_wants_gpu && !set->workers && !start_workers (set, 1, &cause))
    odm_policy_note_failure (set->policy, cause);
  if (now_wants_gpu || set->is_awaiting_search)
    g_cond_broadcast (&set->changed);
  set->is_awaiting_search = FALSE;
}

void
odm_segment_set_set_mark (OdmSegmentSet *set, OdmHistoryMark mark)
{
  ODM_LOCK (&set->lock);
  set->mark = mark;
  if (may_drop_first (set))
    g_cond_broadcast (&set->changed);
}

GPtrArray *
odm_segment_set_snapshot (OdmSegmentSet *set, OdmHistoryMark *mark)
{
  ODM_LOCK (&set->lock);
  *mark = set->mark;
  return g_ptr_array_ref (set->segments);
}

OdmPlacement
odm_segment_set_get_placement (OdmSegmentSet *set, OdmHistoryMark *mark)
{
  ODM_LOCK (&set->lock);
  *mark = set->mark;
  gsize n_bytes = mark->n_bytes + odm_budget_count_used (set->options->build.host_budget)
                  + odm_budget_count_used (set->options->build.gpu_budget);
  gboolean is_on_gpu = FALSE;
  for (guint place = 0; place < set->segments->len; place++) {
    n_bytes += odm_segment_count_bytes (at (set, place));
    is_on_gpu |= at (set, place)->gpu != NULL;
  }
  OdmPlacement placement =
      set->is_open ? odm_policy_describe (set->policy, is_on_gpu) : (OdmPlacement){ 0 };
  placement.bytes_held = n_bytes;
  return placement;
}

void
odm_segment_set_wait_until_idle (OdmSegmentSet *set)
{
  ODM_LOCK (&set->lock);
  while (!set->failure && (set->n_working > 0 || has_work (set)))
    g_cond_wait (&set->changed, &set->lock);
  for (guint place = 0; place < set->segments->len; place++)
    odm_pair_tables_wait (at (set, place)->tables);
}
