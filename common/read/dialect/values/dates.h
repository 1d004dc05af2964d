/* Dates and clocks as text spells them. */
#pragma once

#include "read/dialect/values/text.h"
#include "support/settings.h"

/* Seconds since 1970, or for a clock since midnight. They are NaN if it is no time. */
typedef struct {
  double seconds;
  gboolean is_local; /* it has no zone */
} OdmWrittenTime;

/* A date, with any clock and offset. Without an order, its month must be beyond doubt. */
OdmWrittenTime odm_text_to_time (OdmText text, OdmDateOrder order);

/* Like 8:05, 08:05:30.5+02:00 or 8:05 PM. A timetable's hours may go on into the next day. */
OdmWrittenTime odm_text_to_clock (OdmText text);

/* NaN if there is no such day. */
double odm_find_midnight (int year, int month, int day);

/* Spares most values the call below. */
static inline gboolean
odm_value_may_need_order (const OdmValue *value)
{
  return value->kind == ODM_VALUE_STRING && value->size >= strlen ("3/4/17")
         && !(odm_is_digit (value->text[1]) && odm_is_digit (value->text[2]));
}

/* Whether it is a date that starts with its day and month, as two different numbers. If only one
 * order can be meant, sets that. */
gboolean odm_text_needs_order (OdmText text, OdmDateOrder *shown);
