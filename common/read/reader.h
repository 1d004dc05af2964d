/* Files, pipes or pushed bytes -> blocks of rows, in order, in constant memory. */
#pragma once

#include "io/location.h"
#include "odmatch.h"
#include "read/schema.h"
#include "support/cancel.h"

/* A backlog of pushed bytes is shared among so many threads at most, in pieces of this size. */
#define ODM_MOST_PUSH_THREADS 4
#define ODM_PUSH_PIECE_SIZE ((gsize) 2 << 20)

typedef struct {
  const OdmSchema *schema; /* borrowed */
  gboolean strict;
  guint threads;    /* 0: all */
  gsize piece_size; /* bytes a thread takes at a time; 0: the usual */
  gsize batch_size; /* rows in a block, but none waits for a live input; 0: as they are parsed */
  guint64 first_record; /* the row number to start from */
  OdmListener listener; /* called from odm_reader_next; progress is not */

  /* Under either, what cannot be read makes one bad record, and no error. */
  gboolean is_framed;      /* each push is an input of its own */
  gboolean forgives_lines; /* of JSON Lines that are pushed or piped, unless framed or strict */

  gboolean reads_apart; /* each file as if it were the only one; see odm_reader_begin_next_input */

  gboolean joins_saved; /* the job also has a saved history, so no record need be usable */

  gboolean refuses_messages; /* one that is framed and cannot be read is an error after all */
} OdmReadOptions;

typedef struct {
  guint64 n_records, n_bad_records;
  guint64 position; /* in bytes, over all inputs as they are stored */
  guint64 n_pushes; /* that have given all their rows */
} OdmReadCounts;

typedef struct OdmReader OdmReader;

/* Starts parsing at once. Borrows the inputs. */
OdmReader *odm_reader_new (const OdmInput *const *inputs, gsize n_inputs,
                           const OdmReadOptions *options);

/* Parses what is pushed, and never waits for more. `path` is NULL unless the bytes are a file's. */
OdmReader *odm_reader_new_pushed (const char *path, const OdmReadOptions *options);
void odm_reader_free (OdmReader *reader);

/* Borrows the array and its bytes until odm_reader_next has given NULL. The rows of several pushes
 * share blocks of a few thousand. */
void odm_reader_push (OdmReader *reader, const OdmSpan *pushes, gsize n_pushes);

/* The pushes from now on are another file's, which may hold another date. */
void odm_reader_set_path (OdmReader *reader, const char *path);

/* Says that no bytes follow. Call odm_reader_next once more. */
void odm_reader_end_pushes (OdmReader *reader);

/* The block is NULL after the last, or until more bytes are pushed. After a cancelled call the next
 * one carries on. After any other failure, only free the reader. */
gboolean odm_reader_next (OdmReader *reader, GBytes **block, OdmCancel *cancel, GError **error);

/* Under reads_apart the block is NULL after each file, and this goes on to the next. That one has
 * been parsed ahead, and only the position counts on. */
void odm_reader_begin_next_input (OdmReader *reader);

OdmReadCounts odm_reader_get_counts (const OdmReader *reader);

/* Of the input that the last block ended in. */
const char *odm_reader_get_name (const OdmReader *reader);

/* The keys that fields were read from so far, like "eta=secs,link_id=links". */
char *odm_reader_list_keys (const OdmReader *reader);

/* It has the columns of the blocks so far. */
GBytes *odm_reader_new_empty_block (OdmReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmReader, odm_reader_free)
