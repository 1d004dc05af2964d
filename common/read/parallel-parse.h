/* Parses ranges of an input on a pool, ahead of the parser that owns it, and keeps them in order.
 *
 * A task can only guess where its range's first record starts, and a guess can land inside a
 * string. So its rows count only if the owner gets to exactly that byte, in a state that agrees.
 * Any other bytes the owner parses itself, which also words their errors rightly. */
#pragma once

#include "read/parser.h"
#include "read/reader.h"
#include "read/table-file.h"

/* The records that start in begin .. end - 1. Without a format, the part `begin` of a table's
 * file, or else a whole file, read as a stream. */
typedef struct {
  OdmFile *file;
  OdmTableFile *table;
  OdmSurvey *survey; /* a GAtomicRcBox; NULL unless the file can be read again */
  OdmHabits habits;  /* of pushed bytes, as those before them show */
  OdmSpan bytes;     /* without a file: from `begin` on, and some past `end` */
  const char *path;
  guint64 begin, end;
  const OdmFormat *format;
  OdmFormatState state; /* between two earlier records; a guess starts from it */
  gboolean is_lines;    /* JSON Lines whose bad lines are forgiven */
} OdmInputRange;

/* Lets go of its file. */
void odm_input_range_clear (OdmInputRange *range);

typedef struct OdmParallelParse OdmParallelParse;

/* Copies the options, whose threads and piece_size are not 0. Only one thread may call it. */
OdmParallelParse *odm_parallel_parse_new (const OdmReadOptions *options);
void odm_parallel_parse_free (OdmParallelParse *parse);

/* Fails if not even one thread can start. */
gboolean odm_parallel_parse_add (OdmParallelParse *parse, const OdmInputRange *range,
                                 GError **error);

/* Of the ranges that have not been taken, NULL past the last. */
const OdmInputRange *odm_parallel_parse_peek (OdmParallelParse *parse, guint index);

/* Waits until the ranges' bytes are no longer in use. None may be a stream. */
void odm_parallel_parse_settle (OdmParallelParse *parse);

/* Waits for the first range's next piece, and says where that starts. Fails only if cancelled. */
gboolean odm_parallel_parse_wait (OdmParallelParse *parse, guint64 *start, OdmCancel *cancel,
                                  GError **error);

/* Once the owner has got that far and given up its rows: moves it past the piece and returns that.
 * If the guess was wrong, the piece is empty. Without a format, no owner is needed. */
OdmPiece odm_parallel_parse_take (OdmParallelParse *parse, OdmParser *owner);

void odm_parallel_parse_drop_all (OdmParallelParse *parse);
