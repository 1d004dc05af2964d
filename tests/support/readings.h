/* Reads the same bytes in the ways that must agree, and keeps what came of it as text. */
#pragma once

#include "read/reader.h"

typedef struct {
  GString *rows;     /* as JSON Lines */
  GString *warnings; /* a line each */
  GError *error;
} Reading;

/* Of trips as queries, by their usual keys. It is never freed. */
const OdmSchema *query_schema (void);

/* Pushed, `cut` bytes at a time. */
Reading *read_in_cuts (OdmSpan bytes, gsize cut);

/* The same as tripparse does, which forgives bad lines. Unless it `ends`, more might follow. */
Reading *read_as_stream (OdmSpan bytes, gsize cut, gboolean ends);

/* Pushed, with each `cut` bytes shared among threads. It uses `options` as tripparse would. */
Reading *read_in_parallel (OdmSpan bytes, gsize cut, OdmReadOptions options,
                           gboolean forgives_lines);

/* As msgpacksrc does, from a plain file. */
Reading *read_in_pieces (OdmSpan bytes, guint threads, gsize piece_size);

void reading_free (Reading *reading);

/* Both have the same rows, and both fail or neither does. */
void assert_same_reading (const Reading *a, const Reading *b);

/* A path to a file in memory that holds the bytes, until the next call. */
const char *memory_file (OdmSpan bytes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Reading, reading_free)
