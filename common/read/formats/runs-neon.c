#include "read/formats/runs.h"

#ifdef __aarch64__

#include <arm_neon.h>

/* One table look-up gathers the tags of eight float64s, which span 64 bytes. */
static size_t
count_float64s (const uint8_t *at, size_t most)
{
  const uint8x8_t places = { 0, 9, 18, 27, 36, 45, 54, 63 };
  size_t count = 0;
  for (; most - count >= 8; count += 8, at += 8 * ODM_FLOAT64_SIZE) {
    uint8x8_t tags = vqtbl4_u8 (vld1q_u8_x4 (at), places);
    if (vminv_u8 (vceq_u8 (tags, vdup_n_u8 (ODM_FLOAT64_TAG))) == 0)
      break;
  }
  return count + odm_runs_plain.count_float64s (at, most - count);
}

static size_t
read_float64_ids (const uint8_t *at, size_t most, int64_t *ids)
{
  size_t count = 0;
  for (; most - count >= 2; count += 2, at += 2 * ODM_FLOAT64_SIZE) {
    uint8x16_t payloads = vcombine_u8 (vld1_u8 (at + 1), vld1_u8 (at + 1 + ODM_FLOAT64_SIZE));
    float64x2_t reals = vreinterpretq_f64_u8 (vrev64q_u8 (payloads));
    uint64x2_t fit =
        vandq_u64 (vceqq_f64 (vrndq_f64 (reals), reals), vcaltq_f64 (reals, vdupq_n_f64 (0x1p53)));
    if (at[0] != ODM_FLOAT64_TAG || at[ODM_FLOAT64_SIZE] != ODM_FLOAT64_TAG
        || vminvq_u32 (vreinterpretq_u32_u64 (fit)) == 0)
      break;
    vst1q_s64 (ids + count, vcvtq_s64_f64 (reals));
  }
  return count + odm_runs_plain.read_float64_ids (at, most - count, ids + count);
}

/* Four uint32s span 20 bytes; a table look-up swaps their bytes. */
static int
read_four_uint32s (const uint8_t *at, int64_t *ids)
{
  const uint8x16_t places = { 4, 3, 2, 1, 9, 8, 7, 6, 14, 13, 12, 11, 19, 18, 17, 16 };
  const uint8x8_t tag_places = { 0, 5, 10, 15, 0, 0, 0, 0 };
  uint8x16x2_t bytes = vld1q_u8_x2 (at);
  if (vminv_u8 (vceq_u8 (vqtbl2_u8 (bytes, tag_places), vdup_n_u8 (ODM_UINT32_TAG))) == 0)
    return 0;
  uint32x4_t four = vreinterpretq_u32_u8 (vqtbl2q_u8 (bytes, places));
  vst1q_s64 (ids, vreinterpretq_s64_u64 (vmovl_u32 (vget_low_u32 (four))));
  vst1q_s64 (ids + 2, vreinterpretq_s64_u64 (vmovl_high_u32 (four)));
  return 1;
}

static size_t
read_uint_ids (const uint8_t **at, const uint8_t *end, size_t most, int64_t *ids)
{
  size_t count = 0;
  for (; most - count >= 4 && end - *at >= 32; count += 4) {
    if (read_four_uint32s (*at, ids + count)) {
      *at += 20;
      continue;
    }
    size_t n_read = odm_runs_plain.read_uint_ids (at, end, 4, ids + count);
    if (n_read < 4)
      return count + n_read;
  }
  return count + odm_runs_plain.read_uint_ids (at, end, most - count, ids + count);
}

const OdmRuns odm_runs_neon = { "neon", count_float64s, read_float64_ids, read_uint_ids };

#endif
