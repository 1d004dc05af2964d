#include "support/wait.h"

#include <math.h>

#define UNWAKEABLE_MILLISECONDS 100

/* Returns whether the fd is ready. A negative fd is never ready. */
static gboolean
poll_once (GPollFD fd, int milliseconds, GCancellable *cancellable)
{
  GPollFD fds[2] = { fd };
  gboolean can_wake = g_cancellable_make_pollfd (cancellable, &fds[1]);
  g_poll (fds, can_wake ? 2 : 1,
          can_wake || milliseconds >= 0 ? milliseconds : UNWAKEABLE_MILLISECONDS);
  if (can_wake)
    g_cancellable_release_fd (cancellable);
  return fds[0].revents != 0;
}

gboolean
odm_wait_for_fd (int fd, GIOCondition condition, GCancellable *cancellable, GError **error)
{
  GPollFD wanted = { .fd = fd, .events = (gushort) condition };
  gboolean is_ready = poll_once (wanted, 0, NULL);
  while (!is_ready && !g_cancellable_is_cancelled (cancellable))
    is_ready = poll_once (wanted, -1, cancellable);
  return !g_cancellable_set_error_if_cancelled (cancellable, error);
}

gboolean
odm_sleep (double seconds, GCancellable *cancellable, GError **error)
{
  poll_once ((GPollFD){ .fd = -1 }, (int) ceil (MIN (seconds, 1) * 1000), cancellable);
  return !g_cancellable_set_error_if_cancelled (cancellable, error);
}
