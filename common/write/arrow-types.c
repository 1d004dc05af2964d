#include "write/arrow-types.h"

#include "batch/logical-type.h"

/* GLib refuses a zero byte, which Arrow allows, so such a string only counts as binary. */
gboolean
odm_strings_are_utf8 (const OdmColumn *strings)
{
  const char *text = strings->values;
  gsize size = (gsize) strings->offsets[strings->length];
  if (!g_utf8_validate_len (text, size, NULL))
    return FALSE;
  for (gsize row = 0; row < strings->length; row++)
    if ((gsize) strings->offsets[row] < size && (text[strings->offsets[row]] & 0xc0) == 0x80)
      return FALSE; /* a row starts inside a character */
  return TRUE;
}

/* In place. The processor is little-endian, so an integer's first bytes are its value. */
static void
narrow_integers (guint8 *bytes, gsize count, gsize width)
{
  for (gsize i = 0; i < count && width < sizeof (gint64); i++)
    memmove (bytes + i * width, bytes + i * sizeof (gint64), width);
}

static void
narrow_floats (guint8 *bytes, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    double wide;
    memcpy (&wide, bytes + i * sizeof wide, sizeof wide);
    memcpy (bytes + i * sizeof (float), &(float){ (float) wide }, sizeof (float));
  }
}

static void
pack_bits (guint8 *bytes, gsize count)
{
  for (gsize i = 0; i < count; i++) {
    guint8 bit = (guint8) ((bytes[i] != 0) << i % 8);
    bytes[i / 8] = i % 8 == 0 ? bit : bytes[i / 8] | bit;
  }
}

/* Its digits are those of its units, with a point or an exponent that the scale implies. */
static void
pack_decimals (OdmColumnBuilder *builder)
{
  OdmBytes packed = { 0 };
  const gint64 *offsets = (const gint64 *) builder->offsets.data;
  const guint8 *text = builder->values.data;
  odm_bytes_reserve (&packed, builder->length * sizeof (__int128));
  for (gsize row = 0; row < builder->length; row++) {
    unsigned __int128 units = 0;
    for (gint64 at = offsets[row]; at < offsets[row + 1] && text[at] != 'e'; at++)
      units = g_ascii_isdigit (text[at]) ? units * 10 + (guint) (text[at] - '0') : units;
    units = offsets[row] < offsets[row + 1] && text[offsets[row]] == '-' ? -units : units;
    odm_bytes_append (&packed, &units, sizeof units);
  }
  odm_bytes_clear (&builder->values);
  builder->values = packed;
  builder->type = ODM_TYPE_INT64; /* for its buffers: it has no offsets */
}

/* Text may turn out to be bytes, and to be too long for 32 bits. */
static void
pack_offsets (OdmColumnBuilder *builder, gsize width)
{
  OdmColumn view = odm_column_builder_view (builder);
  char *letter = builder->format + (view.type == ODM_TYPE_LIST ? 1 : 0);
  if (g_ascii_tolower (*letter) == 'u' && !odm_strings_are_utf8 (&view))
    *letter = *letter == 'u' ? 'z' : 'Z';
  if (view.offsets[view.length] > G_MAXINT32)
    *letter = g_ascii_toupper (*letter);
  else
    narrow_integers (builder->offsets.data, view.length + 1, width);
}

void
odm_column_builder_pack_for_arrow (OdmColumnBuilder *builder)
{
  const OdmLogicalType *type = builder->format ? odm_logical_type_find (builder->format) : NULL;
  if (type && type->kind == ODM_LOGICAL_UNION)
    g_clear_pointer (&builder->format, g_free); /* inside another column, it stays a struct */
  else if (type && type->kind == ODM_LOGICAL_DECIMAL)
    pack_decimals (builder);
  else if (type && type->kind == ODM_LOGICAL_BOOLEAN)
    pack_bits (builder->values.data, builder->length);
  else if (type && type->kind == ODM_LOGICAL_FLOAT32)
    narrow_floats (builder->values.data, builder->length);
  else if (type && type->stored == ODM_TYPE_INT64)
    narrow_integers (builder->values.data, builder->length, type->width);
  else if (type && type->kind == ODM_LOGICAL_PLAIN && odm_type_has_offsets (type->stored))
    pack_offsets (builder, type->width);
  for (guint i = 0; i < builder->children->len; i++)
    odm_column_builder_pack_for_arrow (odm_column_builder_get_child (builder, i));
}

static gboolean
has_whole_microseconds (const OdmColumn *times)
{
  for (gsize row = 0; row < times->length; row++)
    if (odm_has_value (times, row) && ((const gint64 *) times->values)[row] % 1000 != 0)
      return FALSE;
  return TRUE;
}

void
odm_column_builder_shun_nanoseconds (OdmColumnBuilder *builder, const OdmArrowSchema *earlier)
{
  OdmColumn view = odm_column_builder_view (builder);
  if (view.format && g_str_has_prefix (view.format, "tsn")
      && (earlier ? g_str_has_prefix (earlier->format, "tsu") : odm_column_has_any_value (&view))
      && has_whole_microseconds (&view)) {
    builder->format[strlen ("ts")] = 'u';
    for (gsize row = 0; row < view.length; row++)
      ((gint64 *) builder->values.data)[row] /= 1000;
  }
  for (guint i = 0; i < view.n_children; i++)
    odm_column_builder_shun_nanoseconds (odm_column_builder_get_child (builder, i),
                                         earlier && i < earlier->n_children ? earlier->children[i]
                                                                            : NULL);
}
