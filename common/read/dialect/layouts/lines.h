/* JSON Lines for a stream that must go on. No value may pass the end of its line, so from a value
 * that cannot be read to that end is one bad record, and the next line starts afresh. */
#pragma once

#include "read/format.h"

typedef struct {
  enum {
    ODM_LINES_NO,
    ODM_LINES_MAYBE, /* the first value will tell */
    ODM_LINES_YES,
  } mode;
  gboolean has_met_newline, has_met_record;
  gboolean is_skipping; /* the rest of a bad line */
} OdmLines;

/* As odm_format_parse for JSON, which reads whatever is not JSON Lines. */
gboolean odm_lines_parse (OdmLines *lines, OdmCursor *cursor, GError **error);

/* Whether an input that starts badly is JSON Lines all the same: one of its first lines is a whole
 * record. */
OdmDetection odm_lines_find_record (OdmText start, OdmRows *rows);
