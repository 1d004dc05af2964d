#include "read/formats/arrow-typed.h"

#include "read/dialect/values/times.h"
#include "read/formats/arrow-cells.h"
#include "support/count.h"

static guint64
find_present (const OdmArrowView *view, gsize first, gsize count)
{
  guint64 present = view->validity ? 0 : G_MAXUINT64;
  for (gsize i = 0; view->validity && i < count; i++)
    present |= (guint64) odm_arrow_view_has_value (view, first + i) << i;
  return present;
}

static gboolean
load_integers (const OdmArrowView *view, gsize at, gsize count, gint64 *integers)
{
  gconstpointer buffer = view->buffers[1];
  gsize width = view->width;
  if (view->kind == ODM_ARROW_SIGNED && width == sizeof (gint64))
    memcpy (integers, (const guint8 *) buffer + at * width, count * width);
  else if (view->kind == ODM_ARROW_SIGNED)
    for (gsize i = 0; i < count; i++)
      integers[i] = odm_arrow_load_signed (buffer, width, at + i);
  else if (width < sizeof (gint64))
    for (gsize i = 0; i < count; i++)
      integers[i] = (gint64) odm_arrow_load_unsigned (buffer, width, at + i);
  return view->kind == ODM_ARROW_SIGNED || width < sizeof (gint64);
}

/* Returns the kind of the values, or nil if they are none of these. */
static OdmValueKind
load_numbers (const OdmArrowView *view, gsize at, gsize count, double *numbers)
{
  gconstpointer buffer = view->kind == ODM_ARROW_FLOAT ? view->buffers[1] : NULL;
  if (buffer && view->width == sizeof (double)) {
    memcpy (numbers, (const guint8 *) buffer + at * sizeof (double), count * sizeof (double));
    return view->is_local ? ODM_VALUE_LOCAL_TIME : ODM_VALUE_FLOAT64;
  }
  if (buffer) {
    for (gsize i = 0; i < count; i++)
      numbers[i] = ODM_ARROW_LOAD (float, buffer, at + i);
    return ODM_VALUE_FLOAT32;
  }
  if (view->kind != ODM_ARROW_TIME
      && (view->kind != ODM_ARROW_DURATION || view->width > sizeof (gint64)))
    return ODM_VALUE_NIL;
  for (gsize i = 0; i < count; i++)
    numbers[i] = odm_arrow_get_seconds (view, at + i);
  return view->kind == ODM_ARROW_DURATION ? ODM_VALUE_DURATION
         : view->is_local                 ? ODM_VALUE_LOCAL_TIME
                                          : ODM_VALUE_TIMESTAMP;
}

static gboolean
are_plain (const double *numbers, gsize count, OdmFieldType type, const OdmArrowView *view)
{
  if (type != ODM_HOLDS_TIME)
    return odm_count_between (numbers, count, -ODM_NUMBER_LIMIT, ODM_NUMBER_LIMIT) == count;
  if (view->kind == ODM_ARROW_FLOAT && view->width == sizeof (float))
    return FALSE; /* it may have lost digits */
  return view->kind == ODM_ARROW_TIME
             ? odm_count_between (numbers, count, ODM_FIRST_TIME, ODM_LAST_TIME) == count
             : odm_numbers_are_plain_times (numbers, count);
}

gboolean
odm_arrow_set_typed (OdmRecords *records, const OdmKey *key, const OdmArrowView *view, gsize first,
                     gsize count)
{
  OdmCells *column = &records->columns[key->field];
  gsize at = view->offset + first;
  gint64 integers[ODM_MOST_RECORDS] = { 0 };
  OdmValueKind kind = ODM_VALUE_NIL;
  if (view->kind == ODM_ARROW_SIGNED || view->kind == ODM_ARROW_UNSIGNED)
    kind = load_integers (view, at, count, integers) ? ODM_VALUE_SIGNED : ODM_VALUE_NIL;
  else if (key->type != ODM_HOLDS_ID)
    kind = load_numbers (view, at, count, column->numbers);
  if (kind == ODM_VALUE_NIL || count == 0)
    return FALSE;
  guint64 present = find_present (view, first, count),
          absent = ~present & G_MAXUINT64 >> (ODM_MOST_RECORDS - count);
  if (key->type == ODM_HOLDS_ID) {
    for (gsize i = 0; i < count; i++)
      column->ids[i] = (OdmId){ .form = ODM_ID_SIGNED, .key = integers[i] };
  } else {
    double *numbers = column->numbers;
    for (gsize i = 0; kind == ODM_VALUE_SIGNED && i < count; i++)
      numbers[i] = (double) integers[i];
    ODM_FOR_BITS (i, absent)
      numbers[i] = 0;
    if (!are_plain (numbers, count, key->type, view))
      return FALSE;
    for (gsize i = 0; kind == ODM_VALUE_LOCAL_TIME && records->schema->zone && i < count; i++)
      numbers[i] = odm_zone_from_local (records->schema->zone, numbers[i]);
    ODM_FOR_BITS (i, absent)
      numbers[i] = NAN;
  }
  odm_records_set_typed (records, key, kind, present);
  return TRUE;
}
