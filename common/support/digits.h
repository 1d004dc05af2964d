/* The fewest digits that read back as the same double. C has no call for that, and C++ has. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ODM_LONGEST_DIGITS 32

/* Writes a finite number, with an exponent where %.15g has one. Returns the end of the text. */
char *odm_print_digits (char text[ODM_LONGEST_DIGITS], double number);
char *odm_print_float32_digits (char text[ODM_LONGEST_DIGITS], float number);

#define ODM_EIGHT_ZEROS UINT64_C (0x3030303030303030)

/* The eight digits of a number below 10^8, one a byte, the first in the lowest. Each step divides
 * all of its lanes by one multiplication. */
static inline uint64_t
odm_split_digits (uint32_t number)
{
  uint64_t fours = number / 10000 | (uint64_t) (number % 10000) << 32;
  uint64_t hundreds = fours * 10486 >> 20 & UINT64_C (0x0000007f0000007f);
  uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  uint64_t tens = twos * 103 >> 10 & UINT64_C (0x000f000f000f000f);
  return tens | (twos - 10 * tens) << 8;
}

#ifdef __cplusplus
}
#endif
