/* What the cells of a table hold: lists of ids, and numbers as locales write them. */
#pragma once

#include "read/dialect/values/decimals.h"
#include "read/records.h"

/* How a table writes its numbers, as far as its rows have shown. */
typedef struct {
  char decimal_mark;
  gboolean has_relied_on_mark; /* to read a number like 1.260 */
  gboolean groups_by_commas;   /* other cells have shown that 1,260 has thousands */
} OdmNumberStyle;

/* Sets a field of the current record. A list is like [1, 2], ['a', 'b'], {1,2}, [1 2] or 1,2. A
 * number that can only be read with the other decimal mark changes the style, and one that could
 * mean two things fails. */
gboolean odm_cell_read (OdmText cell, const OdmKey *key, OdmNumberStyle *style, OdmRecords *records,
                        GError **error);

/* The same for nearly every cell: a number that has one reading. Returns whether it was such. */
static ODM_ALWAYS_INLINE gboolean
odm_cell_read_plain (OdmText cell, const OdmKey *key, const OdmNumberStyle *style,
                     OdmRecords *records)
{
  OdmDecimal decimal;
  OdmValue value;
  if (key->type >= ODM_HOLDS_POINT || !odm_decimal_scan_whole (&decimal, cell)
      || decimal.has_exponent | decimal.has_overflowed)
    return FALSE;
  if (key->type == ODM_HOLDS_ID ? decimal.has_point || *cell.at <= '0'
      : decimal.has_point
          ? style->decimal_mark != '.' || (decimal.n_decimals == 3 && !style->has_relied_on_mark)
          : *cell.at == '+')
    return FALSE;
  odm_decimal_to_value (&decimal, &value);
  odm_records_set (records, key, &value);
  return TRUE;
}

/* The decimal mark that a cell shows, if it is a number that has no other reading; or 0. */
char odm_cell_find_decimal_mark (OdmText cell);

/* Reads 1.234,5 or the like, given which mark is the decimal one. */
gboolean odm_cell_parse_number (OdmText text, char decimal_mark, OdmValue *value);

/* Whether a string in a format that has lists is meant for one: it has a separator, a bracket, or
 * only whole numbers. */
gboolean odm_text_could_be_ids (OdmText text);

/* Reads the string in the current record's cell as such a list. What is none stays a string. */
void odm_cell_read_string_of_ids (OdmCell *cell, OdmRecords *records);

/* Whether the cell opens a list and does not close it. */
gboolean odm_cell_is_unclosed (OdmText cell);
