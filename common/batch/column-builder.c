#include "batch/column-builder.h"

#include "batch/logical-type.h"

static void
add_offset (OdmColumnBuilder *builder, gsize offset)
{
  *(gint64 *) odm_bytes_extend (&builder->offsets, sizeof (gint64)) = (gint64) offset;
}

OdmColumnBuilder *
odm_column_builder_new (const char *name, OdmType type)
{
  OdmColumnBuilder *builder = g_new0 (OdmColumnBuilder, 1);
  builder->name = g_strdup (name);
  builder->type = type;
  builder->children = g_ptr_array_new_with_free_func ((GDestroyNotify) odm_column_builder_free);
  odm_bytes_reserve (&builder->values, 0);
  add_offset (builder, 0);
  if (type == ODM_TYPE_ID) {
    odm_column_builder_add_child (builder, "form", ODM_TYPE_UINT8);
    odm_column_builder_add_child (builder, "text", ODM_TYPE_STRING);
  }
  return builder;
}

void
odm_column_builder_free (OdmColumnBuilder *builder)
{
  if (!builder)
    return;
  odm_bytes_clear (&builder->validity);
  odm_bytes_clear (&builder->offsets);
  odm_bytes_clear (&builder->values);
  g_ptr_array_unref (builder->children);
  g_free (builder->child_views);
  g_free (builder->name);
  g_free (builder->format);
  g_free (builder);
}

OdmColumnBuilder *
odm_column_builder_add_child (OdmColumnBuilder *parent, const char *name, OdmType type)
{
  OdmColumnBuilder *child = odm_column_builder_new (name, type);
  g_ptr_array_add (parent->children, child);
  parent->child_views = g_renew (OdmColumn, parent->child_views, parent->children->len);
  return child;
}

OdmColumnBuilder *
odm_column_builder_add_child_as (OdmColumnBuilder *parent, const char *name, const char *format)
{
  OdmColumnBuilder *child =
      odm_column_builder_add_child (parent, name, odm_logical_type_find (format)->stored);
  child->format = g_strdup (format);
  return child;
}

OdmColumnBuilder *
odm_column_builder_add_child_like (OdmColumnBuilder *parent, const OdmColumn *model)
{
  OdmColumnBuilder *child = odm_column_builder_add_child (parent, model->name, model->type);
  child->format = g_strdup (model->format);
  child->flags = model->flags;
  for (gsize i = child->children->len; i < model->n_children; i++)
    odm_column_builder_add_child_like (child, &model->children[i]);
  return child;
}

OdmColumnBuilder *
odm_column_builder_new_like (const OdmBatch *batch)
{
  OdmColumnBuilder *table = odm_column_builder_new ("", ODM_TYPE_STRUCT);
  for (gsize i = 0; i < odm_batch_get_n_columns (batch); i++)
    odm_column_builder_add_child_like (table, odm_batch_get_column (batch, i));
  return table;
}

void
odm_column_builder_reset (OdmColumnBuilder *builder)
{
  builder->length = builder->validity.size = builder->values.size = 0;
  builder->offsets.size = sizeof (gint64);
  builder->flags &= ODM_COLUMN_WRITTEN;
  for (guint i = 0; i < builder->children->len; i++)
    odm_column_builder_reset (odm_column_builder_get_child (builder, i));
}

static inline void
extend_validity (OdmColumnBuilder *builder, gsize n_rows)
{
  gsize n_bytes = odm_bitmap_size (n_rows) - builder->validity.size;
  if (n_bytes > 0)
    memset (odm_bytes_extend (&builder->validity, n_bytes), 0xff, n_bytes);
}

static inline void
mark_missing (OdmColumnBuilder *builder, gsize row)
{
  extend_validity (builder, row + 1);
  odm_bitmap_unset (builder->validity.data, row);
}

void
odm_column_builder_add_numbers (OdmColumnBuilder *builder, const double *values, gsize count)
{
  gsize first = builder->length;
  double *added = odm_column_builder_extend (builder, count, sizeof *values);
  for (gsize i = 0; i < count; i++) {
    added[i] = isnan (values[i]) ? 0 : values[i];
    if (isnan (values[i]))
      mark_missing (builder, first + i);
  }
}

void
odm_column_builder_add_string (OdmColumnBuilder *builder, const char *text, gsize size)
{
  odm_bytes_append (&builder->values, text, size);
  add_offset (builder, builder->values.size);
  builder->length++;
}

/* An ID's children stay empty for as long as every id is a signed integer. */
static void
fill_id_children (OdmColumnBuilder *builder)
{
  OdmColumnBuilder *forms = odm_column_builder_get_child (builder, ODM_ID_CHILD_FORM);
  while (forms->length < builder->length) {
    *(guint8 *) odm_column_builder_extend (forms, 1, 1) = ODM_ID_SIGNED;
    odm_column_builder_add_string (odm_column_builder_get_child (builder, ODM_ID_CHILD_TEXT), "",
                                   0);
  }
}

void
odm_column_builder_add_id_form (OdmColumnBuilder *builder, const OdmId *id)
{
  fill_id_children (builder);
  OdmColumnBuilder *forms = odm_column_builder_get_child (builder, ODM_ID_CHILD_FORM);
  *(guint8 *) odm_column_builder_extend (forms, 1, 1) = (guint8) id->form;
  odm_column_builder_add_string (odm_column_builder_get_child (builder, ODM_ID_CHILD_TEXT),
                                 id->text, id->text_size);
}

void
odm_column_builder_add_row_numbers (OdmColumnBuilder *builder, gint64 first, gsize count)
{
  fill_id_children (builder);
  OdmColumnBuilder *forms = odm_column_builder_get_child (builder, ODM_ID_CHILD_FORM),
                   *texts = odm_column_builder_get_child (builder, ODM_ID_CHILD_TEXT);
  memset (odm_column_builder_extend (forms, count, 1), ODM_ID_ROW_NUMBER, count);
  gint64 *keys = odm_column_builder_extend (builder, count, sizeof *keys),
         *offsets = odm_bytes_extend (&texts->offsets, count * sizeof *offsets);
  for (gsize i = 0; i < count; i++) {
    keys[i] = first + (gint64) i;
    offsets[i] = (gint64) texts->values.size;
  }
  texts->length += count;
}

void
odm_column_builder_end_row (OdmColumnBuilder *builder)
{
  if (builder->type == ODM_TYPE_LIST)
    add_offset (builder, odm_column_builder_get_child (builder, 0)->length);
  builder->length++;
}

void
odm_column_builder_add_missing (OdmColumnBuilder *builder)
{
  mark_missing (builder, builder->length);
  for (guint i = 0; builder->type == ODM_TYPE_STRUCT && i < builder->children->len; i++)
    odm_column_builder_add_missing (odm_column_builder_get_child (builder, i));
  gsize width = odm_type_width (builder->type);
  if (width > 0)
    memset (odm_column_builder_extend (builder, 1, width), 0, width);
  else if (builder->type == ODM_TYPE_STRING)
    odm_column_builder_add_string (builder, "", 0);
  else
    odm_column_builder_end_row (builder);
}

void
odm_column_builder_add_gap (OdmColumnBuilder *builder, gsize n_rows)
{
  gsize end = builder->length + n_rows, width = odm_type_width (builder->type);
  while (builder->length < end && (builder->length % 8 != 0 || builder->type == ODM_TYPE_STRUCT))
    odm_column_builder_add_missing (builder);
  gsize count = (end - builder->length) / 8 * 8;
  if (count > 0) {
    extend_validity (builder, builder->length + count);
    memset (builder->validity.data + builder->length / 8, 0, count / 8);
    memset (odm_column_builder_extend (builder, count, width), 0, count * width);
  }
  if (odm_type_has_offsets (builder->type)) {
    gint64 *offsets = odm_bytes_extend (&builder->offsets, count * sizeof *offsets),
           last = offsets[-1];
    for (gsize i = 0; i < count; i++)
      offsets[i] = last;
  }
  while (builder->length < end)
    odm_column_builder_add_missing (builder);
}

/* Rows that come later count on their bits being set. */
static void
shorten_validity (OdmBytes *validity, gsize length)
{
  validity->size = MIN (validity->size, odm_bitmap_size (length));
  if (validity->size > length / 8)
    validity->data[length / 8] |= (guint8) (0xff << length % 8);
}

void
odm_column_builder_shorten (OdmColumnBuilder *column, gsize length)
{
  /* An ID's children may be shorter than it is. */
  if (column->length <= length)
    return;
  gsize width = odm_type_width (column->type), n_items = length;
  if (odm_type_has_offsets (column->type)) {
    n_items = (gsize) ((const gint64 *) column->offsets.data)[length];
    column->offsets.size = (length + 1) * sizeof (gint64);
  }
  column->length = length;
  column->values.size = column->type == ODM_TYPE_STRING ? n_items : length * width;
  shorten_validity (&column->validity, length);
  for (guint i = 0; i < column->children->len; i++)
    odm_column_builder_shorten (odm_column_builder_get_child (column, i), n_items);
}

static void
copy_offsets (OdmColumnBuilder *builder, const gint64 *offsets, gsize count, gsize new_start)
{
  gint64 *added = odm_bytes_extend (&builder->offsets, count * sizeof *added),
         shift = (gint64) new_start - offsets[0];
  for (gsize i = 0; i < count; i++)
    added[i] = offsets[i + 1] + shift;
  builder->length += count;
}

static void
copy_values (OdmColumnBuilder *builder, const OdmColumn *from, gsize first, gsize count)
{
  const guint8 *values = from->values;
  gsize width = odm_type_width (from->type);
  if (from->type == ODM_TYPE_ID && from->n_children > 0) {
    for (gsize row = first; row < first + count; row++) {
      OdmId id = odm_column_get_id (from, row);
      odm_column_builder_add_id (builder, &id);
    }
  } else if (width > 0) {
    memcpy (odm_column_builder_extend (builder, count, width), values + first * width,
            count * width);
  } else if (from->type == ODM_TYPE_STRUCT) {
    for (guint i = 0; i < from->n_children; i++)
      odm_column_builder_add_rows (odm_column_builder_get_child (builder, i), &from->children[i],
                                   first, count);
    builder->length += count;
  } else {
    const gint64 *offsets = from->offsets + first;
    gsize start = (gsize) offsets[0], n_items = (gsize) offsets[count] - start;
    if (from->type == ODM_TYPE_STRING) {
      copy_offsets (builder, offsets, count, builder->values.size);
      odm_bytes_append (&builder->values, values + start, n_items);
    } else {
      OdmColumnBuilder *items = odm_column_builder_get_child (builder, 0);
      copy_offsets (builder, offsets, count, items->length);
      odm_column_builder_add_rows (items, from->children, start, n_items);
    }
  }
}

/* Eight rows at a time. */
static void
copy_validity (OdmColumnBuilder *builder, const OdmColumn *from, gsize first, gsize count)
{
  for (gsize i = 0; i < count; i += 8) {
    gsize at = first + i, to = builder->length + i, n_bits = MIN (8, count - i);
    guint bits = from->validity[at / 8] | (guint) from->validity[(at + n_bits - 1) / 8] << 8;
    guint missing = (~bits >> at % 8 & ((1U << n_bits) - 1)) << to % 8;
    if (missing == 0)
      continue;
    extend_validity (builder, to + n_bits);
    builder->validity.data[to / 8] &= (guint8) ~missing;
    builder->validity.data[(to + n_bits - 1) / 8] &= (guint8) ~(missing >> 8);
  }
}

void
odm_column_builder_add_rows (OdmColumnBuilder *builder, const OdmColumn *from, gsize first,
                             gsize count)
{
  if (from->validity && count > 0)
    copy_validity (builder, from, first, count);
  copy_values (builder, from, first, count);
  builder->flags |= from->flags & ~(guint) ODM_COLUMN_WRITTEN;
}

gsize
odm_column_builder_count_bytes (const OdmColumnBuilder *builder)
{
  gsize size = builder->values.size + builder->offsets.size;
  for (guint i = 0; i < builder->children->len; i++)
    size += odm_column_builder_count_bytes (odm_column_builder_get_child (builder, i));
  return size;
}

OdmColumn
odm_column_builder_view (OdmColumnBuilder *builder)
{
  OdmColumn column = { .name = builder->name,
                       .type = builder->type,
                       .length = builder->length,
                       .offsets = (const gint64 *) builder->offsets.data,
                       .values = builder->values.data,
                       .n_children = builder->children->len,
                       .children = builder->child_views,
                       .format = builder->format,
                       .flags = builder->flags };
  if (builder->validity.size > 0) {
    extend_validity (builder, builder->length);
    column.validity = builder->validity.data;
  }
  if (builder->type == ODM_TYPE_ID) {
    if (odm_column_builder_get_child (builder, ODM_ID_CHILD_FORM)->length > 0)
      fill_id_children (builder);
    else
      column.n_children = 0;
  }
  for (guint i = 0; i < column.n_children; i++) {
    OdmColumnBuilder *child = odm_column_builder_get_child (builder, i);
    if (odm_format_get_kind (builder->format) == ODM_LOGICAL_UNION)
      odm_column_builder_pad (child, builder->length);
    column.children[i] = odm_column_builder_view (child);
  }
  return column;
}

GBytes *
odm_column_builder_to_block (OdmColumnBuilder *table, gsize n_rows)
{
  OdmColumn view = odm_column_builder_view (table);
  return odm_block_new (ODM_ROLE_PLAIN, "", n_rows, view.children, view.n_children);
}
