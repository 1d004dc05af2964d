/* Masked loads and stores touch only the bytes asked for, so short runs and the ends of long ones
 * need no loop of their own. */
#include "read/formats/runs.h"

#ifdef __x86_64__

#include <immintrin.h>

#define AVX512 __attribute__ ((target ("avx512bw,avx512dq,avx512vbmi,avx512vbmi2,bmi,bmi2,popcnt")))

/* Where the tags of eight float64s lie in 64 bytes. */
#define EIGHT_TAGS 0x8040201008040201U

static inline size_t
at_most (size_t count, size_t limit)
{
  return count < limit ? count : limit;
}

/* All 64 for a count of 64 to 255. */
static inline AVX512 uint64_t
low_bits (size_t count)
{
  return _bzhi_u64 (UINT64_MAX, (unsigned) count);
}

static inline AVX512 uint64_t
wrong_tags (__m512i bytes, uint64_t places)
{
  return _mm512_mask_cmpneq_epi8_mask (places, bytes, _mm512_set1_epi8 ((char) ODM_FLOAT64_TAG));
}

/* Looks at up to eight items, from `first` on. */
static inline AVX512 uint64_t
wrong_tags_from (const uint8_t *at, size_t first, size_t most)
{
  first = at_most (first, most);
  uint64_t places = EIGHT_TAGS & low_bits (at_most (most - first, 8) * ODM_FLOAT64_SIZE);
  return wrong_tags (_mm512_maskz_loadu_epi8 (places, at + first * ODM_FLOAT64_SIZE), places);
}

static inline AVX512 __m512i
not_tags (const uint8_t *at, size_t first)
{
  return _mm512_xor_si512 (_mm512_loadu_si512 (at + first * ODM_FLOAT64_SIZE),
                           _mm512_set1_epi8 ((char) ODM_FLOAT64_TAG));
}

static AVX512 size_t
count_float64s (const uint8_t *at, size_t most)
{
  if (most <= 16 && !(wrong_tags_from (at, 0, most) | wrong_tags_from (at, 8, most)))
    return most;
  if (most < 8)
    return odm_runs_plain.count_float64s (at, most);
  /* Steps that would pass the end look at the last eight items again. */
  size_t count = 0, last = most - 8;
  for (; count < most; count += 32) {
    __m512i wrong = _mm512_or_si512 (_mm512_or_si512 (not_tags (at, at_most (count, last)),
                                                      not_tags (at, at_most (count + 8, last))),
                                     _mm512_or_si512 (not_tags (at, at_most (count + 16, last)),
                                                      not_tags (at, at_most (count + 24, last))));
    if (_mm512_test_epi8_mask (wrong, wrong) & EIGHT_TAGS)
      return count + odm_runs_plain.count_float64s (at + count * ODM_FLOAT64_SIZE, most - count);
  }
  return most;
}

static AVX512 size_t
read_float64_ids (const uint8_t *at, size_t most, int64_t *ids)
{
  /* Each payload backwards. The last lies in the second load, which starts eight bytes on. */
  const __m512i payloads = _mm512_set_epi64 (
      0x78797a7b7c7d7e7f, 0x3738393a3b3c3d3e, 0x2e2f303132333435, 0x25262728292a2b2c,
      0x1c1d1e1f20212223, 0x131415161718191a, 0x0a0b0c0d0e0f1011, 0x0102030405060708);
  for (size_t count = 0; count < most; count += 8, at += (size_t) 8 * ODM_FLOAT64_SIZE) {
    size_t n_items = at_most (most - count, 8), size = n_items * ODM_FLOAT64_SIZE;
    __m512i front = _mm512_maskz_loadu_epi8 (low_bits (size), at),
            back = _mm512_maskz_loadu_epi8 (low_bits (size - 8), at + 8);
    __m512d reals = _mm512_castsi512_pd (_mm512_permutex2var_epi8 (front, payloads, back));
    __m512i whole = _mm512_cvttpd_epi64 (reals);
    __mmask8 is_small =
        _mm512_cmp_pd_mask (_mm512_abs_pd (reals), _mm512_set1_pd (0x1p53), _CMP_LT_OQ);
    __mmask8 is_id =
        _mm512_mask_cmp_pd_mask (is_small, _mm512_cvtepi64_pd (whole), reals, _CMP_EQ_OQ);
    /* Items past the end were loaded as 0, which is an id. */
    if (is_id != 0xff || wrong_tags (front, EIGHT_TAGS & low_bits (size)))
      return count + odm_runs_plain.read_float64_ids (at, most - count, ids + count);
    _mm512_mask_storeu_epi64 (ids + count, (__mmask8) low_bits (n_items), whole);
  }
  return most;
}

/* Reads up to 16 ids of 16 or 32 bits from the next 64 bytes, and returns how many. */
static inline AVX512 size_t
read_some_uints (const uint8_t **at, const uint8_t *end, size_t most, int64_t *ids)
{
  const __m512i byte_numbers = _mm512_set_epi64 (
      0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
      0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
  size_t size = at_most ((size_t) (end - *at), 64);
  __m512i bytes = _mm512_maskz_loadu_epi8 (low_bits (size), *at);
  uint64_t wide = _mm512_cmpeq_epi8_mask (bytes, _mm512_set1_epi8 ((char) ODM_UINT32_TAG));
  uint64_t narrow = _mm512_cmpeq_epi8_mask (bytes, _mm512_set1_epi8 ((char) ODM_UINT16_TAG));
  uint64_t starts = odm_find_uint_starts (wide, narrow) & low_bits (size + 1);
  size_t count = at_most ((size_t) _mm_popcnt_u64 (starts) - 1, at_most (most, 16));

  __m512i places = _mm512_cvtepu8_epi32 (
      _mm512_castsi512_si128 (_mm512_maskz_compress_epi8 (starts, byte_numbers)));
  __m512i backwards = _mm512_add_epi32 (_mm512_mullo_epi32 (places, _mm512_set1_epi32 (0x01010101)),
                                        _mm512_set1_epi32 (0x01020304));
  __m512i values = _mm512_permutexvar_epi8 (backwards, bytes);
  values = _mm512_mask_srli_epi32 (values, (__mmask16) _pext_u64 (narrow, starts), values, 16);
  _mm512_mask_storeu_epi64 (ids, (__mmask8) low_bits (count),
                            _mm512_cvtepu32_epi64 (_mm512_castsi512_si256 (values)));
  _mm512_mask_storeu_epi64 (ids + at_most (count, 8), (__mmask8) (low_bits (count) >> 8),
                            _mm512_cvtepu32_epi64 (_mm512_extracti64x4_epi64 (values, 1)));
  *at += _tzcnt_u64 (_pdep_u64 ((uint64_t) 1 << count, starts));
  return count;
}

static AVX512 size_t
read_uint_ids (const uint8_t **at, const uint8_t *end, size_t most, int64_t *ids)
{
  size_t count = 0;
  for (size_t n_read = 1; count < most && n_read > 0; count += n_read) {
    n_read = read_some_uints (at, end, most - count, ids + count);
    if (n_read == 0)
      n_read = odm_runs_plain.read_uint_ids (at, end, at_most (most - count, 8), ids + count);
  }
  return count;
}

const OdmRuns odm_runs_avx512 = { "avx512", count_float64s, read_float64_ids, read_uint_ids };

#endif
