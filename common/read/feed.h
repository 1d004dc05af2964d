/* Bytes that are handed to us -> blocks of trips. It is the reader for those who do not own a file:
 * it parses whatever has come, and never waits for more. */
#pragma once

#include "read/reader.h"

typedef struct OdmFeed OdmFeed;

/* Uses the options' fields, strict and listener. If their `threads` is 2 or more, scouts share
 * large pushes, by piece_size. `path` is NULL unless the bytes are a file's. When `is_framed`, each
 * push is an input of its own, and one that is unreadable makes one bad record. */
OdmFeed *odm_feed_new (const char *path, gboolean is_framed, const OdmReadOptions *options,
                       GError **error);
void odm_feed_free (OdmFeed *feed);

/* Before the first push, for bytes that are neither framed nor strict: if they are JSON Lines, a
 * line that cannot be read makes one bad record, and no error. */
void odm_feed_forgive_lines (OdmFeed *feed);

/* Borrows the bytes until odm_feed_pull has given NULL. */
void odm_feed_push (OdmFeed *feed, OdmSpan bytes);

/* As so many pushes, but their rows share blocks of a few thousand. A message's rows are never
 * parted. Borrows the array too. */
void odm_feed_push_many (OdmFeed *feed, const OdmSpan *pushes, gsize n_pushes);

/* How many pushes have been read to their end, and so have given their rows to the last block. */
guint64 odm_feed_count_read (const OdmFeed *feed);

/* Says that no bytes follow. Pull once more. */
void odm_feed_end (OdmFeed *feed);

/* Gives the next block, or NULL if that takes more bytes. Rows come before the error that follows
 * them. After a failure, only free the feed. */
gboolean odm_feed_pull (OdmFeed *feed, GBytes **block, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmFeed, odm_feed_free)
