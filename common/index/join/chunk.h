/* What the bulk join works on. The CPU and the GPU both compile this.
 *
 * The join answers rows against each other under neighbours=past, without an index. Each end of a
 * row is a place, which has some keys that it asks for as a query, and some that it is listed under
 * as a past trip. Two ends match if those share a key, and they never share two. So the join is a
 * sum of rounds, in each of which every query asks for just one key. */
#pragma once

#include "index/query.h"

#define ODM_MOST_ASKED_KEYS 3

typedef enum {
  ODM_JOIN_START,
  ODM_JOIN_END,
  ODM_JOIN_N_ENDS
} OdmJoinEnd;

/* How many keys each place has. Keys are numbered from 1 for each end, and 0 is none. */
typedef struct {
  guint n_asked, n_listed;
} OdmJoinShape;

typedef struct {
  double depart; /* NaN unless it is a query */
  double finish; /* NaN unless it is a past trip */
  gint64 log_eta;
  guint32 places[ODM_JOIN_N_ENDS];
} OdmJoinRow;

/* `first` is above `last` if there are no times. */
typedef struct {
  double first, last;
} OdmTimeBounds;

/* One batch. Its rows and then its places' keys lie in one piece of memory. */
typedef struct {
  const OdmJoinRow *rows;
  gsize n_rows, size;
  gsize first; /* the rows of the chunks before it, in an OdmJoinRows */
  OdmTimeBounds departs, finishes;
  gboolean departs_ascend;
} OdmJoinChunk;

typedef struct {
  OdmJoinChunk *chunks;
  gsize n_chunks, n_rows;
} OdmJoinRows;

/* Sums are added as lanes between which nothing carries: by vectors on the CPU, and by atomics on a
 * GPU. The last two, the halves of the squares, are left out unless somebody wants them. */
#define ODM_FEWEST_LANES 2
#define ODM_MOST_LANES 4

typedef struct {
  OdmJoinShape shape;
  gsize n_keys[ODM_JOIN_N_ENDS]; /* with 0 */
  const OdmRule *rules;          /* they differ only in max_age */
  gsize n_rules, n_lanes;
  OdmJoinRows queries, trips;
  guint64 *answers; /* to be set: by query, rule and lane */
} OdmJoinPass;

/* The keys that a row asks for at one end. Those that it is listed under follow. */
ODM_SHARED const guint32 *
odm_join_chunk_get_keys (const OdmJoinChunk *chunk, OdmJoinShape shape, const OdmJoinRow *row,
                         OdmJoinEnd end)
{
  return (const guint32 *) (chunk->rows + chunk->n_rows)
         + (gsize) row->places[end] * (shape.n_asked + shape.n_listed);
}

ODM_SHARED void
odm_sums_to_lanes (OdmSums sums, guint64 lanes[ODM_MOST_LANES])
{
  lanes[0] = sums.count;
  lanes[1] = sums.log_sum;
  lanes[2] = (guint32) sums.squares_low;
  lanes[3] = sums.squares_high << 32 | sums.squares_low >> 32;
}

ODM_SHARED OdmSums
odm_sums_from_lanes (const guint64 lanes[ODM_MOST_LANES])
{
  OdmSums sums = { lanes[0], lanes[1], lanes[2], 0 };
  odm_add_128 (&sums.squares_low, &sums.squares_high, lanes[3] << 32, lanes[3] >> 32);
  return sums;
}

ODM_SHARED gsize
odm_join_pass_count_lanes (const OdmJoinPass *pass)
{
  return pass->queries.n_rows * pass->n_rules * pass->n_lanes;
}

static inline OdmRule
odm_join_pass_find_longest_rule (const OdmJoinPass *pass)
{
  OdmRule longest = *pass->rules;
  for (gsize rule = 1; rule < pass->n_rules; rule++)
    longest.max_age = MAX (longest.max_age, pass->rules[rule].max_age);
  return longest;
}
