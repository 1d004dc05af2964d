/* Threads that parse a backlog of bytes ahead of the parser that owns the input.
 *
 * A scout can only guess where its first record starts. So its rows count only if the parser gets
 * to exactly that byte, in a state that agrees; otherwise the parser reads those bytes itself. */
#pragma once

#include "read/parser.h"
#include "read/reader.h"

#define ODM_MOST_SCOUTS 4

/* The most that one scout parses at a time, unless the options set a piece_size. */
#define ODM_SCOUT_PIECE_SIZE ((gsize) 2 << 20)

typedef struct OdmScouts OdmScouts;

/* Uses the options' threads, piece_size and strict. */
OdmScouts *odm_scouts_new (const OdmSchema *fields, const char *path,
                           const OdmReadOptions *options);
void odm_scouts_free (OdmScouts *scouts);

/* Parses the start of `bytes`, which follow those that the parser has got, if that is worth it and
 * no earlier piece is left. */
void odm_scouts_send (OdmScouts *scouts, const OdmParser *parser, OdmSpan bytes);

/* How many bytes the parser may get before the next piece; G_MAXSIZE if there is none. */
gsize odm_scouts_get_gap (const OdmScouts *scouts, const OdmParser *parser);

/* When the gap is 0: gives the piece's rows, moves the parser past it and returns its size in
 * bytes. Or drops the piece and returns 0. */
gsize odm_scouts_take (OdmScouts *scouts, OdmParser *parser, OdmParsed *parsed);
