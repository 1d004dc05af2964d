/* A bad first line of JSON Lines may look like any format, or like none. So until a record shows
 * what a pushed stream is, its bytes are kept, and its bad records and its error are held back. */
#pragma once

#include "read/parser.h"

typedef struct {
  gboolean is_undecided;
  OdmBytes bytes;
  gsize n_answered; /* of those */
  GError *fault;
} OdmStreamStart;

/* In place of odm_parser_step, while it is undecided. It may start the parser again, on lines. */
gboolean odm_stream_start_step (OdmStreamStart *start, OdmParser *parser, GError **error);

/* Whether the parser's rows may go out although it is undecided. If so, they must. */
gboolean odm_stream_start_answer (OdmStreamStart *start, const OdmParser *parser);

void odm_stream_start_clear (OdmStreamStart *start);
