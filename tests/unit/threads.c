/* The pool, the channel, and waits that are cancelled. */
#include <stdatomic.h>
#include <unistd.h>

#include "support/channel.h"
#include "support/pool.h"
#include "thread-limit.h"

#define N_TASKS 1000
#define N_THREADS 4
#define N_ITEMS 500
#define CAPACITY 3

/* Only a failing test waits this long. */
static gint64
patience (void)
{
  return g_get_monotonic_time () + 30 * G_TIME_SPAN_SECOND;
}

/* ---- The pool ---- */

typedef struct {
  atomic_uint runs[N_TASKS];
  gsize bad_task;
} Counts;

static gboolean
count (gsize task, gpointer data, GError **error)
{
  Counts *counts = data;
  counts->runs[task]++;
  return task != counts->bad_task || odm_fail (error, ODM_JOB_ERROR_READ, "a bad task");
}

static void
assert_runs (const Counts *counts, gsize n_tasks, guint n_runs)
{
  for (gsize task = 0; task < N_TASKS; task++)
    g_assert_cmpuint (counts->runs[task], ==, task < n_tasks ? n_runs : 0);
}

static void
test_each_task_runs_once (void)
{
  const gsize sizes[] = { 0, 1, 2, N_THREADS, N_TASKS };
  for (guint threads = 1; threads <= N_THREADS; threads++) {
    g_autoptr (OdmPool) pool = odm_pool_new ("test", threads);
    for (gsize i = 0; i < G_N_ELEMENTS (sizes); i++) {
      Counts counts = { .bad_task = N_TASKS };
      OdmTaskGroup *group = odm_pool_start (pool, sizes[i], count, &counts, NULL, NULL);
      g_assert_nonnull (group);
      g_assert_true (odm_pool_run (pool, sizes[i], count, &counts, NULL, NULL));
      g_assert_true (odm_task_group_finish (group, NULL));
      assert_runs (&counts, sizes[i], 2);
    }
  }
}

static void
test_failure_or_cancel_ends_a_group (void)
{
  g_autoptr (OdmPool) pool = odm_pool_new ("test", 1);
  g_autoptr (GError) error = NULL;
  Counts counts = { .bad_task = 10 };
  odm_task_group_finish (odm_pool_start (pool, N_TASKS, count, &counts, NULL, NULL), &error);
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_READ);
  assert_runs (&counts, 11, 1);

  g_clear_error (&error);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  odm_cancel_request (cancel);
  g_assert_false (odm_run_tasks (N_THREADS, N_TASKS, count, &counts, cancel, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
  assert_runs (&counts, 11, 1);
}

typedef struct {
  OdmChannel *arrivals, *release;
} Barrier;

static gboolean
wait_at_barrier (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Barrier *barrier = data;
  gpointer none;
  return odm_channel_send (barrier->arrivals, barrier, NULL, error)
         && odm_channel_receive (barrier->release, &none, patience (), NULL, error)
                == ODM_CHANNEL_END;
}

static void
test_groups_run_side_by_side (void)
{
  g_autoptr (OdmPool) pool = odm_pool_new ("test", N_THREADS);
  g_autoptr (OdmChannel) arrivals = odm_channel_new (1, NULL), release = odm_channel_new (1, NULL);
  Barrier barrier = { arrivals, release };
  OdmTaskGroup *one = odm_pool_start (pool, 1, wait_at_barrier, &barrier, NULL, NULL);
  OdmTaskGroup *rest = odm_pool_start (pool, N_THREADS - 1, wait_at_barrier, &barrier, NULL, NULL);
  gpointer item;
  for (guint i = 0; i < N_THREADS; i++)
    g_assert_cmpint (odm_channel_receive (arrivals, &item, patience (), NULL, NULL), ==,
                     ODM_CHANNEL_ITEM);
  g_assert_false (odm_task_group_wait (one, 0));

  /* Every thread is busy, so the caller does all of this. */
  Counts counts = { .bad_task = N_TASKS };
  g_assert_true (odm_pool_run (pool, N_TASKS, count, &counts, NULL, NULL));
  assert_runs (&counts, N_TASKS, 1);

  odm_channel_close (release, NULL);
  g_assert_true (odm_task_group_wait (rest, patience ()));
  g_assert_true (odm_task_group_finish (one, NULL));
  g_assert_true (odm_task_group_finish (rest, NULL));
}

static void
test_threads_that_cannot_start (void)
{
  g_autoptr (OdmPool) pool = odm_pool_new ("test", N_THREADS);
  g_autoptr (GError) error = NULL;
  Counts counts = { .bad_task = N_TASKS };
  refuse_new_threads (TRUE);
  g_assert_null (odm_pool_start (pool, N_TASKS, count, &counts, NULL, &error));
  g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_NO_MEMORY);
  g_assert_true (odm_pool_run (pool, N_TASKS, count, &counts, NULL, NULL));
  assert_runs (&counts, N_TASKS, 1);

  /* With one thread from better times, it is a smaller pool. */
  refuse_new_threads (FALSE);
  Counts first = { .bad_task = N_TASKS };
  odm_task_group_finish (odm_pool_start (pool, 1, count, &first, NULL, NULL), NULL);
  refuse_new_threads (TRUE);
  odm_task_group_finish (odm_pool_start (pool, N_TASKS, count, &counts, NULL, NULL), NULL);
  assert_runs (&counts, N_TASKS, 2);
  refuse_new_threads (FALSE);
}

/* ---- The channel ---- */

typedef struct {
  OdmChannel *channel;
  OdmCancel *cancel;
  atomic_uint n_sent;
} Sender;

static gboolean
send_number (gsize number, gpointer data, GError **error)
{
  Sender *sender = data;
  if (!odm_channel_send (sender->channel, g_memdup2 (&number, sizeof number), sender->cancel,
                         error))
    return FALSE;
  sender->n_sent++;
  return TRUE;
}

static void
assert_receives (OdmChannel *channel, gsize number)
{
  g_autofree gpointer item = NULL;
  g_assert_cmpint (odm_channel_receive (channel, &item, patience (), NULL, NULL), ==,
                   ODM_CHANNEL_ITEM);
  g_assert_cmpuint (*(gsize *) item, ==, number);
}

static void
test_channel_is_ordered_and_bounded (void)
{
  g_autoptr (OdmPool) pool = odm_pool_new ("test", 1);
  g_autoptr (OdmChannel) channel = odm_channel_new (CAPACITY, g_free);
  Sender sender = { .channel = channel };
  OdmTaskGroup *group = odm_pool_start (pool, N_ITEMS, send_number, &sender, NULL, NULL);
  for (gsize number = 0; number < N_ITEMS; number++) {
    g_assert_cmpuint (sender.n_sent, <=, number + CAPACITY);
    assert_receives (channel, number);
  }
  g_assert_true (odm_task_group_finish (group, NULL));
  gpointer item;
  g_assert_cmpint (odm_channel_receive (channel, &item, 0, NULL, NULL), ==, ODM_CHANNEL_TIMEOUT);
  odm_channel_close (channel, NULL);
  g_assert_cmpint (odm_channel_receive (channel, &item, 0, NULL, NULL), ==, ODM_CHANNEL_END);
}

static void
test_items_come_before_the_error (void)
{
  g_autoptr (OdmChannel) channel = odm_channel_new (CAPACITY, g_free);
  g_autoptr (GError) received = NULL, refused = NULL;
  Sender sender = { .channel = channel };
  send_number (7, &sender, NULL);
  odm_channel_close (channel, g_error_new_literal (ODM_JOB_ERROR, ODM_JOB_ERROR_READ, "first"));
  odm_channel_close (channel, g_error_new_literal (ODM_JOB_ERROR, ODM_JOB_ERROR_WRITE, "second"));
  g_assert_false (send_number (8, &sender, &refused));
  g_assert_error (refused, ODM_JOB_ERROR, ODM_JOB_ERROR_READ);
  assert_receives (channel, 7);
  gpointer item;
  g_assert_cmpint (odm_channel_receive (channel, &item, 0, NULL, &received), ==,
                   ODM_CHANNEL_FAILED);
  g_assert_error (received, ODM_JOB_ERROR, ODM_JOB_ERROR_READ);
}

/* ---- Cancelling ---- */

static gboolean
send_too_many (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  return odm_run_tasks (1, N_ITEMS, send_number, data, NULL, error);
}

static gboolean
receive_nothing (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  Sender *sender = data;
  gpointer item;
  return odm_channel_receive (sender->channel, &item, ODM_NO_DEADLINE, sender->cancel, error)
         != ODM_CHANNEL_FAILED;
}

static gboolean
wait_for_silent_pipe (G_GNUC_UNUSED gsize task, gpointer data, GError **error)
{
  int ends[2];
  g_assert_cmpint (pipe (ends), ==, 0);
  gboolean is_ready = odm_wait_for_fd (ends[0], G_IO_IN, ((Sender *) data)->cancel, error);
  close (ends[0]);
  close (ends[1]);
  return is_ready;
}

/* The request comes before the wait in some rounds, and during it in others. */
static void
test_cancel_ends_each_wait (void)
{
  const OdmTaskFunc waits[] = { send_too_many, receive_nothing, wait_for_silent_pipe };
  g_autoptr (OdmPool) pool = odm_pool_new ("test", 1);
  g_autoptr (OdmCancel) cancel = odm_cancel_new ();
  for (gint64 round = 0; round < 90; round++) {
    g_autoptr (OdmChannel) channel = odm_channel_new (CAPACITY, g_free);
    g_autoptr (GError) error = NULL;
    Sender sender = { .channel = channel, .cancel = cancel };
    odm_cancel_reset (cancel);
    OdmTaskGroup *group = odm_pool_start (pool, 1, waits[round % 3], &sender, NULL, NULL);
    g_assert_false (odm_task_group_wait (group, g_get_monotonic_time () + round * 10));
    odm_cancel_request (cancel);
    g_assert_true (odm_task_group_wait (group, patience ()));
    odm_task_group_finish (group, &error);
    g_assert_error (error, ODM_JOB_ERROR, ODM_JOB_ERROR_CANCELLED);
  }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/pool/each-task-runs-once", test_each_task_runs_once);
  g_test_add_func ("/pool/failure-or-cancel-ends-a-group", test_failure_or_cancel_ends_a_group);
  g_test_add_func ("/pool/groups-run-side-by-side", test_groups_run_side_by_side);
  g_test_add_func ("/pool/threads-that-cannot-start", test_threads_that_cannot_start);
  g_test_add_func ("/channel/is-ordered-and-bounded", test_channel_is_ordered_and_bounded);
  g_test_add_func ("/channel/items-come-before-the-error", test_items_come_before_the_error);
  g_test_add_func ("/cancel/ends-each-wait", test_cancel_ends_each_wait);
  return g_test_run ();
}
