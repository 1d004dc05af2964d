#include "match/live/shelf.h"

#include "match/live/plan.h"
#include "support/error.h"
#include "support/threads.h"

/* Beside these, which do anything, some workers only index recent segments, so that a long merge
 * cannot hold the stream up. */
#define N_GENERAL_WORKERS 3
#define THREADS_AN_INDEXER 8

struct OdmShelf {
  OdmShelfOptions options;
  OdmEngineOptions engine_options;
  OdmDeviceChoice choice;
  OdmEngine *witness; /* under device=cuda, proves that the GPU works while it holds no segment */
  GPtrArray *workers;
  OdmCancel *closing;
  gsize most_recents; /* that may be waiting for their index when another ends */

  /* The lock protects the rest, and each segment's is_busy. */
  GMutex lock;
  GCond changed;
  GPtrArray *segments; /* never changed, only replaced, so that a search needs no lock */
  GPtrArray *searched; /* the array that a search is using, or NULL */
  guint64 n_searches;  /* that have ended */
  OdmShelfMark mark;
  guint n_started, n_working;
  gboolean is_awaiting_search, wants_gpu, has_given_up_gpu, gpu_was_full;
  OdmCpuLoad load;
  OdmPlacementStatus status;
  GError *failure;
};

/* Unless said otherwise, a static function here is called with the lock. */

static OdmSegment *
at (const OdmShelf *shelf, gsize place)
{
  return shelf->segments->pdata[place];
}

static void
add_segments (GPtrArray *to, const OdmShelf *shelf, gsize begin, gsize end)
{
  for (gsize place = begin; place < end; place++)
    g_ptr_array_add (to, g_atomic_rc_box_acquire (at (shelf, place)));
}

/* Puts a segment, or none, in the place of others. Returns the array that was replaced. */
static GPtrArray *
replace (OdmShelf *shelf, OdmRange places, OdmSegment *segment)
{
  GPtrArray *old = shelf->segments, *segments = odm_segments_new ();
  add_segments (segments, shelf, 0, places.begin);
  if (segment)
    g_ptr_array_add (segments, segment);
  add_segments (segments, shelf, places.end, old->len);
  shelf->segments = segments;
  g_cond_broadcast (&shelf->changed);
  return old;
}

static void
fail (OdmShelf *shelf, GError *error)
{
  if (shelf->failure)
    g_error_free (error);
  else
    shelf->failure = error;
  g_cond_broadcast (&shelf->changed);
}

static gboolean
check (const OdmShelf *shelf, GError **error)
{
  if (shelf->failure)
    g_propagate_error (error, g_error_copy (shelf->failure));
  return !shelf->failure;
}

static void
describe_device (const OdmShelf *shelf, const OdmEngine *gpu, OdmPlacementStatus *status)
{
  guint threads = shelf->engine_options.threads;
  g_strlcpy (status->device, gpu ? gpu->device : "cpu", sizeof status->device);
  if (gpu)
    g_strlcpy (status->description, gpu->description, sizeof status->description);
  else
    g_snprintf (status->description, sizeof status->description, "%u thread%s", threads,
                threads == 1 ? "" : "s");
}

static void
set_status (OdmShelf *shelf, const OdmEngine *gpu, const char *reason)
{
  describe_device (shelf, gpu, &shelf->status);
  g_strlcpy (shelf->status.reason, reason, sizeof shelf->status.reason);
}

/* ---- Background work. Each kind returns whether it found any. ---- */

/* Freeing an index takes a while, so the search must not be the last to hold one. */
static void
retire (OdmShelf *shelf, GPtrArray *old)
{
  for (guint64 n_searches = shelf->n_searches;
       shelf->searched && shelf->n_searches == n_searches;) {
    shelf->is_awaiting_search = TRUE;
    g_cond_wait (&shelf->changed, &shelf->lock);
  }
  g_mutex_unlock (&shelf->lock);
  g_ptr_array_unref (old);
  g_mutex_lock (&shelf->lock);
  /* That may have made room. */
  shelf->has_given_up_gpu &= !shelf->gpu_was_full;
}

static gboolean
may_drop_first (const OdmShelf *shelf)
{
  return shelf->segments->len > 0 && !at (shelf, 0)->is_busy
         && at (shelf, 0)->end <= shelf->mark.oldest;
}

static gboolean
drop (OdmShelf *shelf)
{
  if (!may_drop_first (shelf))
    return FALSE;
  retire (shelf, replace (shelf, (OdmRange){ 0, 1 }, NULL));
  return TRUE;
}

/* Without the lock. */
static void
prepare_for_cuts (const OdmShelf *shelf, OdmSegment *segment)
{
  if (segment && segment->index && shelf->options.drops_trips)
    segment->bounds = odm_index_new_number_bounds (segment->index);
}

/* Without the lock, and on half of the threads, so that searches find a free core. */
static OdmSegment *
build_merged (const OdmShelf *shelf, const GPtrArray *parts, guint64 oldest, GError **error)
{
  const OdmSegment *first = parts->pdata[0], *last = parts->pdata[parts->len - 1];
  guint window = shelf->engine_options.window, threads = (shelf->engine_options.threads + 1) / 2;
  if (first->recent)
    return odm_segment_index_recent (first, window, threads, shelf->closing, error);
  return odm_segment_merge (parts, CLAMP (oldest, first->first, last->end - 1), last->end, window,
                            threads, shelf->closing, error);
}

static gboolean
merge (OdmShelf *shelf, OdmRange places)
{
  if (odm_range_length (places) == 0)
    return FALSE;
  g_autoptr (GPtrArray) parts = odm_segments_new ();
  add_segments (parts, shelf, places.begin, places.end);
  for (gsize place = places.begin; place < places.end; place++)
    at (shelf, place)->is_busy = TRUE;
  guint64 oldest = shelf->mark.oldest;
  GError *error = NULL;

  g_mutex_unlock (&shelf->lock);
  OdmSegment *merged = build_merged (shelf, parts, oldest, &error);
  prepare_for_cuts (shelf, merged);
  g_mutex_lock (&shelf->lock);

  guint begin = 0;
  g_ptr_array_find (shelf->segments, parts->pdata[0], &begin);
  if (merged) {
    g_ptr_array_unref (replace (shelf, (OdmRange){ begin, begin + parts->len }, merged));
    retire (shelf, g_steal_pointer (&parts));
  } else {
    fail (shelf, error);
  }
  return TRUE;
}

/* Without the lock. */
static OdmEngine *
copy_to_gpu (const OdmShelf *shelf, const OdmSegment *segment, GError **error)
{
  OdmEngine *gpu = shelf->choice.gpu->open (&shelf->engine_options, error);
  if (gpu && !gpu->backend->adopt (gpu, segment->index, error)) {
    gpu->backend->close (gpu);
    return NULL;
  }
  return gpu;
}

/* Under device=auto the CPU keeps what a failed GPU would have got. */
static void
deal_with_gpu_error (OdmShelf *shelf, const GError *cause)
{
  GError *error = NULL;
  shelf->has_given_up_gpu = TRUE;
  shelf->gpu_was_full = g_error_matches (cause, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
  g_strlcpy (shelf->status.reason, cause->message, sizeof shelf->status.reason);
  if (shelf->choice.needs_gpu && !odm_device_fail (cause, &error))
    fail (shelf, error);
}

/* The GPU cannot leave out dropped trips, so it has no use for a segment with any. Under
 * device=cuda it gets the oldest however small, or a small history would never reach it. */
static OdmSegment *
find_segment_for_gpu (const OdmShelf *shelf, guint64 smallest)
{
  for (guint place = 0;
       shelf->wants_gpu && !shelf->has_given_up_gpu && place < shelf->segments->len; place++) {
    OdmSegment *segment = at (shelf, place);
    gboolean is_worth_it =
        segment->end - segment->first >= smallest || (place == 0 && shelf->choice.needs_gpu);
    if (is_worth_it && segment->index && !segment->gpu && !segment->is_busy
        && segment->first >= shelf->mark.oldest)
      return segment;
  }
  return NULL;
}

static gboolean
move_to_gpu (OdmShelf *shelf, guint64 smallest)
{
  OdmSegment *segment = find_segment_for_gpu (shelf, smallest);
  if (!segment)
    return FALSE;
  g_autoptr (GError) error = NULL;
  segment->is_busy = TRUE;
  g_mutex_unlock (&shelf->lock);
  OdmEngine *gpu = copy_to_gpu (shelf, segment, &error);
  segment->gpu = gpu;
  g_mutex_lock (&shelf->lock);
  segment->is_busy = FALSE;
  if (!gpu)
    deal_with_gpu_error (shelf, error);
  else if (!shelf->choice.needs_gpu && !shelf->has_given_up_gpu)
    set_status (shelf, gpu, ODM_REASON_BUSY);
  g_cond_broadcast (&shelf->changed);
  return TRUE;
}

static gboolean
has_work (const OdmShelf *shelf)
{
  return may_drop_first (shelf) || odm_range_length (odm_plan_indexing (shelf->segments)) > 0
         || odm_range_length (odm_plan_merging (shelf->segments, shelf->options.full_size)) > 0
         || find_segment_for_gpu (shelf, shelf->options.smallest_on_gpu);
}

/* Without the lock. */
static gpointer
work (gpointer data)
{
  OdmShelf *shelf = data;
  ODM_LOCK (&shelf->lock);
  gboolean is_general = shelf->n_started++ < N_GENERAL_WORKERS;
  while (!shelf->failure && !odm_is_cancelled (shelf->closing)) {
    shelf->n_working++;
    gboolean has_worked =
        drop (shelf) || merge (shelf, odm_plan_indexing (shelf->segments))
        || (is_general
            && (merge (shelf, odm_plan_merging (shelf->segments, shelf->options.full_size))
                || move_to_gpu (shelf, shelf->options.smallest_on_gpu)));
    shelf->n_working--;
    if (has_worked)
      g_cond_broadcast (&shelf->changed);
    else
      g_cond_wait (&shelf->changed, &shelf->lock);
  }
  return NULL;
}

/* ---- The interface ---- */

OdmShelf *
odm_shelf_new (const OdmShelfOptions *options, GError **error)
{
  const OdmPlacementOptions *placing = &options->placing;
  OdmDeviceChoice choice;
  if (!odm_device_choose (&choice, placing->device, placing->gpu, error))
    return NULL;
  OdmShelf *shelf = g_new0 (OdmShelf, 1);
  shelf->options = *options;
  shelf->engine_options = (OdmEngineOptions){ .ordinal = choice.ordinal,
                                              .threads = placing->threads,
                                              .window = placing->window };
  shelf->choice = choice;
  shelf->closing = odm_cancel_new ();
  shelf->segments = odm_segments_new ();
  g_mutex_init (&shelf->lock);
  g_cond_init (&shelf->changed);

  guint n_indexers = 1 + placing->threads / THREADS_AN_INDEXER;
  shelf->most_recents = n_indexers;
  shelf->workers = g_ptr_array_new ();
  for (guint i = 0; i < N_GENERAL_WORKERS + n_indexers; i++)
    g_ptr_array_add (shelf->workers, g_thread_new ("odm-merge", work, shelf));
  return shelf;
}

void
odm_shelf_free (OdmShelf *shelf)
{
  g_mutex_lock (&shelf->lock);
  odm_cancel_request (shelf->closing);
  g_cond_broadcast (&shelf->changed);
  g_mutex_unlock (&shelf->lock);
  for (guint i = 0; i < shelf->workers->len; i++)
    g_thread_join (shelf->workers->pdata[i]);
  g_ptr_array_unref (shelf->workers);
  g_ptr_array_unref (shelf->segments);
  if (shelf->witness)
    shelf->witness->backend->close (shelf->witness);
  odm_cancel_free (shelf->closing);
  g_clear_error (&shelf->failure);
  g_mutex_clear (&shelf->lock);
  g_cond_clear (&shelf->changed);
  g_free (shelf);
}

static gsize
count_recents (const OdmShelf *shelf)
{
  gsize n_recents = 0;
  for (guint place = 0; place < shelf->segments->len; place++)
    n_recents += at (shelf, place)->recent ? 1 : 0;
  return n_recents;
}

gboolean
odm_shelf_append (OdmShelf *shelf, OdmSegment *segment, GError **error)
{
  prepare_for_cuts (shelf, segment);
  ODM_LOCK (&shelf->lock);
  while (count_recents (shelf) > shelf->most_recents + 1 && !shelf->failure)
    g_cond_wait (&shelf->changed, &shelf->lock);
  guint n_segments = shelf->segments->len;
  if (n_segments > 0 && at (shelf, n_segments - 1)->recent)
    at (shelf, n_segments - 1)->end = segment->first;
  g_ptr_array_unref (replace (shelf, (OdmRange){ n_segments, n_segments }, segment));
  return check (shelf, error);
}

gboolean
odm_shelf_open (OdmShelf *shelf, GError **error)
{
  g_autoptr (GError) cause = NULL;
  if (shelf->choice.needs_gpu
      && !(shelf->witness = shelf->choice.gpu->open (&shelf->engine_options, &cause)))
    return odm_device_fail (cause, error);
  ODM_LOCK (&shelf->lock);
  set_status (shelf, shelf->witness, shelf->choice.reason);
  shelf->wants_gpu = shelf->choice.needs_gpu;
  while (shelf->wants_gpu && !shelf->failure
         && (shelf->n_working > 0 || find_segment_for_gpu (shelf, 1)))
    if (!move_to_gpu (shelf, 1))
      g_cond_wait (&shelf->changed, &shelf->lock);
  return check (shelf, error);
}

const GPtrArray *
odm_shelf_begin_search (OdmShelf *shelf, GError **error)
{
  ODM_LOCK (&shelf->lock);
  return check (shelf, error) ? shelf->searched = g_ptr_array_ref (shelf->segments) : NULL;
}

void
odm_shelf_end_search (OdmShelf *shelf, gint64 busy_microseconds)
{
  ODM_LOCK (&shelf->lock);
  g_clear_pointer (&shelf->searched, g_ptr_array_unref);
  shelf->n_searches++;
  gboolean now_wants_gpu =
      shelf->choice.gpu && !shelf->wants_gpu && odm_cpu_load_add (&shelf->load, busy_microseconds);
  if (now_wants_gpu || shelf->is_awaiting_search)
    g_cond_broadcast (&shelf->changed);
  shelf->wants_gpu |= now_wants_gpu;
  shelf->is_awaiting_search = FALSE;
}

void
odm_shelf_set_mark (OdmShelf *shelf, OdmShelfMark mark)
{
  ODM_LOCK (&shelf->lock);
  shelf->mark = mark;
  if (may_drop_first (shelf))
    g_cond_broadcast (&shelf->changed);
}

GPtrArray *
odm_shelf_take_stock (OdmShelf *shelf, OdmShelfMark *mark)
{
  ODM_LOCK (&shelf->lock);
  *mark = shelf->mark;
  return g_ptr_array_ref (shelf->segments);
}

OdmPlacementStatus
odm_shelf_get_status (OdmShelf *shelf)
{
  ODM_LOCK (&shelf->lock);
  OdmPlacementStatus status = shelf->status;
  gboolean uses_gpu = shelf->choice.needs_gpu;
  for (guint place = 0; place < shelf->segments->len; place++) {
    status.bytes_held += odm_segment_count_bytes (at (shelf, place));
    uses_gpu |= at (shelf, place)->gpu != NULL;
  }
  if (shelf->has_given_up_gpu && !uses_gpu)
    describe_device (shelf, NULL, &status);
  return status;
}

void
odm_shelf_wait_until_idle (OdmShelf *shelf)
{
  ODM_LOCK (&shelf->lock);
  while (!shelf->failure && (shelf->n_working > 0 || has_work (shelf)))
    g_cond_wait (&shelf->changed, &shelf->lock);
}
