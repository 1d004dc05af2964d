/* Goes through some places of a list. Its rows lie far apart, and so do their keys. So it
 * prefetches each row some steps ahead, and the row's keys half as many. */
#pragma once

#include "index/join/lists.h"
#include "support/memory.h"

#define ODM_STEPS_AHEAD 32

typedef struct {
  const OdmJoinLists *lists;
  OdmRange places;
  OdmJoinStep *ahead; /* room for ODM_STEPS_AHEAD */
} OdmJoinWalk;

static inline void
odm_join_walk_find_row (const OdmJoinWalk *walk, gsize place)
{
  OdmJoinStep *step = &walk->ahead[place % ODM_STEPS_AHEAD];
  *step = odm_join_lists_find (walk->lists, walk->lists->numbers[place]);
  odm_prefetch (step->row);
}

static inline void
odm_join_walk_find_keys (const OdmJoinWalk *walk, gsize place)
{
  OdmJoinStep *step = &walk->ahead[place % ODM_STEPS_AHEAD];
  OdmJoinShape shape = walk->lists->shape;
  odm_prefetch (step->keys = odm_join_chunk_get_keys (step->chunk, shape, step->row, ODM_JOIN_END));
  odm_prefetch (step->keys + shape.n_asked + shape.n_listed - 1);
}

static inline void
odm_join_walk_begin (const OdmJoinWalk *walk)
{
  OdmRange places = walk->places;
  for (gsize at = places.begin; at < MIN (places.begin + ODM_STEPS_AHEAD, places.end); at++)
    odm_join_walk_find_row (walk, at);
  for (gsize at = places.begin; at < MIN (places.begin + ODM_STEPS_AHEAD / 2, places.end); at++)
    odm_join_walk_find_keys (walk, at);
}

/* Once for each of its places, in order. */
static inline __attribute__ ((always_inline)) OdmJoinStep
odm_join_walk_take (const OdmJoinWalk *walk, gsize place)
{
  OdmJoinStep step = walk->ahead[place % ODM_STEPS_AHEAD];
  if (place + ODM_STEPS_AHEAD < walk->places.end)
    odm_join_walk_find_row (walk, place + ODM_STEPS_AHEAD);
  if (place + ODM_STEPS_AHEAD / 2 < walk->places.end)
    odm_join_walk_find_keys (walk, place + ODM_STEPS_AHEAD / 2);
  return step;
}
