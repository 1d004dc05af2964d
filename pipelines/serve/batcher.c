#include "batcher.h"

#include "batch/batch.h"
#include "batch/column-builder.h"
#include "batch/text.h"
#include "engine.h"
#include "metrics.h"
#include "read/rows.h"
#include "support/channel.h"
#include "write/encoder.h"
#include "write/selection.h"

/* More than there can be: each connection has one request at a time. */
#define MOST_WAITING 4096

typedef struct {
  Request *request;
  BatcherReadFunc read;
  GPtrArray *blocks;
  GPtrArray *batches; /* a view of each, which is dear enough to make only once */
  guint n_sent;
} Job;

/* A request's rows in a batch. */
typedef struct {
  Request *request;
  gsize n_rows;
  gboolean is_last;
} Part;

struct Batcher {
  Service *service;
  OdmChannel *arrivals;  /* Jobs */
  OdmChannel *in_flight; /* for each batch, an array of Parts */
  OdmSelection selection;

  /* The batch that the feeding thread is gathering. It is copied only if it gets a second part. */
  GArray *parts;
  GBytes *first;
  OdmBatch *shape;
  OdmColumnBuilder *table;
  gsize n_rows;
};

Batcher *
batcher_new (Service *service, GError **error)
{
  OdmSelection selection;
  if (!odm_selection_init (&selection, service->settings.columns, error))
    return NULL;
  Batcher *batcher = g_new (Batcher, 1);
  *batcher = (Batcher){ service, odm_channel_new (MOST_WAITING, NULL),
                        odm_channel_new (MOST_WAITING, NULL), .selection = selection };
  return batcher;
}

void
batcher_add (Batcher *batcher, Request *request, BatcherReadFunc read)
{
  odm_channel_send (batcher->arrivals,
                    g_memdup2 (&(Job){ request, read, NULL, NULL, 0 }, sizeof (Job)), NULL, NULL);
}

/* ---- Gathering a batch ---- */

static gboolean
have_same_type (const OdmColumn *a, const OdmColumn *b)
{
  gboolean are_same = g_str_equal (a->name, b->name) && a->type == b->type && a->flags == b->flags
                      && g_strcmp0 (a->format, b->format) == 0;
  if (!are_same || a->type == ODM_TYPE_ID)
    return are_same;
  are_same = a->n_children == b->n_children;
  for (gsize i = 0; are_same && i < a->n_children; i++)
    are_same = have_same_type (&a->children[i], &b->children[i]);
  return are_same;
}

static gboolean
have_same_columns (const OdmBatch *one, const OdmBatch *other)
{
  gboolean are_same = odm_batch_get_n_columns (one) == odm_batch_get_n_columns (other);
  for (gsize i = 0; are_same && i < odm_batch_get_n_columns (one); i++)
    are_same = have_same_type (odm_batch_get_column (one, i), odm_batch_get_column (other, i));
  return are_same;
}

static void
copy_rows (OdmColumnBuilder *table, const OdmBatch *batch)
{
  for (guint i = 0; i < odm_batch_get_n_columns (batch); i++)
    odm_column_builder_add_rows (odm_column_builder_get_child (table, i),
                                 odm_batch_get_column (batch, i), 0, odm_batch_get_n_rows (batch));
}

static void
send_batch (Batcher *batcher)
{
  if (!batcher->first)
    return;
  g_autoptr (GBytes) block = batcher->table
                                 ? odm_column_builder_to_block (batcher->table, batcher->n_rows)
                                 : g_bytes_ref (batcher->first);
  g_clear_pointer (&batcher->table, odm_column_builder_free);
  g_clear_pointer (&batcher->shape, odm_batch_free);
  g_clear_pointer (&batcher->first, g_bytes_unref);
  odm_channel_send (batcher->in_flight, g_steal_pointer (&batcher->parts), NULL, NULL);
  engine_push (batcher->service->engine, block);
}

/* Takes the block's view. */
static void
gather (Batcher *batcher, GBytes *block, OdmBatch *view, Part part)
{
  g_autoptr (OdmBatch) batch = view;
  if (batcher->first
      && (batcher->n_rows + part.n_rows > ROWS_A_BATCH
          || !have_same_columns (batcher->shape, batch)))
    send_batch (batcher);
  if (!batcher->first) {
    batcher->parts = g_array_new (FALSE, FALSE, sizeof part);
    batcher->first = g_bytes_ref (block);
    batcher->shape = g_steal_pointer (&batch);
    batcher->n_rows = 0;
  } else {
    if (!batcher->table)
      copy_rows (batcher->table = odm_column_builder_new_like (batcher->shape), batcher->shape);
    copy_rows (batcher->table, batch);
  }
  g_array_append_val (batcher->parts, part);
  batcher->n_rows += part.n_rows;
}

/* ---- Feeding ---- */

static void
free_job (Job *job)
{
  for (guint i = job->n_sent; job->batches && i < job->batches->len; i++)
    odm_batch_free (job->batches->pdata[i]);
  g_clear_pointer (&job->batches, g_ptr_array_unref);
  g_clear_pointer (&job->blocks, g_ptr_array_unref);
  g_free (job);
}

/* Puts it back in the queue if it has more, and somebody waits for that. */
static void
advance (Batcher *batcher, Job *job, GQueue *unfinished)
{
  GBytes *block = job->blocks->pdata[job->n_sent++];
  gboolean is_last =
      job->n_sent == job->blocks->len || odm_is_cancelled (request_get_cancel (job->request));
  gather (batcher, block, job->batches->pdata[job->n_sent - 1],
          (Part){ job->request, odm_block_get_n_rows (block), is_last });
  if (is_last)
    free_job (job);
  else
    g_queue_push_tail (unfinished, job);
}

static void
warn_of_undated_trips (Request *request, const OdmBatch *batch)
{
  const OdmColumn *departs = odm_batch_find_column (batch, "depart"),
                  *etas = odm_batch_find_column (batch, "eta");
  for (gsize row = 0; !request->warning && row < etas->length; row++)
    if (odm_has_value (etas, row) && !odm_has_value (departs, row))
      request->warning = g_strdup ("a trip has an eta but no depart, so it says nothing of today's "
                                   "traffic; send its depart");
}

/* All of a request is checked before any of it can be learnt. */
static gboolean
check_blocks (Batcher *batcher, Job *job)
{
  job->batches = g_ptr_array_new ();
  for (guint i = 0; i < job->blocks->len; i++) {
    g_ptr_array_add (job->batches, odm_batch_new_from_block (job->blocks->pdata[i], NULL));
    if (batcher->service->settings.adapt)
      warn_of_undated_trips (job->request, job->batches->pdata[i]);
  }
  g_autoptr (GError) error = NULL;
  if (!engine_check (batcher->service->engine, job->batches, &error))
    return request_fail (job->request, SOUP_STATUS_BAD_REQUEST, "InvalidValue", "%s",
                         error->message);
  if (job->blocks->len == 0)
    odm_print_word (&job->request->reply, "[]\n");
  return job->blocks->len > 0;
}

static void
admit (Batcher *batcher, Job *job, GQueue *unfinished)
{
  if ((job->blocks = job->read (job->request))
      && !odm_is_cancelled (request_get_cancel (job->request)) && check_blocks (batcher, job)) {
    advance (batcher, job, unfinished);
    return;
  }
  request_finish (job->request);
  free_job (job);
}

/* A first batch without rows comes through once all has loaded. */
static gboolean
feed (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  Batcher *batcher = data;
  g_autoptr (OdmRows) rows = odm_rows_new (engine_get_schema (batcher->service->engine));
  g_autoptr (GBytes) none = odm_rows_to_block (rows);
  gather (batcher, none, odm_batch_new_from_block (none, NULL), (Part){ 0 });
  for (GQueue unfinished = G_QUEUE_INIT;;) {
    send_batch (batcher);
    if (unfinished.length > 0) {
      advance (batcher, g_queue_pop_head (&unfinished), &unfinished);
      send_batch (batcher);
    }
    gpointer job;
    gint64 deadline = unfinished.length > 0 ? 0 : ODM_NO_DEADLINE;
    for (guint count = 0;
         count < ROWS_A_BATCH
         && odm_channel_receive (batcher->arrivals, &job, deadline, NULL, NULL) == ODM_CHANNEL_ITEM;
         count++, deadline = 0)
      admit (batcher, job, &unfinished);
  }
  return TRUE;
}

gboolean
batcher_start (Batcher *batcher, GError **error)
{
  return odm_pool_start (odm_pool_new ("odm-feed", 1), 1, feed, batcher, NULL, error) != NULL;
}

/* ---- Answering ---- */

/* JSON Lines become the items of an array. */
static void
reply_with_rows (const Part *part, const OdmTable *table, gsize first)
{
  OdmBytes *reply = &part->request->reply;
  gsize start = reply->size;
  odm_print_word (reply, start == 0 ? "[" : "");
  odm_encoder_jsonl.add_rows (reply, table, first, part->n_rows);
  for (guint8 *at = reply->data + start;
       (at = memchr (at, '\n', (gsize) (reply->data + reply->size - at)));)
    *at = ',';
  if (part->is_last) {
    reply->size -= reply->size > 1 ? 1 : 0;
    odm_print_word (reply, "]\n");
    request_finish (part->request);
  }
}

/* Columns that some batches lack cannot be named, so the first batch shows any mistake. */
gboolean
batcher_take_answers (const OdmBatch *batch, gpointer data, GError **error)
{
  Batcher *batcher = data;
  g_autoptr (GArray) parts = NULL;
  odm_channel_receive (batcher->in_flight, (gpointer *) &parts, 0, NULL, NULL);
  if (!odm_selection_find (&batcher->selection, batch, error))
    return FALSE;
  batcher->selection.usual_flags = 0;
  metrics_count_rows (batcher->service->metrics, batch);
  OdmTable table = { batcher->selection.columns, batcher->selection.n_columns, .has_keys = TRUE };
  for (gsize i = 0, first = 0; i < parts->len; i++) {
    const Part *part = &g_array_index (parts, Part, i);
    if (part->request)
      reply_with_rows (part, &table, first);
    first += part->n_rows;
  }
  return TRUE;
}
