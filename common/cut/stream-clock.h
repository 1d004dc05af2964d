/* How far a stream of fixes has come: its latest time, except that one receiver with a wrong date
 * does not move it. */
#pragma once

#include <glib.h>
#include <math.h>

/* A leap of more seconds counts once another vehicle confirms it, or so many fixes in a row. */
#define ODM_LONGEST_STEP 86400
#define ODM_FIXES_TO_LEAP 100

typedef struct {
  double now;
  gint64 leaper; /* the key of the vehicle whose fixes are ahead */
  guint n_ahead;
} OdmStreamClock;

#define ODM_NEW_STREAM_CLOCK ((OdmStreamClock){ .now = -INFINITY })

/* Returns whether it has just followed the leaper. */
static inline gboolean
odm_stream_clock_advance (OdmStreamClock *clock, double time, gint64 vehicle)
{
  gboolean is_leap = time - clock->now > ODM_LONGEST_STEP && !isinf (clock->now);
  if (is_leap && (clock->n_ahead == 0 || vehicle == clock->leaper)
      && ++clock->n_ahead < ODM_FIXES_TO_LEAP) {
    clock->leaper = vehicle;
    return FALSE;
  }
  clock->now = MAX (clock->now, time);
  clock->n_ahead = 0;
  return is_leap;
}
