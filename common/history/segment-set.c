#include "history/segment-set.h"

#include "history/compactor.h"
#include "support/error.h"
#include "support/threads.h"

/* Beside these, which do anything, some workers only index memtables, so that a long merge
 * cannot hold the stream up. */
#define N_GENERAL_WORKERS 3
#define THREADS_AN_INDEXER 8

struct OdmSegmentSet {
  OdmSegmentSetOptions options;
  OdmEngineOptions engine_options;
  OdmDeviceChoice choice;
  OdmEngine *probe; /* under device=cuda, proves that the GPU works while it holds no segment */
  GPtrArray *workers;
  OdmCancel *closing;
  gsize most_memtables; /* that may be waiting for their index when another ends */

  /* The lock protects the rest, and each segment's is_busy. */
  GMutex lock;
  GCond changed;
  GPtrArray *segments; /* never changed, only replaced, so that a search needs no lock */
  GPtrArray *searched; /* the array that a search is using, or NULL */
  guint64 n_searches;  /* that have ended */
  OdmSegmentSetMark mark;
  guint n_started, n_working;
  gboolean is_awaiting_search, wants_gpu, has_given_up_gpu, gpu_was_full;
  OdmCpuLoad load;
  OdmPlacementStatus status;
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

static void
fail (OdmSegmentSet *set, GError *error)
{
  if (set->failure)
    g_error_free (error);
  else
    set->failure = error;
  g_cond_broadcast (&set->changed);
}

static gboolean
check (const OdmSegmentSet *set, GError **error)
{
  if (set->failure)
    g_propagate_error (error, g_error_copy (set->failure));
  return !set->failure;
}

static void
describe_device (const OdmSegmentSet *set, const OdmEngine *gpu, OdmPlacementStatus *status)
{
  guint threads = set->engine_options.threads;
  g_strlcpy (status->device, gpu ? gpu->device : "cpu", sizeof status->device);
  if (gpu)
    g_strlcpy (status->description, gpu->description, sizeof status->description);
  else
    g_snprintf (status->description, sizeof status->description, "%u thread%s", threads,
                threads == 1 ? "" : "s");
}

static void
set_status (OdmSegmentSet *set, const OdmEngine *gpu, const char *reason)
{
  describe_device (set, gpu, &set->status);
  g_strlcpy (set->status.reason, reason, sizeof set->status.reason);
}

/* ---- Background work. Each kind returns whether it found any. ---- */

/* Freeing an index takes a while, so the search must not be the last to hold one. */
static void
retire (OdmSegmentSet *set, GPtrArray *old)
{
  for (guint64 n_searches = set->n_searches; set->searched && set->n_searches == n_searches;) {
    set->is_awaiting_search = TRUE;
    g_cond_wait (&set->changed, &set->lock);
  }
  g_mutex_unlock (&set->lock);
  g_ptr_array_unref (old);
  g_mutex_lock (&set->lock);
  /* That may have made room. */
  set->has_given_up_gpu &= !set->gpu_was_full;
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
prepare_for_cuts (const OdmSegmentSet *set, OdmSegment *segment)
{
  if (segment && segment->index && set->options.drops_trips)
    segment->bounds = odm_index_new_number_bounds (segment->index);
}

/* Without the lock, and on half of the threads, so that searches find a free core. */
static OdmSegment *
build_merged (const OdmSegmentSet *set, const GPtrArray *parts, guint64 oldest, GError **error)
{
  const OdmSegment *first = parts->pdata[0], *last = parts->pdata[parts->len - 1];
  guint window = set->engine_options.window, threads = (set->engine_options.threads + 1) / 2;
  if (first->memtable)
    return odm_segment_index_memtable (first, window, threads, set->closing, error);
  return odm_segment_merge (parts, CLAMP (oldest, first->first, last->end - 1), last->end, window,
                            threads, set->closing, error);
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
  GError *error = NULL;

  g_mutex_unlock (&set->lock);
  OdmSegment *merged = build_merged (set, parts, oldest, &error);
  prepare_for_cuts (set, merged);
  g_mutex_lock (&set->lock);

  guint begin = 0;
  g_ptr_array_find (set->segments, parts->pdata[0], &begin);
  if (merged) {
    g_ptr_array_unref (replace (set, (OdmRange){ begin, begin + parts->len }, merged));
    retire (set, g_steal_pointer (&parts));
  } else {
    fail (set, error);
  }
  return TRUE;
}

/* Without the lock. */
static OdmEngine *
copy_to_gpu (const OdmSegmentSet *set, const OdmSegment *segment, GError **error)
{
  OdmEngine *gpu = set->choice.gpu->open (&set->engine_options, error);
  if (gpu && !gpu->backend->adopt (gpu, segment->index, error)) {
    gpu->backend->close (gpu);
    return NULL;
  }
  return gpu;
}

/* Under device=auto the CPU keeps what a failed GPU would have got. */
static void
handle_gpu_error (OdmSegmentSet *set, const GError *cause)
{
  GError *error = NULL;
  set->has_given_up_gpu = TRUE;
  set->gpu_was_full = g_error_matches (cause, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
  g_strlcpy (set->status.reason, cause->message, sizeof set->status.reason);
  if (set->choice.needs_gpu && !odm_device_fail (cause, &error))
    fail (set, error);
}

/* The GPU cannot leave out dropped trips, so it has no use for a segment with any. Under
 * device=cuda it gets the oldest however small, or a small history would never reach it. */
static OdmSegment *
find_segment_for_gpu (const OdmSegmentSet *set, guint64 smallest)
{
  for (guint place = 0; set->wants_gpu && !set->has_given_up_gpu && place < set->segments->len;
       place++) {
    OdmSegment *segment = at (set, place);
    gboolean is_worth_it =
        segment->end - segment->first >= smallest || (place == 0 && set->choice.needs_gpu);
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
  g_autoptr (GError) error = NULL;
  segment->is_busy = TRUE;
  g_mutex_unlock (&set->lock);
  OdmEngine *gpu = copy_to_gpu (set, segment, &error);
  segment->gpu = gpu;
  g_mutex_lock (&set->lock);
  segment->is_busy = FALSE;
  if (!gpu)
    handle_gpu_error (set, error);
  else if (!set->choice.needs_gpu && !set->has_given_up_gpu)
    set_status (set, gpu, ODM_REASON_BUSY);
  g_cond_broadcast (&set->changed);
  return TRUE;
}

static gboolean
has_work (const OdmSegmentSet *set)
{
  return may_drop_first (set) || odm_range_length (odm_plan_indexing (set->segments)) > 0
         || odm_range_length (odm_plan_merging (set->segments, set->options.full_size)) > 0
         || find_segment_for_gpu (set, set->options.smallest_on_gpu);
}

/* Without the lock. */
static gpointer
work (gpointer data)
{
  OdmSegmentSet *set = data;
  ODM_LOCK (&set->lock);
  gboolean is_general = set->n_started++ < N_GENERAL_WORKERS;
  while (!set->failure && !odm_is_cancelled (set->closing)) {
    set->n_working++;
    gboolean has_worked =
        drop (set) || merge (set, odm_plan_indexing (set->segments))
        || (is_general
            && (merge (set, odm_plan_merging (set->segments, set->options.full_size))
                || move_to_gpu (set, set->options.smallest_on_gpu)));
    set->n_working--;
    if (has_worked)
      g_cond_broadcast (&set->changed);
    else
      g_cond_wait (&set->changed, &set->lock);
  }
  return NULL;
}

/* ---- The interface ---- */

OdmSegmentSet *
odm_segment_set_new (const OdmSegmentSetOptions *options, GError **error)
{
  const OdmPlacementOptions *placing = &options->placing;
  OdmDeviceChoice choice;
  if (!odm_device_choose (&choice, placing->device, placing->gpu, error))
    return NULL;
  OdmSegmentSet *set = g_new0 (OdmSegmentSet, 1);
  set->options = *options;
  set->engine_options = (OdmEngineOptions){ .ordinal = choice.ordinal,
                                            .threads = placing->threads,
                                            .window = placing->window };
  set->choice = choice;
  set->closing = odm_cancel_new ();
  set->segments = odm_segments_new ();
  g_mutex_init (&set->lock);
  g_cond_init (&set->changed);

  guint n_indexers = 1 + placing->threads / THREADS_AN_INDEXER;
  set->most_memtables = n_indexers;
  set->workers = g_ptr_array_new ();
  for (guint i = 0; i < N_GENERAL_WORKERS + n_indexers; i++)
    g_ptr_array_add (set->workers, g_thread_new ("odm-merge", work, set));
  return set;
}

void
odm_segment_set_free (OdmSegmentSet *set)
{
  g_mutex_lock (&set->lock);
  odm_cancel_request (set->closing);
  g_cond_broadcast (&set->changed);
  g_mutex_unlock (&set->lock);
  for (guint i = 0; i < set->workers->len; i++)
    g_thread_join (set->workers->pdata[i]);
  g_ptr_array_unref (set->workers);
  g_ptr_array_unref (set->segments);
  if (set->probe)
    set->probe->backend->close (set->probe);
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
  prepare_for_cuts (set, segment);
  ODM_LOCK (&set->lock);
  while (count_memtables (set) > set->most_memtables + 1 && !set->failure)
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
  g_autoptr (GError) cause = NULL;
  if (set->choice.needs_gpu && !(set->probe = set->choice.gpu->open (&set->engine_options, &cause)))
    return odm_device_fail (cause, error);
  ODM_LOCK (&set->lock);
  set_status (set, set->probe, set->choice.reason);
  set->wants_gpu = set->choice.needs_gpu;
  while (set->wants_gpu && !set->failure && (set->n_working > 0 || find_segment_for_gpu (set, 1)))
    if (!move_to_gpu (set, 1))
      g_cond_wait (&set->changed, &set->lock);
  return check (set, error);
}

const GPtrArray *
odm_segment_set_begin_search (OdmSegmentSet *set, GError **error)
{
  ODM_LOCK (&set->lock);
  return check (set, error) ? set->searched = g_ptr_array_ref (set->segments) : NULL;
}

void
odm_segment_set_end_search (OdmSegmentSet *set, gint64 busy_microseconds)
{
  ODM_LOCK (&set->lock);
  g_clear_pointer (&set->searched, g_ptr_array_unref);
  set->n_searches++;
  gboolean now_wants_gpu =
      set->choice.gpu && !set->wants_gpu && odm_cpu_load_add (&set->load, busy_microseconds);
  if (now_wants_gpu || set->is_awaiting_search)
    g_cond_broadcast (&set->changed);
  set->wants_gpu |= now_wants_gpu;
  set->is_awaiting_search = FALSE;
}

void
odm_segment_set_set_mark (OdmSegmentSet *set, OdmSegmentSetMark mark)
{
  ODM_LOCK (&set->lock);
  set->mark = mark;
  if (may_drop_first (set))
    g_cond_broadcast (&set->changed);
}

GPtrArray *
odm_segment_set_snapshot (OdmSegmentSet *set, OdmSegmentSetMark *mark)
{
  ODM_LOCK (&set->lock);
  *mark = set->mark;
  return g_ptr_array_ref (set->segments);
}

OdmPlacementStatus
odm_segment_set_get_status (OdmSegmentSet *set)
{
  ODM_LOCK (&set->lock);
  OdmPlacementStatus status = set->status;
  gboolean uses_gpu = set->choice.needs_gpu;
  for (guint place = 0; place < set->segments->len; place++) {
    status.bytes_held += odm_segment_count_bytes (at (set, place));
    uses_gpu |= at (set, place)->gpu != NULL;
  }
  if (set->has_given_up_gpu && !uses_gpu)
    describe_device (set, NULL, &status);
  return status;
}

void
odm_segment_set_wait_until_idle (OdmSegmentSet *set)
{
  ODM_LOCK (&set->lock);
  while (!set->failure && (set->n_working > 0 || has_work (set)))
    g_cond_wait (&set->changed, &set->lock);
}
