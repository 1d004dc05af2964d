#include "batch/widen.h"

#include "batch/logical-type.h"
#include "batch/text.h"

gboolean
odm_column_builder_is_like (const OdmColumnBuilder *builder, const OdmColumn *column)
{
  if (builder->type == ODM_TYPE_ID)
    return column->type == ODM_TYPE_ID || (column->type == ODM_TYPE_INT64 && !column->format);
  gboolean is_like = builder->type == column->type && builder->children->len == column->n_children
                     && g_strcmp0 (builder->format, column->format) == 0;
  for (guint i = 0; is_like && i < column->n_children; i++) {
    const OdmColumnBuilder *child = odm_column_builder_get_child (builder, i);
    is_like =
        odm_column_builder_is_like (child, &column->children[i])
        && (column->type != ODM_TYPE_STRUCT || g_str_equal (child->name, column->children[i].name));
  }
  return is_like;
}

/* ---- The type that holds two ---- */

static gboolean
is_number (const OdmColumn *column)
{
  OdmLogicalKind kind = odm_format_get_kind (column->format);
  return (column->type == ODM_TYPE_INT64 || column->type == ODM_TYPE_FLOAT64)
         && (kind == ODM_LOGICAL_PLAIN || kind == ODM_LOGICAL_FLOAT32);
}

static gint64
count_ticks (const char *format)
{
  return format ? odm_logical_type_find (format)->ticks : 0;
}

static gboolean
differ_only_in_unit (const OdmColumn *one, const OdmColumn *other)
{
  OdmLogicalKind kind = odm_format_get_kind (one->format);
  return kind == odm_format_get_kind (other->format) && count_ticks (one->format) > 0
         && count_ticks (other->format) > 0
         && (kind != ODM_LOGICAL_TIMESTAMP
             || odm_format_has_zone (one->format) == odm_format_has_zone (other->format));
}

/* Nanoseconds only span the years 1678 to 2261, which a coarser timestamp may lie outside. */
static void
add_finer_unit (OdmColumnBuilder *parent, const OdmColumn *one, const OdmColumn *other)
{
  OdmColumnBuilder *finer = odm_column_builder_add_child_like (
      parent, count_ticks (one->format) >= count_ticks (other->format) ? one : other);
  if (g_str_has_prefix (finer->format, "tsn")
      && count_ticks (one->format) != count_ticks (other->format))
    finer->format[strlen ("ts")] = 'u';
}

static void
add_common_type (OdmColumnBuilder *parent, const OdmColumn *one, const OdmColumn *other)
{
  OdmColumnBuilder *first = odm_column_builder_add_child_like (parent, one);
  if (odm_column_builder_is_like (first, other)
      || odm_format_get_kind (other->format) == ODM_LOGICAL_NULL)
    return;
  g_ptr_array_remove (parent->children, first);
  gboolean has_floats = one->type == ODM_TYPE_FLOAT64 || other->type == ODM_TYPE_FLOAT64;
  if (odm_format_get_kind (one->format) == ODM_LOGICAL_NULL
      || (one->type == ODM_TYPE_INT64 && !one->format && other->type == ODM_TYPE_ID))
    odm_column_builder_add_child_like (parent, other);
  else if (is_number (one) && is_number (other))
    odm_column_builder_add_child_as (parent, one->name, has_floats ? "g" : "l");
  else if (differ_only_in_unit (one, other))
    add_finer_unit (parent, one, other);
  else if (one->type == ODM_TYPE_LIST && other->type == ODM_TYPE_LIST)
    add_common_type (odm_column_builder_add_child_as (parent, one->name, "+L"), one->children,
                     other->children);
  else
    odm_column_builder_add_child_as (parent, one->name, "U");
}

/* ---- Copying into a wider type ---- */

static void add_widened (OdmColumnBuilder *to, const OdmColumn *from, gsize first, gsize count);

static void
add_value (OdmColumnBuilder *to, const OdmColumn *from, gsize row, OdmBytes *scratch)
{
  const gint64 *integers = from->values;
  OdmSpan text;
  if (odm_column_builder_is_like (to, from)) {
    odm_column_builder_add_rows (to, from, row, 1);
  } else if (to->type == ODM_TYPE_LIST) {
    add_widened (odm_column_builder_get_child (to, 0), from->children, (gsize) from->offsets[row],
                 (gsize) (from->offsets[row + 1] - from->offsets[row]));
    odm_column_builder_end_row (to);
  } else if (to->type == ODM_TYPE_FLOAT64) {
    odm_column_builder_add_float64 (to, from->type == ODM_TYPE_INT64
                                            ? (double) integers[row]
                                            : ((const double *) from->values)[row]);
  } else if (to->type == ODM_TYPE_INT64) {
    gint64 ticks = count_ticks (from->format), new_ticks = count_ticks (to->format), wide;
    if (new_ticks > 0 && ticks > new_ticks)
      odm_column_builder_add_int64 (to, integers[row] / (ticks / new_ticks));
    else if (__builtin_mul_overflow (integers[row], ticks ? new_ticks / ticks : 1, &wide))
      odm_column_builder_add_missing (to);
    else
      odm_column_builder_add_int64 (to, wide);
  } else if (odm_column_find_text (from, row, &text)) {
    odm_column_builder_add_string (to, text.data, text.size);
  } else {
    scratch->size = 0;
    odm_print_bare (scratch, from, row);
    odm_column_builder_add_string (to, (const char *) scratch->data, scratch->size);
  }
}

static void
add_widened (OdmColumnBuilder *to, const OdmColumn *from, gsize first, gsize count)
{
  if (odm_column_builder_is_like (to, from)) {
    odm_column_builder_add_rows (to, from, first, count);
    return;
  }
  g_auto (OdmBytes) scratch = { 0 };
  gboolean is_null = odm_format_get_kind (from->format) == ODM_LOGICAL_NULL;
  for (gsize row = first; row < first + count; row++) {
    const OdmColumn *holder = is_null ? NULL : odm_column_find_holder (from, row);
    if (holder)
      add_value (to, holder, row, &scratch);
    else
      odm_column_builder_add_missing (to);
  }
}

static void
widen (OdmColumnBuilder *builder, const OdmColumn *other)
{
  if (odm_column_builder_is_like (builder, other))
    return;
  OdmColumn own = odm_column_builder_view (builder);
  g_autoptr (OdmColumnBuilder) owner = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  add_common_type (owner, &own, other);
  OdmColumnBuilder *wide = odm_column_builder_get_child (owner, 0);
  if (wide->type == builder->type && odm_column_builder_is_like (wide, &own))
    return;
  add_widened (wide, &own, 0, own.length);
  OdmColumnBuilder narrow = *builder;
  char *other_name = wide->name;
  *builder = *wide;
  *wide = narrow;
  builder->name = narrow.name;
  builder->flags = narrow.flags;
  wide->name = other_name;
}

void
odm_column_builder_append (OdmColumnBuilder *builder, const OdmColumn *from, gsize first,
                           gsize count)
{
  widen (builder, from);
  builder->flags |= from->flags;
  add_widened (builder, from, first, count);
}

void
odm_column_builder_append_flat (OdmColumnBuilder *builder, const OdmColumn *from)
{
  if (odm_format_get_kind (from->format) != ODM_LOGICAL_UNION) {
    odm_column_builder_append (builder, from, 0, from->length);
    return;
  }
  for (gsize row = 0; row < from->length; row++) {
    const OdmColumn *holder = odm_column_find_holder (from, row);
    if (holder)
      odm_column_builder_append (builder, holder, row, 1);
    else
      odm_column_builder_add_missing (builder);
  }
}

/* ---- Tables ---- */

OdmColumnBuilder *
odm_table_find_column (const OdmColumnBuilder *table, const char *name)
{
  for (guint i = 0; i < table->children->len; i++)
    if (g_ascii_strcasecmp (odm_column_builder_get_child (table, i)->name, name) == 0)
      return odm_column_builder_get_child (table, i);
  return NULL;
}

void
odm_table_append (OdmColumnBuilder *table, const OdmBatch *batch, gsize first, gsize count)
{
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++) {
    const OdmColumn *from = odm_batch_get_column (batch, i);
    OdmColumnBuilder *to = odm_table_find_column (table, from->name);
    to = to ? to : odm_column_builder_add_child_like (table, from);
    odm_column_builder_pad (to, table->length);
    odm_column_builder_append (to, from, first, count);
  }
  table->length += count;
  for (guint i = 0; i < table->children->len; i++)
    odm_column_builder_pad (odm_column_builder_get_child (table, i), table->length);
}
