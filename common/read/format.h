/* An input format. It finds records, and in them the values of the keys that a schema declares.
 *
 * A new one is a file in formats/ that defines an OdmFormat, and its name in ODM_FORMATS. */
#pragma once

#include "io/window.h"
#include "read/dialect/values/text.h"
#include "read/rows.h"

/* The most that is looked at to tell the formats apart. */
#define ODM_SNIFF_SIZE 4096

/* What a format remembers between records. All zero at the start of an input. */
typedef struct {
  guint64 words[72];
} OdmFormatState;

typedef struct {
  const guint8 *at, *end; /* the bytes in hand that are not parsed yet */
  guint64 end_offset;     /* where `end` lies in the input */
  guint64 stop_offset;    /* records that start here or later are left alone */
  gboolean is_last;       /* no bytes follow `end` */
  gboolean has_own_limit; /* what is unfinished may be more than a record; the format bounds it */
  OdmFormatState state;
  OdmRows *rows;

  /* For a format that unpacks its bytes. */
  guint64 n_stored; /* of the input so far, before any filter */
  gsize n_unpacked; /* the format adds to it, so that pieces stay small */
} OdmCursor;

static inline guint64
odm_cursor_offset (const OdmCursor *cursor, const guint8 *at)
{
  return cursor->end_offset - (guint64) (cursor->end - at);
}

static inline void
odm_cursor_set_window (OdmCursor *cursor, const OdmWindow *window)
{
  cursor->at = window->at;
  cursor->end = window->end;
  cursor->end_offset = window->end_offset;
  cursor->is_last = window->is_last;
}

static inline OdmText
odm_cursor_get_text (const OdmCursor *cursor)
{
  return (OdmText){ (const char *) cursor->at, (const char *) cursor->end };
}

typedef enum {
  ODM_DETECTED_NO,
  ODM_DETECTED_YES,
  ODM_DETECTED_UNSURE, /* until more bytes come; without them, no */
} OdmDetection;

typedef struct {
  const char *name;
  OdmDetection (*recognise) (const guint8 *bytes, gsize size);

  /* Adds each whole record to the rows and moves past it. Stays before one that is unfinished
   * or that it fails on. Call it through odm_format_parse. */
  gboolean (*parse) (OdmCursor *cursor, GError **error);

  /* Whether an input may end in this state. NULL if it may in any. */
  gboolean (*may_end) (const OdmFormatState *state, GError **error);

  /* Moves from the middle of an input to what looks like a record, so that threads can share it.
   * The state is one from between two earlier records. NULL if it can only be read from its start.
   */
  gboolean (*guess) (OdmCursor *cursor);

  /* Given that a guess began where `known` ended: moves `known` to where the guess ended, or
   * returns FALSE if those bytes mean something else than the guess took them for. NULL if a
   * guess holds whenever `known` is still the state that it started from. */
  gboolean (*join) (OdmFormatState *known, const OdmFormatState *guessed);

  /* Frees what a state holds. Only a format without a guess may have this. */
  void (*clear) (OdmFormatState *state);
} OdmFormat;

/* In the order in which they are tried. */
#define ODM_FORMATS(F) F (arrow_stream), F (msgpack), F (json), F (contest), F (csv)

#define ODM_FORMAT(name) odm_format_##name
extern const OdmFormat ODM_FORMATS (ODM_FORMAT);

/* Finds the format of an input that starts with these bytes, or fails with what it is instead.
 * Unless they are all there is, the format may be NULL: more are needed. */
gboolean odm_format_detect (const guint8 *bytes, gsize size, gboolean is_all,
                            const OdmFormat **format, GError **error);

gboolean odm_format_parse (const OdmFormat *format, OdmCursor *cursor, GError **error);
gboolean odm_format_may_end (const OdmFormat *format, const OdmFormatState *state, GError **error);

/* The `guess` of a format with a record a line. */
gboolean odm_guess_next_line (OdmCursor *cursor);

gboolean odm_fail_record_too_large (GError **error);
gboolean odm_fail_list_too_long (const OdmSchema *schema, GError **error);
gboolean odm_fail_truncated (const OdmCursor *cursor, GError **error);
