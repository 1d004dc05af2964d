#include "digits.h"

#include <charconv>
#include <cmath>

template <typename Float>
static char *
print (char text[ODM_LONGEST_DIGITS], Float number)
{
  double size = std::fabs (number);
  bool is_fixed = size == 0 || (size >= 1e-4 && size < 1e15);
  return std::to_chars (text, text + ODM_LONGEST_DIGITS, number,
                        is_fixed ? std::chars_format::fixed : std::chars_format::scientific)
      .ptr;
}

char *
odm_print_digits (char text[ODM_LONGEST_DIGITS], double number)
{
  return print (text, number);
}

char *
odm_print_float32_digits (char text[ODM_LONGEST_DIGITS], float number)
{
  return print (text, number);
}
