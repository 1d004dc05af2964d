/* The bytes of an input that have been read and are not used up yet, side by side in memory. */
#pragma once

#include "support/bytes.h"
#include "support/memory.h"

typedef struct {
  const guint8 *at, *end; /* whoever uses bytes moves `at` past them */
  guint64 end_offset;     /* where `end` lies in the input */
  gboolean is_drained;    /* no bytes follow `end` for now */
  gboolean is_last;       /* nor will any */
  OdmBytes buffer;
} OdmWindow;

static inline gsize
odm_window_size (const OdmWindow *window)
{
  return (gsize) (window->end - window->at);
}

/* Where `at` lies in the input. */
static inline guint64
odm_window_offset (const OdmWindow *window)
{
  return window->end_offset - odm_window_size (window);
}

/* Empties the window and puts it at this offset. It keeps its memory. */
static inline void
odm_window_reset (OdmWindow *window, guint64 offset)
{
  static const guint8 nothing[1];
  *window = (OdmWindow){ nothing, nothing, offset, .buffer = window->buffer };
}

/* Room after `end`. The bytes in the window may move. */
static inline guint8 *
odm_window_reserve (OdmWindow *window, gsize size)
{
  gsize kept = odm_window_size (window);
  gsize kept_at = kept > 0 ? (gsize) (window->at - window->buffer.data) : 0;
  guint8 *buffer = odm_bytes_reserve (&window->buffer, ODM_ALIGNMENT + kept + size);
  /* The kernel copies fastest when both sides are aligned alike. An unfinished record that is in
   * that place already, as a growing one is, stays there. */
  guint8 *room = buffer + kept;
  room += (window->end_offset - (guintptr) room) % ODM_ALIGNMENT;
  if (room - kept != buffer + kept_at)
    memmove (room - kept, buffer + kept_at, kept);
  window->at = room - kept;
  window->end = room;
  return room;
}

/* Takes in so many of the bytes after `end`. */
static inline void
odm_window_extend (OdmWindow *window, gsize size)
{
  window->end += size;
  window->end_offset += size;
}

static inline void
odm_window_append (OdmWindow *window, gconstpointer bytes, gsize size)
{
  if (size > 0)
    memcpy (odm_window_reserve (window, size), bytes, size);
  odm_window_extend (window, size);
}
