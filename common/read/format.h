/* An input format. It only finds records, keys and values; rows.c gives them their meaning. */
#pragma once

#include "read/rows.h"

/* Enough to tell the formats apart, and less than the smallest trip. */
#define ODM_SNIFF_SIZE 8

/* What a format remembers between records. All zero at the start of an input. */
typedef struct {
  guint64 words[16];
} OdmFormatState;

typedef struct {
  const guint8 *at, *end; /* the bytes in hand that are not parsed yet */
  guint64 end_offset;     /* where `end` lies in the input */
  guint64 stop_offset;    /* records that start here or later are left alone */
  gboolean is_last;       /* no bytes follow `end` */
  OdmFormatState state;
  OdmRows *rows;
} OdmCursor;

static inline guint64
odm_cursor_offset (const OdmCursor *cursor, const guint8 *at)
{
  return cursor->end_offset - (guint64) (cursor->end - at);
}

typedef struct {
  gboolean (*recognise) (const guint8 *bytes, gsize size);

  /* Adds each whole record to the rows and moves past it. Stays before one that is unfinished
   * or that it fails on. */
  gboolean (*parse) (OdmCursor *cursor, GError **error);

  /* Whether an input may end in this state. */
  gboolean (*may_end) (const OdmFormatState *state, GError **error);

  /* Moves from the middle of an input to what looks like a record. NULL for a format that can
   * only be read from its start. */
  gboolean (*guess) (OdmCursor *cursor);

  /* Given that a guess began where `known` ended: moves `known` to where the guess ended, or
   * returns FALSE if those bytes mean something else than the guess took them for. */
  gboolean (*join) (OdmFormatState *known, const OdmFormatState *guessed);
} OdmFormat;

extern const OdmFormat odm_format_msgpack;

/* The format of an input that starts with these bytes, or an error that says what it is. */
const OdmFormat *odm_format_detect (const guint8 *bytes, gsize size, GError **error);

gboolean odm_fail_record_too_large (GError **error);
