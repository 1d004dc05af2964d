/* Waits that can be cancelled. */
#pragma once

#include <gio/gio.h>

/* Also returns when the other end has gone. Fails only if it is cancelled. */
gboolean odm_wait_for_fd (int fd, GIOCondition condition, GCancellable *cancellable,
                          GError **error);

/* Sleeps for about that long, or for a second if that is less. Fails only if it is cancelled. */
gboolean odm_sleep (double seconds, GCancellable *cancellable, GError **error);
