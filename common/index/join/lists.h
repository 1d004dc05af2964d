/* The CPU's view of some chunks: for each start key, their rows in order of time. */
#pragma once

#include "index/join/chunk.h"
#include "support/pool.h"

/* The rows of a pass as queries, by departure, or as past trips, by finish. */
typedef struct {
  OdmJoinRows rows;
  OdmJoinShape shape;
  gboolean are_queries;
  guint32 *chunks_by_page; /* the first that has a row of each page of numbers */
  guint page_bits;
  guint64 *order; /* the numbers, in the low halves; NULL if they are in order */

  gsize *starts; /* by key, and one more */
  guint32 *numbers;
} OdmJoinLists;

/* Sorts the rows. Clear the lists even if this fails. */
gboolean odm_join_lists_init (OdmJoinLists *lists, const OdmJoinPass *pass, gboolean are_queries,
                              OdmPool *pool, GError **error);
void odm_join_lists_clear (OdmJoinLists *lists);

/* Lists each row under the start keys that stand at these positions of its place. */
gboolean odm_join_lists_fill (OdmJoinLists *lists, OdmRange positions, gsize n_keys, OdmPool *pool,
                              OdmCancel *cancel, GError **error);

typedef struct {
  const OdmJoinChunk *chunk;
  const OdmJoinRow *row;
  const guint32 *keys; /* at its end, on a walk */
  gsize number;
} OdmJoinStep;

static inline OdmJoinStep
odm_join_lists_find (const OdmJoinLists *lists, gsize number)
{
  const OdmJoinChunk *chunk =
      &lists->rows.chunks[lists->chunks_by_page[number >> lists->page_bits]];
  while (G_UNLIKELY (number - chunk->first >= chunk->n_rows))
    chunk++;
  return (OdmJoinStep){ chunk, &chunk->rows[number - chunk->first], .number = number };
}
