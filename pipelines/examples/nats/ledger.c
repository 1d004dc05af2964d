#include "ledger.h"

#define LOCK(ledger)                                                                               \
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&(ledger)->lock)

typedef struct {
  guint64 n_messages, n_rows;
} BatchEnd;

struct Ledger {
  guint most_open;
  GTimeSpan save_interval;

  /* The lock protects the rest. */
  GMutex lock;
  GCond changed;
  GQueue receipts;                                /* of the messages after n_saved */
  GQueue batch_ends;                              /* likewise */
  guint64 n_fetched, n_parsed, n_saved, n_closed; /* messages */
  guint64 n_published;                            /* rows */
  gboolean is_finished;
  GError *error;
};

Ledger *
ledger_new (guint most_open, GTimeSpan save_interval)
{
  Ledger *ledger = g_new (Ledger, 1);
  *ledger = (Ledger){ .most_open = most_open, .save_interval = save_interval };
  g_mutex_init (&ledger->lock);
  g_cond_init (&ledger->changed);
  return ledger;
}

void
ledger_free (Ledger *ledger)
{
  g_queue_clear_full (&ledger->receipts, (GDestroyNotify) receipt_free);
  g_queue_clear_full (&ledger->batch_ends, g_free);
  g_clear_error (&ledger->error);
  g_mutex_clear (&ledger->lock);
  g_cond_clear (&ledger->changed);
  g_free (ledger);
}

guint
ledger_get_room (Ledger *ledger)
{
  LOCK (ledger);
  return ledger->most_open - (guint) (ledger->n_fetched - ledger->n_closed);
}

void
ledger_note_fetched (Ledger *ledger, GQueue *receipts)
{
  LOCK (ledger);
  ledger->n_fetched += receipts->length;
  while (receipts->length > 0)
    g_queue_push_tail_link (&ledger->receipts, g_queue_pop_head_link (receipts));
}

void
ledger_note_parsed (Ledger *ledger, guint64 n_messages, guint64 n_rows)
{
  LOCK (ledger);
  BatchEnd end = { n_messages, n_rows };
  g_queue_push_tail (&ledger->batch_ends, g_memdup2 (&end, sizeof end));
  ledger->n_parsed = n_messages;
  g_cond_broadcast (&ledger->changed);
}

void
ledger_note_published (Ledger *ledger, guint64 n_rows)
{
  LOCK (ledger);
  ledger->n_published = n_rows;
  g_cond_broadcast (&ledger->changed);
}

void
ledger_finish (Ledger *ledger)
{
  LOCK (ledger);
  ledger->is_finished = TRUE;
  g_cond_broadcast (&ledger->changed);
}

void
ledger_fail (Ledger *ledger, GError *error)
{
  LOCK (ledger);
  if (ledger->error)
    g_error_free (error);
  else
    ledger->error = error;
  g_cond_broadcast (&ledger->changed);
}

gboolean
ledger_check (Ledger *ledger, GError **error)
{
  LOCK (ledger);
  if (ledger->error && error)
    *error = g_error_copy (ledger->error);
  return !ledger->error;
}

static gboolean
is_urgent (const Ledger *ledger)
{
  return ledger->is_finished ? ledger->n_parsed == ledger->n_fetched
                             : ledger->n_parsed - ledger->n_closed > ledger->most_open / 2;
}

/* A batch that has been answered has been learned, so a save is sure to cover it. */
static gboolean
has_news (const Ledger *ledger)
{
  const GList *first = ledger->batch_ends.head;
  return first && ((const BatchEnd *) first->data)->n_rows <= ledger->n_published;
}

gboolean
ledger_wait_until_due (Ledger *ledger)
{
  LOCK (ledger);
  while (!ledger->error && !has_news (ledger)) {
    if (ledger->is_finished && ledger->n_closed == ledger->n_fetched)
      return FALSE;
    g_cond_wait (&ledger->changed, &ledger->lock);
  }
  gint64 due = g_get_monotonic_time () + ledger->save_interval;
  while (!ledger->error && !is_urgent (ledger) && g_get_monotonic_time () < due)
    g_cond_wait_until (&ledger->changed, &ledger->lock, due);
  return !ledger->error;
}

/* A save ends where a batch does, and a batch where a message does. */
static guint64
take_batch_ends (Ledger *ledger, guint64 n_rows)
{
  guint64 n_messages = ledger->n_saved;
  for (BatchEnd *end; (end = g_queue_peek_head (&ledger->batch_ends)) && end->n_rows <= n_rows;) {
    n_messages = end->n_messages;
    g_free (g_queue_pop_head (&ledger->batch_ends));
  }
  return n_messages;
}

Receipt *
ledger_wait_for_receipt (Ledger *ledger, guint64 n_rows)
{
  LOCK (ledger);
  while (!ledger->error && ledger->n_published < n_rows)
    g_cond_wait (&ledger->changed, &ledger->lock);
  if (ledger->error)
    return NULL;
  Receipt *last = NULL;
  for (guint64 end = take_batch_ends (ledger, n_rows); ledger->n_saved < end; ledger->n_saved++) {
    g_clear_pointer (&last, receipt_free);
    last = g_queue_pop_head (&ledger->receipts);
  }
  return last;
}

void
ledger_close_messages (Ledger *ledger)
{
  LOCK (ledger);
  ledger->n_closed = ledger->n_saved;
}
