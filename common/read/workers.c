#include "read/workers.h"

#include "support/threads.h"

/* How many pieces each thread may run ahead. History is small once parsed, and is kept anyway. */
#define QUERY_LEAD 2
#define HISTORY_LEAD 8

/* Compressed days are parsed side by side only as far as their rows may wait. */
#define HISTORY_STREAM_LEAD 512

typedef struct {
  OdmFile *file;
  guint64 begin, end;
  GQueue pieces;
  gboolean is_done;
} Job;

struct OdmWorkers {
  const OdmInput *const *inputs;
  gsize n_inputs;
  OdmWorkOrder order;
  GPtrArray *threads;
  OdmCancel *stop;

  /* The lock protects all below, and each job's pieces and is_done. */
  GMutex lock;
  GCond has_room, has_piece;
  GQueue jobs;
  gsize n_opened;
  OdmFile *file; /* the one being cut into ranges */
  guint64 cut_at;
};

static void
job_free (gpointer data)
{
  Job *job = data;
  g_queue_clear_full (&job->pieces, (GDestroyNotify) odm_piece_free);
  g_clear_pointer (&job->file, odm_file_unref);
  g_free (job);
}

static gboolean
all_are_planned (const OdmWorkers *workers)
{
  return !workers->file && workers->n_opened == workers->n_inputs;
}

static void
plan (OdmWorkers *workers, Job *job)
{
  if (!workers->file) {
    GError *error = NULL;
    workers->cut_at = 0;
    if (!(workers->file = odm_file_open (workers->inputs[workers->n_opened++], &error))) {
      g_queue_push_tail (&job->pieces, odm_piece_new_failed (error));
      return;
    }
  }
  job->file = g_atomic_rc_box_acquire (workers->file);
  guint64 size = job->file->format ? (guint64) job->file->status.st_size : 0;
  job->begin = workers->cut_at;
  job->end = workers->cut_at = MIN (job->begin + workers->order.piece_size, size);
  if (job->end == size)
    g_clear_pointer (&workers->file, odm_file_unref);
}

static Job *
start_job (OdmWorkers *workers)
{
  guint most_jobs =
      workers->order.threads * (workers->order.fields->is_history ? HISTORY_LEAD : QUERY_LEAD);
  ODM_LOCK (&workers->lock);
  while (!odm_is_cancelled (workers->stop) && !all_are_planned (workers)) {
    if (workers->jobs.length < most_jobs) {
      Job *job = g_new0 (Job, 1);
      plan (workers, job);
      g_queue_push_tail (&workers->jobs, job);
      return job;
    }
    g_cond_wait (&workers->has_room, &workers->lock);
  }
  return NULL;
}

/* Once a job is done, the reader may free it. */
static void
deliver (OdmWorkers *workers, Job *job, OdmPiece *piece, gboolean is_done)
{
  guint most_pieces = workers->order.fields->is_history ? HISTORY_STREAM_LEAD : QUERY_LEAD;
  ODM_LOCK (&workers->lock);
  if (piece)
    g_queue_push_tail (&job->pieces, piece);
  job->is_done = is_done;
  if (job == g_queue_peek_head (&workers->jobs))
    g_cond_signal (&workers->has_piece);
  while (!is_done && job->pieces.length >= most_pieces && !odm_is_cancelled (workers->stop))
    g_cond_wait (&workers->has_room, &workers->lock);
}

static void
parse_stream (OdmWorkers *workers, Job *job, OdmParser *parser)
{
  g_autoptr (OdmFile) file = g_atomic_rc_box_acquire (job->file);
  g_autoptr (OdmStream) stream = odm_stream_new (file->fd, workers->stop);
  odm_parser_restart (parser, file->input->path, NULL, 0, G_MAXUINT64);
  for (gboolean is_done = FALSE; !is_done;) {
    OdmPiece *piece = odm_file_parse_stream (file, parser, stream, workers->order.piece_size);
    is_done = piece->is_last || piece->error;
    deliver (workers, job, piece, is_done);
  }
}

static gpointer
work (gpointer data)
{
  static const OdmFormatState first_state;
  OdmWorkers *workers = data;
  g_autoptr (OdmParser) parser = odm_parser_new (workers->order.fields);
  for (Job *job; (job = start_job (workers));) {
    if (!job->file)
      deliver (workers, job, NULL, TRUE);
    else if (!job->file->format)
      parse_stream (workers, job, parser);
    else
      deliver (workers, job,
               odm_file_parse_range (job->file, parser, job->begin, job->end,
                                     job->begin == 0 ? &first_state : NULL),
               TRUE);
  }
  return NULL;
}

static guint64
count_jobs (const OdmWorkers *workers)
{
  guint64 n_jobs = 0;
  for (gsize i = 0; i < workers->n_inputs; i++)
    n_jobs += 1 + workers->inputs[i]->size / workers->order.piece_size;
  return n_jobs;
}

OdmWorkers *
odm_workers_new (const OdmInput *const *inputs, gsize n_inputs, const OdmWorkOrder *order)
{
  OdmWorkers *workers = g_new0 (OdmWorkers, 1);
  *workers = (OdmWorkers){ .inputs = inputs,
                           .n_inputs = n_inputs,
                           .order = *order,
                           .threads = g_ptr_array_new (),
                           .stop = odm_cancel_new () };
  g_mutex_init (&workers->lock);
  g_cond_init (&workers->has_room);
  g_cond_init (&workers->has_piece);
  guint64 n_jobs = count_jobs (workers);
  for (guint i = 0; i < MIN (order->threads, n_jobs); i++)
    g_ptr_array_add (workers->threads, g_thread_new ("odm-parse", work, workers));
  return workers;
}

static void
wake_all (gpointer data)
{
  OdmWorkers *workers = data;
  ODM_LOCK (&workers->lock);
  g_cond_broadcast (&workers->has_room);
  g_cond_broadcast (&workers->has_piece);
}

void
odm_workers_free (OdmWorkers *workers)
{
  odm_cancel_request (workers->stop);
  wake_all (workers);
  for (guint i = 0; i < workers->threads->len; i++)
    g_thread_join (workers->threads->pdata[i]);
  g_ptr_array_unref (workers->threads);
  g_queue_clear_full (&workers->jobs, job_free);
  g_clear_pointer (&workers->file, odm_file_unref);
  odm_cancel_free (workers->stop);
  g_mutex_clear (&workers->lock);
  g_cond_clear (&workers->has_room);
  g_cond_clear (&workers->has_piece);
  g_free (workers);
}

static void
take_piece (OdmWorkers *workers, Job *job, OdmDelivery *delivery)
{
  delivery->piece = g_queue_pop_head (&job->pieces);
  delivery->file = job->file ? g_atomic_rc_box_acquire (job->file) : NULL;
  delivery->range_end = job->end;
  if (job->is_done && job->pieces.length == 0)
    job_free (g_queue_pop_head (&workers->jobs));
  g_cond_broadcast (&workers->has_room);
}

static gboolean
wait_for_piece (OdmWorkers *workers, OdmDelivery *delivery, OdmCancel *cancel, GError **error)
{
  ODM_LOCK (&workers->lock);
  while (odm_cancel_check (cancel, error)) {
    Job *job = g_queue_peek_head (&workers->jobs);
    if (!job && all_are_planned (workers))
      return TRUE;
    if (job && job->pieces.length > 0 && (job->file || job->is_done)) {
      take_piece (workers, job, delivery);
      return TRUE;
    }
    g_cond_wait (&workers->has_piece, &workers->lock);
  }
  return FALSE;
}

gboolean
odm_workers_take (OdmWorkers *workers, OdmDelivery *delivery, OdmCancel *cancel, GError **error)
{
  OdmCancelWatch watch = { .wake = wake_all, .data = workers };
  odm_cancel_add_watch (cancel, &watch);
  gboolean taken = wait_for_piece (workers, delivery, cancel, error);
  odm_cancel_remove_watch (cancel, &watch);
  return taken;
}

void
odm_delivery_clear (OdmDelivery *delivery)
{
  g_clear_pointer (&delivery->piece, odm_piece_free);
  g_clear_pointer (&delivery->file, odm_file_unref);
}
