/* Waits that end in a failure with a message, never in a hang. */
#pragma once

#include <glib.h>

/* Only a hang takes this long, even under a sanitizer on a busy machine. */
#define PATIENCE_SECONDS 30

#define wait_until(condition)                                                                      \
  G_STMT_START                                                                                     \
  {                                                                                                \
    gint64 deadline = g_get_monotonic_time () + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;             \
    for (; !(condition); g_usleep (G_TIME_SPAN_MILLISECOND))                                       \
      if (g_get_monotonic_time () > deadline)                                                      \
        g_error ("%s: waited in vain until %s", G_STRLOC, #condition);                             \
  }                                                                                                \
  G_STMT_END

/* Returns once all other threads are blocked at the same moment. Whatever they would do without
 * help from the caller or a timer, they have then done, however slow the machine is. */
void wait_until_idle (void);
