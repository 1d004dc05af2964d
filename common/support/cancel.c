#include "support/cancel.h"

#include <math.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "support/threads.h"

/* How often a wait looks for a request when the process has no descriptor left to wake it. */
#define UNWAKEABLE_MILLISECONDS 100

struct OdmCancel {
  atomic_bool is_requested;
  GMutex lock; /* protects the watches, and keeps one from being removed while it runs */
  GQueue watches;
};

OdmCancel *
odm_cancel_new (void)
{
  OdmCancel *cancel = g_new0 (OdmCancel, 1);
  g_mutex_init (&cancel->lock);
  return cancel;
}

void
odm_cancel_free (OdmCancel *cancel)
{
  g_mutex_clear (&cancel->lock);
  g_free (cancel);
}

void
odm_cancel_request (OdmCancel *cancel)
{
  ODM_LOCK (&cancel->lock);
  cancel->is_requested = TRUE;
  for (const GList *link = cancel->watches.head; link; link = link->next) {
    const OdmCancelWatch *watch = link->data;
    watch->wake (watch->data);
  }
}

void
odm_cancel_reset (OdmCancel *cancel)
{
  cancel->is_requested = FALSE;
}

gboolean
odm_is_cancelled (OdmCancel *cancel)
{
  return cancel && cancel->is_requested;
}

gboolean
odm_cancel_check (OdmCancel *cancel, GError **error)
{
  return !odm_is_cancelled (cancel) || odm_fail (error, ODM_JOB_ERROR_CANCELLED, "cancelled");
}

void
odm_cancel_add_watch (OdmCancel *cancel, OdmCancelWatch *watch)
{
  if (!cancel)
    return;
  ODM_LOCK (&cancel->lock);
  watch->link = (GList){ .data = watch };
  g_queue_push_tail_link (&cancel->watches, &watch->link);
}

void
odm_cancel_remove_watch (OdmCancel *cancel, OdmCancelWatch *watch)
{
  if (!cancel)
    return;
  ODM_LOCK (&cancel->lock);
  g_queue_unlink (&cancel->watches, &watch->link);
}

static void
signal_event (gpointer event)
{
  eventfd_write (*(const int *) event, 1);
}

/* Returns whether the fd is ready. A negative fd is never ready. */
static gboolean
poll_until_cancelled (GPollFD fd, int milliseconds, OdmCancel *cancel)
{
  int event = eventfd (0, EFD_CLOEXEC);
  GPollFD fds[] = { fd, { .fd = event, .events = G_IO_IN } };
  OdmCancelWatch watch = { .wake = signal_event, .data = &event };
  odm_cancel_add_watch (cancel, &watch);
  if (!odm_is_cancelled (cancel))
    g_poll (fds, 2, event >= 0 || milliseconds >= 0 ? milliseconds : UNWAKEABLE_MILLISECONDS);
  odm_cancel_remove_watch (cancel, &watch);
  if (event >= 0)
    close (event);
  return fds[0].revents != 0;
}

gboolean
odm_wait_for_fd (int fd, GIOCondition condition, OdmCancel *cancel, GError **error)
{
  GPollFD wanted = { .fd = fd, .events = (gushort) condition };
  gboolean is_ready = g_poll (&wanted, 1, 0) > 0;
  while (!is_ready && !odm_is_cancelled (cancel))
    is_ready = poll_until_cancelled (wanted, -1, cancel);
  return odm_cancel_check (cancel, error);
}

gboolean
odm_sleep (double seconds, OdmCancel *cancel, GError **error)
{
  poll_until_cancelled ((GPollFD){ .fd = -1 }, (int) ceil (MIN (seconds, 1) * 1000), cancel);
  return odm_cancel_check (cancel, error);
}
