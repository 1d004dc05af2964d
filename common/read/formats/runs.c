#include "read/formats/runs.h"

#include <endian.h>
#include <math.h>
#include <string.h>

static size_t
count_float64s (const uint8_t *at, size_t most)
{
  size_t count = 0;
  while (count < most && at[count * ODM_FLOAT64_SIZE] == ODM_FLOAT64_TAG)
    count++;
  return count;
}

static size_t
read_float64_ids (const uint8_t *at, size_t most, int64_t *ids)
{
  size_t count = 0;
  for (; count < most && *at == ODM_FLOAT64_TAG; at += ODM_FLOAT64_SIZE) {
    uint64_t bits;
    double real;
    memcpy (&bits, at + 1, sizeof bits);
    bits = be64toh (bits);
    memcpy (&real, &bits, sizeof real);
    if (!(fabs (real) < 0x1p53) || real != (double) (int64_t) real)
      break;
    ids[count++] = (int64_t) real;
  }
  return count;
}

static size_t
read_uint_ids (const uint8_t **at, const uint8_t *end, size_t most, int64_t *ids)
{
  const uint8_t *item = *at;
  size_t count = 0;
  for (; count < most && item < end; count++) {
    if (*item == ODM_UINT32_TAG && end - item >= 5) {
      uint32_t bits;
      memcpy (&bits, item + 1, sizeof bits);
      ids[count] = be32toh (bits);
      item += 5;
    } else if (*item == ODM_UINT16_TAG && end - item >= 3) {
      ids[count] = item[1] << 8 | item[2];
      item += 3;
    } else if (*item == 0xcc && end - item >= 2) {
      ids[count] = item[1];
      item += 2;
    } else if (*item < 0x80) {
      ids[count] = *item++;
    } else {
      break;
    }
  }
  *at = item;
  return count;
}

const OdmRuns odm_runs_plain = { "plain", count_float64s, read_float64_ids, read_uint_ids };

const OdmRuns *const *
odm_runs_available (void)
{
#if defined(__x86_64__)
  static const OdmRuns *const all[] = { &odm_runs_avx512, &odm_runs_avx2, &odm_runs_plain, NULL };
  if (!__builtin_cpu_supports ("avx2") || !__builtin_cpu_supports ("bmi2"))
    return all + 2;
  return __builtin_cpu_supports ("avx512bw") && __builtin_cpu_supports ("avx512dq")
                 && __builtin_cpu_supports ("avx512vbmi") && __builtin_cpu_supports ("avx512vbmi2")
             ? all
             : all + 1;
#elif defined(__aarch64__)
  static const OdmRuns *const all[] = { &odm_runs_neon, &odm_runs_plain, NULL };
  return all;
#else
  static const OdmRuns *const all[] = { &odm_runs_plain, NULL };
  return all;
#endif
}
