#include "read/formats/runs.h"

#ifdef __x86_64__

#include <immintrin.h>
#include <string.h>

#define AVX2 __attribute__ ((target ("avx2,bmi,bmi2,popcnt")))

/* Where the tags of four float64s lie in 32 bytes. */
#define FOUR_TAGS 0x08040201U

static inline AVX2 __m256i
equal_bytes (const uint8_t *at, uint8_t tag)
{
  return _mm256_cmpeq_epi8 (_mm256_loadu_si256 ((const __m256i *) at),
                            _mm256_set1_epi8 ((char) tag));
}

static inline AVX2 __m256i
float64_tags (const uint8_t *at, size_t item)
{
  return equal_bytes (at + item * ODM_FLOAT64_SIZE, ODM_FLOAT64_TAG);
}

static inline AVX2 int
are_four_tags (__m256i equal)
{
  return ((uint32_t) _mm256_movemask_epi8 (equal) & FOUR_TAGS) == FOUR_TAGS;
}

/* The last step overlaps the one before, here and below, which spares a loop over the rest. */
static inline size_t
step_start (size_t count, size_t step, size_t most)
{
  return count + step <= most ? count : most - step;
}

static AVX2 size_t
count_float64s (const uint8_t *at, size_t most)
{
  size_t count = 0;
  while (most >= 16 && count < most) {
    size_t first = step_start (count, 16, most);
    if (!are_four_tags (float64_tags (at, first) & float64_tags (at, first + 4)
                        & float64_tags (at, first + 8) & float64_tags (at, first + 12)))
      break;
    count = first + 16;
  }
  return count == most
             ? most
             : count + odm_runs_plain.count_float64s (at + count * ODM_FLOAT64_SIZE, most - count);
}

static inline AVX2 __m128i
two_payloads (const uint8_t *at)
{
  /* The first 16 bytes hold payload 0 at the front; those one on hold payload 1 at the back. */
  return _mm_blend_epi32 (_mm_loadu_si128 ((const __m128i *) (at + 1)),
                          _mm_loadu_si128 ((const __m128i *) (at + 2)), 0xc);
}

static AVX2 size_t
read_float64_ids (const uint8_t *at, size_t most, int64_t *ids)
{
  const __m256i swap = _mm256_set_epi64x (0x08090a0b0c0d0e0f, 0x0001020304050607,
                                          0x08090a0b0c0d0e0f, 0x0001020304050607);
  const __m256d magic = _mm256_set1_pd (0x1p52);
  size_t count = 0;
  while (most >= 4 && count < most) {
    size_t first = step_start (count, 4, most);
    const uint8_t *item = at + first * ODM_FLOAT64_SIZE;
    __m256i payloads = _mm256_set_m128i (two_payloads (item + 18), two_payloads (item));
    __m256d reals = _mm256_castsi256_pd (_mm256_shuffle_epi8 (payloads, swap));
    /* Adding 2^52 rounds to a whole number and leaves it in the low bits. */
    __m256d shifted = _mm256_add_pd (reals, magic);
    __m256i whole = _mm256_castpd_si256 (_mm256_xor_pd (shifted, magic));
    __m256d changed = _mm256_cmp_pd (_mm256_sub_pd (shifted, magic), reals, _CMP_NEQ_UQ);
    __m256i wrong = _mm256_srli_epi64 (whole, 52) | _mm256_castpd_si256 (changed);
    if (!_mm256_testz_si256 (wrong, wrong) || !are_four_tags (float64_tags (at, first)))
      break;
    _mm256_storeu_si256 ((__m256i *) (ids + first), whole);
    count = first + 4;
  }
  return count == most ? most
                       : count
                             + odm_runs_plain.read_float64_ids (at + count * ODM_FLOAT64_SIZE,
                                                                most - count, ids + count);
}

static inline AVX2 uint64_t
tag_bits (const uint8_t *at, uint8_t tag)
{
  return (uint32_t) _mm256_movemask_epi8 (equal_bytes (at, tag))
         | (uint64_t) (uint32_t) _mm256_movemask_epi8 (equal_bytes (at + 32, tag)) << 32;
}

/* Twelve ids of 16 or 32 bits lie within 64 bytes. Their widths are as good as random, so they are
 * found with bit masks instead of branches. Returns the bytes taken, or 0. */
static inline AVX2 size_t
read_twelve_uints (const uint8_t *at, int64_t *ids)
{
  uint64_t starts =
      odm_find_uint_starts (tag_bits (at, ODM_UINT32_TAG), tag_bits (at, ODM_UINT16_TAG));
  if (_mm_popcnt_u64 (starts) <= 12)
    return 0;
#pragma GCC unroll 12
  for (int i = 0; i < 12; i++, starts = _blsr_u64 (starts)) {
    const uint8_t *item = at + _tzcnt_u64 (starts);
    uint32_t bits;
    memcpy (&bits, item + 1, sizeof bits);
    /* The low bit tells the two tags apart. */
    ids[i] = __builtin_bswap32 (bits) >> (*item << 4 & 31);
  }
  return _tzcnt_u64 (starts);
}

static AVX2 size_t
read_uint_ids (const uint8_t **at, const uint8_t *end, size_t most, int64_t *ids)
{
  size_t count = 0;
  while (most - count >= 12 && end - *at >= 64) {
    size_t taken = read_twelve_uints (*at, ids + count);
    *at += taken;
    size_t n_read = taken ? 12 : odm_runs_plain.read_uint_ids (at, end, 12, ids + count);
    count += n_read;
    if (n_read < 12)
      return count;
  }
  return count + odm_runs_plain.read_uint_ids (at, end, most - count, ids + count);
}

const OdmRuns odm_runs_avx2 = { "avx2", count_float64s, read_float64_ids, read_uint_ids };

#endif
