#include "arrow/view.h"

#include <math.h>
#include <string.h>

#include "read/dialect/text.h"
#include "support/memory.h"

#define DAY_SECONDS 86400
#define LONGEST_INLINE_TEXT 12

/* ---- Types ---- */

static const struct {
  const char *format; /* how it starts */
  OdmArrowKind kind;
  OdmArrowLayout layout;
  gsize width;
  gint64 scale;
  const char *description;
} types[] = {
  { "n", ODM_ARROW_NULL, .description = "nulls" },
  { "b", ODM_ARROW_OTHER, .description = "booleans" },
  { "c", ODM_ARROW_SIGNED, .width = 1, .description = "integers" },
  { "s", ODM_ARROW_SIGNED, .width = 2, .description = "integers" },
  { "i", ODM_ARROW_SIGNED, .width = 4, .description = "integers" },
  { "l", ODM_ARROW_SIGNED, .width = 8, .description = "integers" },
  { "C", ODM_ARROW_UNSIGNED, .width = 1, .description = "integers" },
  { "S", ODM_ARROW_UNSIGNED, .width = 2, .description = "integers" },
  { "I", ODM_ARROW_UNSIGNED, .width = 4, .description = "integers" },
  { "L", ODM_ARROW_UNSIGNED, .width = 8, .description = "integers" },
  { "e", ODM_ARROW_OTHER, .description = "16-bit floats" },
  { "f", ODM_ARROW_FLOAT, .width = 4, .description = "floats" },
  { "g", ODM_ARROW_FLOAT, .width = 8, .description = "floats" },
  { "d:", ODM_ARROW_DECIMAL, .description = "decimals" },
  { "u", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 4, .description = "strings" },
  { "U", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 8, .description = "strings" },
  { "vu", ODM_ARROW_TEXT, ODM_ARROW_VIEWS, .description = "strings" },
  { "z", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 4, .description = "bytes" },
  { "Z", ODM_ARROW_TEXT, ODM_ARROW_OFFSETS, 8, .description = "bytes" },
  { "vz", ODM_ARROW_TEXT, ODM_ARROW_VIEWS, .description = "bytes" },
  { "w:", ODM_ARROW_TEXT, ODM_ARROW_FIXED, .description = "bytes" },
  { "tdD", ODM_ARROW_TIME, .width = 4, .scale = 0, "dates" },
  { "tdm", ODM_ARROW_TIME, .width = 8, .scale = 1000, "dates" },
  { "tss", ODM_ARROW_TIME, .width = 8, .scale = 1, "timestamps" },
  { "tsm", ODM_ARROW_TIME, .width = 8, .scale = 1000, "timestamps" },
  { "tsu", ODM_ARROW_TIME, .width = 8, .scale = 1000000, "timestamps" },
  { "tsn", ODM_ARROW_TIME, .width = 8, .scale = 1000000000, "timestamps" },
  { "tDs", ODM_ARROW_DURATION, .width = 8, .scale = 1, "durations" },
  { "tDm", ODM_ARROW_DURATION, .width = 8, .scale = 1000, "durations" },
  { "tDu", ODM_ARROW_DURATION, .width = 8, .scale = 1000000, "durations" },
  { "tDn", ODM_ARROW_DURATION, .width = 8, .scale = 1000000000, "durations" },
  { "tt", ODM_ARROW_OTHER, .description = "times of day" },
  { "tin", ODM_ARROW_DURATION, .width = 16, .description = "intervals" },
  { "ti", ODM_ARROW_OTHER, .description = "calendar intervals" },
  { "+l", ODM_ARROW_LIST, ODM_ARROW_OFFSETS, 4, .description = "lists" },
  { "+L", ODM_ARROW_LIST, ODM_ARROW_OFFSETS, 8, .description = "lists" },
  { "+vl", ODM_ARROW_LIST, ODM_ARROW_VIEWS, 4, .description = "lists" },
  { "+vL", ODM_ARROW_LIST, ODM_ARROW_VIEWS, 8, .description = "lists" },
  { "+w:", ODM_ARROW_LIST, ODM_ARROW_FIXED, .description = "lists" },
  { "+s", ODM_ARROW_STRUCT, .description = "structs" },
  { "+m", ODM_ARROW_OTHER, .description = "maps" },
  { "+u", ODM_ARROW_OTHER, .description = "unions" },
  { "+r", ODM_ARROW_OTHER, .description = "run-end encoded values" },
  { "", ODM_ARROW_OTHER, .description = "values of an unknown type" },
};

/* "PRECISION,SCALE", with ",BITS" unless they are 128. */
static void
read_decimal_format (OdmArrowView *view, const char *parameters)
{
  g_auto (GStrv) numbers = g_strsplit (parameters, ",", 3);
  guint n_numbers = g_strv_length (numbers);
  view->scale = n_numbers > 1 ? g_ascii_strtoll (numbers[1], NULL, 10) : 0;
  view->width = n_numbers > 2 ? g_ascii_strtoull (numbers[2], NULL, 10) / 8 : sizeof (__int128);
  if (view->width > sizeof (__int128))
    *view = (OdmArrowView){ .kind = ODM_ARROW_OTHER, .description = "256-bit decimals" };
}

static void
read_format (OdmArrowView *view, const char *format)
{
  gsize i = 0;
  while (!g_str_has_prefix (format, types[i].format))
    i++;
  *view = (OdmArrowView){ .kind = types[i].kind,
                          .layout = types[i].layout,
                          .width = types[i].width,
                          .scale = types[i].scale,
                          .description = types[i].description };
  const char *parameters = format + strlen (types[i].format);
  if (view->kind == ODM_ARROW_DECIMAL)
    read_decimal_format (view, parameters);
  else if (view->layout == ODM_ARROW_FIXED)
    view->width = g_ascii_strtoull (parameters, NULL, 10);
}

static OdmText
take_counted_text (const char **at)
{
  gint32 size;
  memcpy (&size, *at, sizeof size);
  OdmText text = { *at + sizeof size, *at + sizeof size + size };
  *at = text.end;
  return text;
}

/* An extension's storage need not mean what it seems to: pandas stores a day as its number. */
static gboolean
hides_its_meaning (const char *metadata)
{
  gint32 n_pairs = 0;
  if (metadata)
    memcpy (&n_pairs, metadata, sizeof n_pairs);
  for (const char *at = n_pairs > 0 ? metadata + sizeof n_pairs : NULL; n_pairs > 0; n_pairs--) {
    OdmText key = take_counted_text (&at), name = take_counted_text (&at);
    if (odm_text_is_word (key, "arrow:extension:name"))
      return !odm_text_is_word (name, "arrow.uuid")
             && !odm_text_is_word (name, "arrow.fixed_shape_tensor");
  }
  return FALSE;
}

void
odm_arrow_view_init (OdmArrowView *view, const OdmArrowSchema *schema, const OdmArrowArray *array)
{
  read_format (view, schema->format);
  if (hides_its_meaning (schema->metadata))
    *view = (OdmArrowView){ .kind = ODM_ARROW_OTHER, .description = "values of an extension type" };
  if (view->kind == ODM_ARROW_OTHER || view->kind == ODM_ARROW_NULL)
    return;
  view->buffers = array->buffers;
  view->validity = array->null_count != 0 ? array->buffers[0] : NULL;
  view->offset = (gsize) array->offset;
  view->n_children = schema->dictionary ? 1 : (gsize) schema->n_children;
  view->children = g_new0 (OdmArrowView, view->n_children);
  if (schema->dictionary) {
    view->kind = ODM_ARROW_DICTIONARY;
    odm_arrow_view_init (view->children, schema->dictionary, array->dictionary);
    return;
  }
  for (gsize i = 0; i < view->n_children; i++)
    odm_arrow_view_init (&view->children[i], schema->children[i], array->children[i]);
}

void
odm_arrow_view_clear (OdmArrowView *view)
{
  for (gsize i = 0; i < view->n_children; i++)
    odm_arrow_view_clear (&view->children[i]);
  g_free (view->children);
}

/* ---- Cells ---- */

/* Arrow only recommends alignment. */
#define LOAD(type, buffer, at)                                                                     \
  (((const struct __attribute__ ((packed)) { type value; } *) (buffer))[at].value)

static inline gint64
load_signed (gconstpointer buffer, gsize width, gsize at)
{
  return width == 8   ? LOAD (gint64, buffer, at)
         : width == 4 ? LOAD (gint32, buffer, at)
         : width == 2 ? LOAD (gint16, buffer, at)
                      : LOAD (gint8, buffer, at);
}

static inline guint64
load_unsigned (gconstpointer buffer, gsize width, gsize at)
{
  return width == 8   ? LOAD (guint64, buffer, at)
         : width == 4 ? LOAD (guint32, buffer, at)
         : width == 2 ? LOAD (guint16, buffer, at)
                      : LOAD (guint8, buffer, at);
}

/* Nanoseconds do not fit a double, so the whole seconds are taken out first. */
static double
get_seconds (const OdmArrowView *view, gsize at)
{
  gint64 ticks = load_signed (view->buffers[1], view->width, at);
  if (view->scale == 0)
    return (double) ticks * DAY_SECONDS;
  gint64 whole = ticks / view->scale;
  double fraction = (double) (ticks % view->scale) / (double) view->scale;
  if (view->kind == ODM_ARROW_DURATION && ticks > -(1LL << 53) && ticks < 1LL << 53)
    return (double) ticks / (double) view->scale; /* rounded once, as its digits would be */
  return (double) whole + fraction;
}

/* How SQL engines give a duration: months, days and nanoseconds. A month has no one length. */
static void
get_interval (const OdmArrowView *view, gsize at, OdmValue *value)
{
  gconstpointer parts = view->buffers[1];
  value->kind = LOAD (gint32, parts, 4 * at) == 0 ? ODM_VALUE_FLOAT64 : ODM_VALUE_EXTENSION;
  value->real = (double) LOAD (gint32, parts, 4 * at + 1) * DAY_SECONDS
                + (double) LOAD (gint64, parts, 2 * at + 1) / 1e9;
}

/* A decimal means what its digits would in a file, but 7.00 is as whole as 7. */
static void
get_decimal (const OdmArrowView *view, gsize at, OdmValue *value)
{
  __int128 units = view->width == sizeof units ? LOAD (__int128, view->buffers[1], at)
                                               : load_signed (view->buffers[1], view->width, at);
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
get_extent (const OdmArrowView *view, gsize at, OdmValue *value)
{
  if (view->layout == ODM_ARROW_FIXED) {
    value->integer = (gint64) (at * view->width);
    value->size = view->width;
    return;
  }
  value->integer = load_signed (view->buffers[1], view->width, at);
  value->size =
      (gsize) (view->layout == ODM_ARROW_VIEWS
                   ? load_signed (view->buffers[2], view->width, at)
                   : load_signed (view->buffers[1], view->width, at + 1) - value->integer);
}

static void
get_text (const OdmArrowView *view, gsize at, OdmValue *value)
{
  value->kind = ODM_VALUE_STRING;
  if (view->layout != ODM_ARROW_VIEWS) {
    get_extent (view, at, value);
    const char *bytes = view->buffers[view->layout == ODM_ARROW_FIXED ? 1 : 2];
    value->text = value->size > 0 ? bytes + value->integer : "";
    return;
  }
  /* Four words: the size, then the text itself, or its start, its buffer and its place there. */
  const char *words = (const char *) view->buffers[1] + at * 4 * sizeof (guint32);
  value->size = LOAD (guint32, words, 0);
  value->text =
      value->size <= LONGEST_INLINE_TEXT
          ? words + sizeof (guint32)
          : (const char *) view->buffers[2 + LOAD (guint32, words, 2)] + LOAD (guint32, words, 3);
}

void
odm_arrow_view_get (const OdmArrowView *view, gsize row, OdmValue *value)
{
  gsize at = view->offset + row;
  switch (odm_arrow_view_has_value (view, row) ? view->kind : ODM_ARROW_NULL) {
    case ODM_ARROW_SIGNED:
      value->kind = ODM_VALUE_SIGNED;
      value->integer = load_signed (view->buffers[1], view->width, at);
      break;
    case ODM_ARROW_UNSIGNED:
      value->integer = (gint64) load_unsigned (view->buffers[1], view->width, at);
      value->kind = value->integer < 0 ? ODM_VALUE_UNSIGNED : ODM_VALUE_SIGNED;
      break;
    case ODM_ARROW_FLOAT:
      value->kind = view->width == 8 ? ODM_VALUE_FLOAT64 : ODM_VALUE_FLOAT32;
      value->real = view->width == 8 ? LOAD (double, view->buffers[1], at)
                                     : LOAD (float, view->buffers[1], at);
      break;
    case ODM_ARROW_DECIMAL:
      get_decimal (view, at, value);
      break;
    case ODM_ARROW_TEXT:
      get_text (view, at, value);
      break;
    case ODM_ARROW_TIME:
      *value = (OdmValue){ .kind = ODM_VALUE_TIMESTAMP, .real = get_seconds (view, at) };
      break;
    case ODM_ARROW_DURATION:
      if (view->width == 16)
        get_interval (view, at, value);
      else
        *value = (OdmValue){ .kind = ODM_VALUE_FLOAT64, .real = get_seconds (view, at) };
      break;
    case ODM_ARROW_LIST:
      value->kind = ODM_VALUE_LIST;
      get_extent (view, at, value);
      break;
    case ODM_ARROW_DICTIONARY:
      /* No index is negative, so a signed one reads the same. */
      odm_arrow_view_get (view->children, load_unsigned (view->buffers[1], view->width, at), value);
      break;
    case ODM_ARROW_NULL:
      value->kind = ODM_VALUE_NIL;
      break;
    default:
      value->kind = ODM_VALUE_EXTENSION;
  }
}

/* ---- Runs of cells ---- */

/* Adding 1.5 * 2^52 rounds away the fraction of a number this small. Without a branch or a call,
 * the loop becomes vector code. */
static gboolean
are_small_and_whole (gconstpointer buffer, gsize first, gsize count)
{
  guint64 faults = 0;
  for (gsize at = first; at < first + count; at++) {
    double number = LOAD (double, buffer, at);
    double fraction = number + 0x1.8p52 - 0x1.8p52 - number, size = fabs (number) + 0x1p51;
    guint64 fraction_bits, size_bits;
    memcpy (&fraction_bits, &fraction, sizeof fraction);
    memcpy (&size_bits, &size, sizeof size);
    faults |= fraction_bits << 1 | (size_bits >> 52 ^ (1023 + 51));
  }
  return faults == 0;
}

gboolean
odm_arrow_view_are_plain_ids (const OdmArrowView *view, gsize first, gsize count)
{
  if (view->validity)
    return FALSE;
  if (view->kind == ODM_ARROW_FLOAT)
    return view->width == 8 && are_small_and_whole (view->buffers[1], view->offset + first, count);
  return view->kind == ODM_ARROW_SIGNED || view->kind == ODM_ARROW_UNSIGNED;
}

void
odm_arrow_view_copy_plain_ids (const OdmArrowView *view, gsize first, gsize count, gint64 *ids)
{
  gconstpointer buffer = view->buffers[1];
  gsize at = view->offset + first, width = view->width;
  if (view->kind == ODM_ARROW_FLOAT)
    for (gsize i = 0; i < count; i++)
      ids[i] = (gint64) LOAD (double, buffer, at + i);
  else if (view->kind == ODM_ARROW_SIGNED)
    for (gsize i = 0; i < count; i++)
      ids[i] = load_signed (buffer, width, at + i);
  else
    for (gsize i = 0; i < count; i++)
      ids[i] = (gint64) load_unsigned (buffer, width, at + i);
}

gboolean
odm_arrow_view_copy_plain_numbers (const OdmArrowView *view, gsize first, gsize count,
                                   double *numbers)
{
  if (view->kind != ODM_ARROW_FLOAT || view->width != sizeof *numbers)
    return FALSE;
  for (gsize i = 0; i < count; i++) {
    numbers[i] = odm_arrow_view_has_value (view, first + i)
                     ? LOAD (double, view->buffers[1], view->offset + first + i)
                     : NAN;
    if (isinf (numbers[i]))
      return FALSE;
  }
  return TRUE;
}

/* ---- Lists ---- */

void
odm_arrow_view_get_lists (const OdmArrowView *view, gsize first, gsize count, OdmArrowList *lists)
{
  for (gsize i = 0; i < count; i++) {
    OdmValue list = { 0 };
    if (odm_arrow_view_has_value (view, first + i))
      get_extent (view, view->offset + first + i, &list);
    lists[i] = (OdmArrowList){ (gsize) list.integer, list.size };
  }
}

void
odm_arrow_view_copy_plain_ends (const OdmArrowView *items, OdmArrowList list, gsize reach,
                                gint64 *ids)
{
  if (odm_arrow_list_count_ends (list, reach) == list.count) {
    odm_arrow_view_copy_plain_ids (items, list.first, list.count, ids);
  } else {
    odm_arrow_view_copy_plain_ids (items, list.first, reach, ids);
    odm_arrow_view_copy_plain_ids (items, list.first + list.count - reach, reach, ids + reach);
  }
}

/* Other items are all read, to check them, and the processor sees that coming. */
void
odm_arrow_view_prefetch_ends (const OdmArrowView *items, OdmArrowList list, gsize reach)
{
  gsize size = MIN (list.count, reach) * items->width;
  if (size == 0 || (items->kind != ODM_ARROW_SIGNED && items->kind != ODM_ARROW_UNSIGNED))
    return;
  const guint8 *start =
      (const guint8 *) items->buffers[1] + (items->offset + list.first) * items->width;
  odm_prefetch_bytes (start, size);
  odm_prefetch_bytes (start + list.count * items->width - size, size);
}
