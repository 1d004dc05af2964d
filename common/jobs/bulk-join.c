#include "jobs/bulk-join.h"

#include "index/join/packer.h"
#include "index/join/sweep.h"
#include "support/memory.h"

/* A part has so many queries at least. It grows until it has few enough past trips for each of
 * them, since the others are gone through twice. More are allowed on a GPU, where that costs less
 * than a late first answer, and in a part whose memory would be much of the job's. */
#define FEWEST_PART_ROWS ((gsize) 1 << 21)
#define FEW_TRIPS_A_QUERY 1.25
#define MOST_TRIPS_A_QUERY 2.5
#define LARGE_SHARE 3

/* After the first, a GPU's parts grow with the job up to this many times the smallest. */
#define LARGEST_GPU_PART 3
#define FEWEST_GPU_PARTS 12

/* Less of the input says too little about its size. */
#define TELLING_SHARE 0.05

/* More than one, to catch up with those that were packed while the GPU started. */
#define UPLOADS_A_BATCH 4

struct OdmJoinBatch {
  OdmJoinChunk chunk;
  GBytes *memory;
  const OdmJoinRow *on_gpu; /* or NULL */
};

typedef struct {
  OdmJoinBatch **each;
  gsize count;
} Batches;

struct OdmBulkJoin {
  OdmJoinPass pass; /* without rows */
  OdmCancel *stop;
  OdmPool *pool, *part_pool;
  OdmJoinPacker packer;
  GPtrArray *batches;
  gsize n_rows, fewest_part_rows;

  /* The lock protects these until the join starts. They are the parts' from then on. */
  GMutex lock;
  OdmPolicy *policy;
  OdmGpuJoin *gpu;
  GQueue to_upload;
  gboolean is_gpu_full;
  gsize too_many_rows; /* for the GPU, in one pass */

  /* The part that is being answered, and the one that is being taken. */
  OdmTaskGroup *task;
  OdmRange answering;
  GBytes *next_answers, *answers;
  GAsyncQueue *spare; /* the room of earlier parts' answers, since new pages are slow */
  gsize n_taken, size_taken;
};

static void
batch_free (gpointer data)
{
  g_autofree OdmJoinBatch *batch = data;
  g_clear_pointer (&batch->memory, g_bytes_unref);
}

OdmBulkJoin *
odm_bulk_join_new (const OdmSettings *settings, const OdmRule *rules, gsize n_rules,
                   OdmCancel *stop, GError **error)
{
  guint threads = odm_thread_count ((guint) settings->threads);
  OdmPolicy *policy = odm_policy_new_for (settings, threads, error);
  if (!policy)
    return NULL;
  OdmBulkJoin *join = g_new (OdmBulkJoin, 1);
  *join = (OdmBulkJoin){ .pass = { .rules = rules, .n_rules = n_rules },
                         .stop = stop,
                         .pool = odm_pool_new ("odm-join", threads),
                         .part_pool = odm_pool_new ("odm-join-part", 1),
                         .batches = g_ptr_array_new_with_free_func (batch_free),
                         .fewest_part_rows =
                             settings->part_rows > 0 ? settings->part_rows : FEWEST_PART_ROWS,
                         .policy = policy,
                         .spare = g_async_queue_new_full (odm_free),
                         .too_many_rows = G_MAXSIZE };
  odm_join_packer_init (&join->packer);
  return join;
}

static void
empty_gpu (OdmBulkJoin *join)
{
  if (join->gpu)
    join->gpu->context->backend->free_join (g_steal_pointer (&join->gpu));
  for (guint i = 0; i < join->batches->len; i++)
    ((OdmJoinBatch *) join->batches->pdata[i])->on_gpu = NULL;
}

void
odm_bulk_join_free (OdmBulkJoin *join)
{
  odm_task_group_finish (join->task, NULL);
  odm_pool_free (join->part_pool);
  odm_pool_free (join->pool);
  empty_gpu (join);
  odm_policy_free (join->policy);
  g_queue_clear (&join->to_upload);
  g_ptr_array_unref (join->batches);
  odm_join_packer_clear (&join->packer);
  g_clear_pointer (&join->next_answers, g_bytes_unref);
  g_clear_pointer (&join->answers, g_bytes_unref);
  g_async_queue_unref (join->spare);
  g_mutex_clear (&join->lock);
  g_free (join);
}

OdmPlacement
odm_bulk_join_get_placement (OdmBulkJoin *join)
{
  return odm_policy_describe (join->policy, FALSE);
}

/* ---- The input ---- */

static guint64
count_keys (const OdmBulkJoin *join, gsize n_rows)
{
  return n_rows * (join->pass.shape.n_asked + join->pass.shape.n_listed);
}

void
odm_bulk_join_note_progress (OdmBulkJoin *join, double share)
{
  if (share >= TELLING_SHARE)
    odm_policy_note_size (join->policy, count_keys (join, (gsize) ((double) join->n_rows / share)),
                          "the input is large");
}

OdmJoinBatch *
odm_bulk_join_add (OdmBulkJoin *join, gsize n_rows, const OdmKeyRule *keys, GError **error)
{
  join->pass.shape = odm_join_get_shape (keys->ends, odm_key_rule_count_keys (keys));
  join->n_rows += n_rows;
  odm_bulk_join_note_progress (join, 1);
  if (!odm_policy_check (join->policy, error))
    return NULL;
  g_ptr_array_add (join->batches, g_new0 (OdmJoinBatch, 1));
  return join->batches->pdata[join->batches->len - 1];
}

static gboolean
open_gpu (OdmBulkJoin *join, gint64 deadline)
{
  OdmContext *context = odm_policy_get_gpu (join->policy, deadline);
  if (context && !join->gpu)
    join->gpu = context->backend->new_join (context);
  return context != NULL;
}

static gboolean
upload (const OdmBulkJoin *join, OdmJoinBatch *batch, GError **error)
{
  return batch->on_gpu
         || (batch->on_gpu =
                 join->gpu->context->backend->upload_rows (join->gpu, &batch->chunk, error));
}

gboolean
odm_bulk_join_pack (OdmBulkJoin *join, OdmJoinBatch *batch, const OdmTripColumns *columns,
                    const guint8 *is_asked, GError **error)
{
  if (!(batch->memory =
            odm_join_packer_pack (&join->packer, columns, is_asked, &batch->chunk, error)))
    return FALSE;
  ODM_LOCK (&join->lock);
  g_queue_push_tail (&join->to_upload, batch);
  for (int i = 0; i < UPLOADS_A_BATCH && join->to_upload.length > 0 && !join->is_gpu_full
                  && open_gpu (join, 0);
       i++) {
    batch = g_queue_pop_head (&join->to_upload);
    g_mutex_unlock (&join->lock);
    /* A part that needs the batch tries again. */
    gboolean is_uploaded = upload (join, batch, NULL);
    g_mutex_lock (&join->lock);
    join->is_gpu_full |= !is_uploaded;
  }
  return TRUE;
}

/* ---- Passes ---- */

static gsize
count_rows (Batches batches)
{
  gsize n_rows = 0;
  for (gsize i = 0; i < batches.count; i++)
    n_rows += batches.each[i]->chunk.n_rows;
  return n_rows;
}

static Batches
get_batches (const OdmBulkJoin *join, OdmRange numbers)
{
  gsize count = odm_range_length (numbers);
  return (Batches){ count > 0 ? (OdmJoinBatch **) join->batches->pdata + numbers.begin : NULL,
                    count };
}

static gsize
measure_answers (const OdmBulkJoin *join, Batches queries)
{
  return count_rows (queries) * join->pass.n_rules * join->pass.n_lanes * sizeof (guint64);
}

/* Those of the batches whose trips may count for the queries. Free `each`. */
static Batches
find_trips (const OdmBulkJoin *join, Batches queries, Batches among)
{
  OdmFilter first = { odm_join_pass_find_longest_rule (&join->pass), .depart = INFINITY },
            last = { first.rule, .depart = -INFINITY };
  for (gsize i = 0; i < queries.count; i++) {
    first.depart = MIN (first.depart, queries.each[i]->chunk.departs.first);
    last.depart = MAX (last.depart, queries.each[i]->chunk.departs.last);
  }
  Batches trips = { g_new (OdmJoinBatch *, among.count + 1), 0 };
  for (gsize i = 0; i < among.count; i++)
    if (odm_filter_is_old_enough (&last, among.each[i]->chunk.finishes.first)
        && !odm_filter_is_too_old (&first, among.each[i]->chunk.finishes.last))
      trips.each[trips.count++] = among.each[i];
  return trips;
}

static OdmJoinRows
list_chunks (Batches batches, gboolean are_on_gpu)
{
  OdmJoinRows rows = { g_new (OdmJoinChunk, batches.count), .n_chunks = batches.count };
  for (gsize i = 0; i < batches.count; i++) {
    rows.chunks[i] = batches.each[i]->chunk;
    rows.chunks[i].first = rows.n_rows;
    if (are_on_gpu)
      rows.chunks[i].rows = batches.each[i]->on_gpu;
    rows.n_rows += rows.chunks[i].n_rows;
  }
  return rows;
}

typedef struct {
  OdmBulkJoin *join;
  Batches queries, trips;
  guint64 *answers;
} Pass;

static gboolean
run_pass (const Pass *work, OdmGpuJoin *gpu, GError **error)
{
  const OdmBulkJoin *join = work->join;
  OdmJoinPass pass = join->pass;
  pass.queries = list_chunks (work->queries, gpu != NULL);
  pass.trips = list_chunks (work->trips, gpu != NULL);
  pass.answers = work->answers;
  g_debug ("joining %s queries with %s trips on the %s", ODM_COUNT (pass.queries.n_rows),
           ODM_COUNT (pass.trips.n_rows), gpu ? "GPU" : "CPU");
  gboolean is_done =
      gpu ? gpu->context->backend->run_join (gpu, &pass, join->pool, join->stop, error)
          : odm_join_sweep (&pass, join->pool, join->stop, error);
  g_debug ("the pass has ended");
  g_free (pass.queries.chunks);
  g_free (pass.trips.chunks);
  return is_done;
}

static gboolean
upload_queries (gsize number, gpointer pass, GError **error)
{
  return upload (((Pass *) pass)->join, ((Pass *) pass)->queries.each[number], error);
}

static gboolean
upload_trips (gsize number, gpointer pass, GError **error)
{
  return upload (((Pass *) pass)->join, ((Pass *) pass)->trips.each[number], error);
}

static gboolean
try_gpu (Pass *pass, GError **error)
{
  OdmBulkJoin *join = pass->join;
  if (odm_pool_run (join->pool, pass->queries.count, upload_queries, pass, join->stop, error)
      && odm_pool_run (join->pool, pass->trips.count, upload_trips, pass, join->stop, error)
      && run_pass (pass, join->gpu, error)) {
    odm_policy_note_success (join->policy);
    return TRUE;
  }
  empty_gpu (join);
  return FALSE;
}

static gboolean answer (OdmBulkJoin *join, Batches queries, Batches among, guint64 *answers,
                        GError **error);

/* Cuts the side that has more batches. The sums over two halves of the trips add up. */
static gboolean
answer_in_halves (const Pass *pass, GError **error)
{
  OdmBulkJoin *join = pass->join;
  Batches queries = pass->queries, trips = pass->trips;
  Batches whole = trips.count > 2 * queries.count - 1 ? trips : queries;
  Batches one = { whole.each, whole.count / 2 },
          other = { whole.each + one.count, whole.count - one.count };
  if (whole.each == queries.each)
    return answer (join, one, trips, pass->answers, error)
           && answer (join, other, trips,
                      pass->answers + measure_answers (join, one) / sizeof (guint64), error);
  gsize size = measure_answers (join, queries);
  guint64 *more = NULL;
  gboolean is_done = answer (join, queries, one, pass->answers, error)
                     && (more = odm_try_alloc (size, error))
                     && answer (join, queries, other, more, error);
  for (gsize i = 0; is_done && i < size / sizeof *more; i++)
    pass->answers[i] += more[i];
  odm_free (more);
  return is_done;
}

static gboolean
answer (OdmBulkJoin *join, Batches queries, Batches among, guint64 *answers, GError **error)
{
  Pass pass = { join, queries, find_trips (join, queries, among), answers };
  G_GNUC_UNUSED g_autofree OdmJoinBatch **found = pass.trips.each;
  gsize n_queries = count_rows (queries), n_rows = n_queries + count_rows (pass.trips);
  gboolean needs_gpu = odm_policy_needs_gpu (join->policy);
  gboolean may_cut = queries.count + MAX (pass.trips.count, 1) > 2
                     && (needs_gpu || n_rows > join->fewest_part_rows);
  gboolean waits =
      needs_gpu || odm_policy_is_worth_gpu (join->policy, count_keys (join, n_queries));
  /* After a failure the GPU is empty, so the second try has all the room that there is. */
  for (gboolean was_empty = !join->gpu; open_gpu (join, waits ? ODM_NO_DEADLINE : 0);
       was_empty = TRUE) {
    if (n_rows >= join->too_many_rows && may_cut)
      return answer_in_halves (&pass, error);
    g_autoptr (GError) cause = NULL;
    if (try_gpu (&pass, &cause))
      return TRUE;
    if (!odm_cancel_check (join->stop, error))
      return FALSE;
    if (cause->code != ODM_JOB_ERROR_NO_MEMORY || (was_empty && !may_cut))
      odm_policy_note_failure (join->policy, g_steal_pointer (&cause));
    else if (was_empty)
      join->too_many_rows = n_rows;
  }
  return odm_policy_check (join->policy, error) && run_pass (&pass, NULL, error);
}

/* ---- Parts ---- */

static gsize
find_part_end (const OdmBulkJoin *join, gsize begin)
{
  Batches all = get_batches (join, (OdmRange){ 0, join->batches->len });
  gsize end = begin, n_rows = 0;
  /* Routes take far more memory than any part. */
  gboolean has_long_places = join->pass.shape.n_listed > ODM_MOST_ASKED_KEYS;
  gsize wanted = join->fewest_part_rows;
  if (join->gpu && begin > 0)
    wanted = CLAMP (join->n_rows / FEWEST_GPU_PARTS, wanted, LARGEST_GPU_PART * wanted);
  while (n_rows < wanted && end < all.count) {
    while (n_rows < wanted && end < all.count)
      n_rows += all.each[end++]->chunk.n_rows;
    Batches trips = find_trips (join, get_batches (join, (OdmRange){ begin, end }), all);
    gboolean is_large =
        n_rows > join->n_rows / LARGE_SHARE && !has_long_places && trips.count < all.count;
    double most = join->gpu || is_large ? MOST_TRIPS_A_QUERY : FEW_TRIPS_A_QUERY;
    if ((double) count_rows (trips) > most * (double) n_rows)
      wanted = n_rows + n_rows / 4 + 1;
    g_free (trips.each);
  }
  /* A small rest would go through many trips again for little. */
  return count_rows (get_batches (join, (OdmRange){ end, all.count })) < n_rows / 4 ? all.count
                                                                                    : end;
}

/* Frees the batches that no later part needs, while others' rows are being written. */
static void
free_used (OdmBulkJoin *join)
{
  Batches done = get_batches (join, (OdmRange){ 0, join->answering.end });
  Batches needed =
      find_trips (join, get_batches (join, (OdmRange){ done.count, join->batches->len }), done);
  for (gsize i = 0, next = 0; i < done.count; i++) {
    if (next < needed.count && needed.each[next] == done.each[i])
      next++;
    else
      g_clear_pointer (&done.each[i]->memory, g_bytes_unref);
  }
  g_free (needed.each);
}

typedef struct {
  guint64 *answers;
  GAsyncQueue *spare;
} Room;

static void
give_back (gpointer data)
{
  g_autofree Room *room = data;
  if (g_async_queue_length (room->spare) == 0)
    g_async_queue_push (room->spare, room->answers);
  else
    odm_free (room->answers);
  g_async_queue_unref (room->spare);
}

static gboolean
answer_part (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  OdmBulkJoin *join = data;
  Batches queries = get_batches (join, join->answering);
  gsize size = measure_answers (join, queries);
  guint64 *answers = odm_try_recycle (g_async_queue_try_pop (join->spare), size, error);
  if (!answers)
    return FALSE;
  Room room = { answers, g_async_queue_ref (join->spare) };
  join->next_answers =
      g_bytes_new_with_free_func (answers, size, give_back, g_memdup2 (&room, sizeof room));
  if (!answer (join, queries, get_batches (join, (OdmRange){ 0, join->batches->len }), answers,
               error))
    return FALSE;
  free_used (join);
  return TRUE;
}

static gboolean
start_part (OdmBulkJoin *join, GError **error)
{
  join->answering = (OdmRange){ join->answering.end, find_part_end (join, join->answering.end) };
  return odm_range_length (join->answering) == 0
         || (join->task =
                 odm_pool_start (join->part_pool, 1, answer_part, join, join->stop, error));
}

gboolean
odm_bulk_join_start (OdmBulkJoin *join, gsize n_lanes, GError **error)
{
  join->pass.n_lanes = n_lanes;
  for (OdmJoinEnd end = 0; end < ODM_JOIN_N_ENDS; end++)
    join->pass.n_keys[end] = (gsize) join->packer.numbers[end].n_keys + 1;
  return start_part (join, error);
}

gboolean
odm_bulk_join_has_answers (OdmBulkJoin *join)
{
  return join->n_taken < join->answering.begin || odm_task_group_wait (join->task, 0);
}

GBytes *
odm_bulk_join_take_answers (OdmBulkJoin *join, GError **error)
{
  if (join->n_taken == join->answering.begin) {
    g_clear_pointer (&join->answers, g_bytes_unref);
    if (!odm_task_group_finish (g_steal_pointer (&join->task), error))
      return NULL;
    join->answers = g_steal_pointer (&join->next_answers);
    join->size_taken = 0;
    if (!start_part (join, error))
      return NULL;
  }
  gsize size =
      measure_answers (join, get_batches (join, (OdmRange){ join->n_taken, join->n_taken + 1 }));
  join->n_taken++;
  join->size_taken += size;
  return g_bytes_new_from_bytes (join->answers, join->size_taken - size, size);
}
