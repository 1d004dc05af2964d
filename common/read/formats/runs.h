/* The inner loops of the MessagePack scanner: runs of numbers that are encoded alike.
 *
 * Each takes as many of the next `most` items as suit it and returns how many that was. The plain
 * versions define the result. These files need only libc, so they are easy to cross-compile. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ODM_FLOAT64_TAG 0xcb
#define ODM_FLOAT64_SIZE 9
#define ODM_UINT16_TAG 0xcd
#define ODM_UINT32_TAG 0xce

typedef struct {
  const char *name;

  /* Float64s. `most` of them must fit in the bytes at hand, here and below. */
  size_t (*count_float64s) (const uint8_t *at, size_t most);

  /* Float64s that are whole and below 2^53 in size. */
  size_t (*read_float64_ids) (const uint8_t *at, size_t most, int64_t *ids);

  /* Unsigned integers of up to 32 bits, which must end by `end`. Moves *at past them. */
  size_t (*read_uint_ids) (const uint8_t **at, const uint8_t *end, size_t most, int64_t *ids);
} OdmRuns;

extern const OdmRuns odm_runs_plain, odm_runs_avx2, odm_runs_avx512, odm_runs_neon;

static inline uint64_t
odm_uint_successors (uint64_t starts, uint64_t wide, uint64_t narrow)
{
  return 1 | (starts & wide) << 5 | (starts & narrow) << 3;
}

/* Given a bit for each of 64 bytes that equals the tag of a uint32 or of a uint16: where the items
 * from byte 0 on start, up to the first of another kind. A payload byte may look like a tag, so
 * each round drops the starts that follow no other item. It may stop after 12 items. */
static inline uint64_t
odm_find_uint_starts (uint64_t wide, uint64_t narrow)
{
  /* Ids are mostly of one width. A branch that is guessed lets the next bytes be loaded at once. */
  const uint64_t narrow_16 = 0x249249249249, wide_12 = 0x84210842108421;
  if ((narrow & narrow_16) == narrow_16)
    return narrow_16 << 3 | 1;
  if ((wide & wide_12) == wide_12)
    return wide_12 << 5 | 1;
  uint64_t starts =
      odm_uint_successors (odm_uint_successors (UINT64_MAX, wide, narrow), wide, narrow);
  for (uint64_t fewer; (fewer = odm_uint_successors (starts, wide, narrow)) != starts;)
    starts = fewer;
  return starts;
}

/* The versions that this processor can run, fastest first, then NULL. */
const OdmRuns *const *odm_runs_available (void);
