/* Makes the reader's pieces of bytes that are handed to it, as a stream or as messages. */
#pragma once

#include "read/parallel-parse.h"

typedef struct OdmPushParser OdmPushParser;

/* Borrows all but the path. */
OdmPushParser *odm_push_parser_new (const char *path, const OdmReadOptions *options,
                                    OdmParser *parser, OdmParallelParse *parallel);
void odm_push_parser_free (OdmPushParser *self);

/* Between pushes. Returns the name for messages. */
const char *odm_push_parser_set_path (OdmPushParser *self, const char *path);

void odm_push_parser_push (OdmPushParser *self, const OdmSpan *pushes, gsize n_pushes);
void odm_push_parser_end (OdmPushParser *self);

/* Gives the next piece, or FALSE if that takes more bytes. A message's rows are never parted. */
gboolean odm_push_parser_read (OdmPushParser *self, OdmPiece *piece);

/* How many pushes have been read to their end. */
guint64 odm_push_parser_count_read (const OdmPushParser *self);
