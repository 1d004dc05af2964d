/* The fewest digits that read back as the same double. C has no call for that, and C++ has. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#define ODM_LONGEST_DIGITS 32

/* Writes a finite number, with an exponent where %.15g has one. Returns the end of the text. */
char *odm_print_digits (char text[ODM_LONGEST_DIGITS], double number);
char *odm_print_float32_digits (char text[ODM_LONGEST_DIGITS], float number);

#ifdef __cplusplus
}
#endif
