/* The value in one cell of an Arrow array. `at` counts from the start of its buffers. */
#pragma once

#include "read/formats/arrow-view.h"

#define ODM_ARROW_DAY 86400
#define ODM_ARROW_LONGEST_INLINE_TEXT 12

/* Arrow only recommends alignment. */
#define ODM_ARROW_LOAD(type, buffer, at)                                                           \
  (((const struct __attribute__ ((packed)) { type value; } *) (buffer))[at].value)

static inline gint64
odm_arrow_load_signed (gconstpointer buffer, gsize width, gsize at)
{
  return width == 8   ? ODM_ARROW_LOAD (gint64, buffer, at)
         : width == 4 ? ODM_ARROW_LOAD (gint32, buffer, at)
         : width == 2 ? ODM_ARROW_LOAD (gint16, buffer, at)
                      : ODM_ARROW_LOAD (gint8, buffer, at);
}

static inline guint64
odm_arrow_load_unsigned (gconstpointer buffer, gsize width, gsize at)
{
  return width == 8   ? ODM_ARROW_LOAD (guint64, buffer, at)
         : width == 4 ? ODM_ARROW_LOAD (guint32, buffer, at)
         : width == 2 ? ODM_ARROW_LOAD (guint16, buffer, at)
                      : ODM_ARROW_LOAD (guint8, buffer, at);
}

/* Nanoseconds do not fit a double, so the whole seconds are taken out first. */
static inline double
odm_arrow_get_seconds (const OdmArrowView *view, gsize at)
{
  gint64 ticks = odm_arrow_load_signed (view->buffers[1], view->width, at);
  if (view->scale == 0)
    return (double) ticks * ODM_ARROW_DAY;
  gint64 whole = ticks / view->scale;
  double fraction = (double) (ticks % view->scale) / (double) view->scale;
  if (view->kind == ODM_ARROW_DURATION && ticks > -(1LL << 53) && ticks < 1LL << 53)
    return (double) ticks / (double) view->scale; /* rounded once, as its digits would be */
  return (double) whole + fraction;
}

/* How SQL engines give a duration: months, days and nanoseconds. A month has no one length. */
static inline void
odm_arrow_get_interval (const OdmArrowView *view, gsize at, OdmValue *value)
{
  gconstpointer parts = view->buffers[1];
  value->kind =
      ODM_ARROW_LOAD (gint32, parts, 4 * at) == 0 ? ODM_VALUE_FLOAT64 : ODM_VALUE_EXTENSION;
  value->real = (double) ODM_ARROW_LOAD (gint32, parts, 4 * at + 1) * ODM_ARROW_DAY
                + (double) ODM_ARROW_LOAD (gint64, parts, 2 * at + 1) / 1e9;
}

static inline __int128
odm_arrow_get_decimal_units (const OdmArrowView *view, gsize at)
{
  return view->width == sizeof (__int128)
             ? ODM_ARROW_LOAD (__int128, view->buffers[1], at)
             : odm_arrow_load_signed (view->buffers[1], view->width, at);
}

/* A decimal means what its digits would in a file, but 7.00 is as whole as 7. */
static inline void
odm_arrow_get_decimal (const OdmArrowView *view, gsize at, OdmValue *value)
{
  __int128 units = odm_arrow_get_decimal_units (view, at);
  gint64 scale = view->scale;
  for (; scale > 0 && units % 10 == 0; scale--)
    units /= 10;
  char text[80], *end = text + 48, *start = end;
  unsigned __int128 rest = units < 0 ? -(unsigned __int128) units : (unsigned __int128) units;
  do
    *--start = (char) ('0' + rest % 10);
  while ((rest /= 10) > 0);
  if (units < 0)
    *--start = '-';
  if (scale != 0)
    end += g_snprintf (end, (gulong) (text + sizeof text - end), "e%" G_GINT64_FORMAT, -scale);
  if (!odm_text_parse_number ((OdmText){ start, end }, value))
    value->kind = ODM_VALUE_EXTENSION;
}

/* Sets where a list's items or a text's bytes start, and how many they are. */
static inline void
odm_arrow_get_extent (const OdmArrowView *view, gsize at, OdmValue *value)
{
  if (view->layout == ODM_ARROW_FIXED) {
    value->integer = (gint64) (at * view->width);
    value->size = view->width;
    return;
  }
  value->integer = odm_arrow_load_signed (view->buffers[1], view->width, at);
  value->size = (gsize) (view->layout == ODM_ARROW_VIEWS
                             ? odm_arrow_load_signed (view->buffers[2], view->width, at)
                             : odm_arrow_load_signed (view->buffers[1], view->width, at + 1)
                                   - value->integer);
}

static inline void
odm_arrow_get_text (const OdmArrowView *view, gsize at, OdmValue *value)
{
  value->kind = ODM_VALUE_STRING;
  if (view->layout != ODM_ARROW_VIEWS) {
    odm_arrow_get_extent (view, at, value);
    const char *bytes = view->buffers[view->layout == ODM_ARROW_FIXED ? 1 : 2];
    value->text = value->size > 0 ? bytes + value->integer : "";
    return;
  }
  /* Four words: the size, then the text itself, or its start, its buffer and its place there. */
  const char *words = (const char *) view->buffers[1] + at * 4 * sizeof (guint32);
  value->size = ODM_ARROW_LOAD (guint32, words, 0);
  value->text = value->size <= ODM_ARROW_LONGEST_INLINE_TEXT
                    ? words + sizeof (guint32)
                    : (const char *) view->buffers[2 + ODM_ARROW_LOAD (guint32, words, 2)]
                          + ODM_ARROW_LOAD (guint32, words, 3);
}

/* A duration is a number of seconds. Of a list, `integer` is the row of its first item. */
static inline void
odm_arrow_get_value (const OdmArrowView *view, gsize row, OdmValue *value)
{
  gsize at = view->offset + row;
  switch (odm_arrow_view_has_value (view, row) ? view->kind : ODM_ARROW_NULL) {
    case ODM_ARROW_SIGNED:
      value->kind = ODM_VALUE_SIGNED;
      value->integer = odm_arrow_load_signed (view->buffers[1], view->width, at);
      break;
    case ODM_ARROW_UNSIGNED:
      value->integer = (gint64) odm_arrow_load_unsigned (view->buffers[1], view->width, at);
      value->kind = value->integer < 0 ? ODM_VALUE_UNSIGNED : ODM_VALUE_SIGNED;
      break;
    case ODM_ARROW_FLOAT:
      value->kind = view->is_local     ? ODM_VALUE_LOCAL_TIME
                    : view->width == 8 ? ODM_VALUE_FLOAT64
                                       : ODM_VALUE_FLOAT32;
      value->real = view->width == 8 ? ODM_ARROW_LOAD (double, view->buffers[1], at)
                                     : ODM_ARROW_LOAD (float, view->buffers[1], at);
      break;
    case ODM_ARROW_BOOLEAN:
      value->kind = ODM_VALUE_BOOLEAN;
      value->real = ((const guint8 *) view->buffers[1])[at / 8] >> at % 8 & 1;
      break;
    case ODM_ARROW_DECIMAL:
      odm_arrow_get_decimal (view, at, value);
      break;
    case ODM_ARROW_TEXT:
      odm_arrow_get_text (view, at, value);
      break;
    case ODM_ARROW_TIME:
      *value = (OdmValue){ .kind = view->is_local ? ODM_VALUE_LOCAL_TIME : ODM_VALUE_TIMESTAMP,
                           .real = odm_arrow_get_seconds (view, at) };
      break;
    case ODM_ARROW_DURATION:
      if (view->width == 16)
        odm_arrow_get_interval (view, at, value);
      else
        *value = (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = odm_arrow_get_seconds (view, at) };
      break;
    case ODM_ARROW_LIST:
      value->kind = ODM_VALUE_LIST;
      odm_arrow_get_extent (view, at, value);
      break;
    case ODM_ARROW_DICTIONARY:
      /* No index is negative, so a signed one reads the same. */
      odm_arrow_get_value (view->children,
                           odm_arrow_load_unsigned (view->buffers[1], view->width, at), value);
      break;
    case ODM_ARROW_NULL:
      value->kind = ODM_VALUE_NIL;
      break;
    default:
      value->kind = ODM_VALUE_EXTENSION;
  }
}

/* For a field that is a time, which may come as a date and a time of day. */
static inline void
odm_arrow_get_time (const OdmArrowView *view, gsize row, OdmValue *value)
{
  odm_arrow_get_value (view, row, value);
  if (G_UNLIKELY (view->kind == ODM_ARROW_TIME_OF_DAY) && value->kind != ODM_VALUE_NIL)
    *value = (OdmValue){ ODM_VALUE_TIME_OF_DAY,
                         .real = odm_arrow_get_seconds (view, view->offset + row) };
}

/* For a field that is a duration. Parquet's INTERVAL reaches Arrow as 12 bytes: months, days and
 * milliseconds. Tools without a type for durations take a time of day. */
static inline void
odm_arrow_get_duration (const OdmArrowView *view, gsize row, OdmValue *value)
{
  odm_arrow_get_time (view, row, value);
  if (value->kind == ODM_VALUE_TIME_OF_DAY
      || (value->kind == ODM_VALUE_FLOAT64
          && odm_arrow_view_decode (view)->kind == ODM_ARROW_DURATION))
    value->kind = ODM_VALUE_DURATION;
  if (G_UNLIKELY (value->kind == ODM_VALUE_STRING) && view->layout == ODM_ARROW_FIXED
      && view->width == 3 * sizeof (guint32)) {
    gconstpointer parts = value->text;
    value->kind =
        ODM_ARROW_LOAD (guint32, parts, 0) == 0 ? ODM_VALUE_DURATION : ODM_VALUE_EXTENSION;
    value->real = (double) ODM_ARROW_LOAD (guint32, parts, 1) * ODM_ARROW_DAY
                  + ODM_ARROW_LOAD (guint32, parts, 2) / 1e3;
  }
}
