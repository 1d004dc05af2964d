#include "batch/block-view.h"

#include <string.h>

#include "batch/logical-type.h"
#include "support/memory.h"

#define MOST_NODES 4096
#define MOST_DEPTH 8
#define LONGEST_TEXT 1024

G_DEFINE_QUARK (odm_error, odm_error)

gboolean
odm_refuse_batch (GError **error, const char *why)
{
  g_set_error (error, ODM_ERROR, ODM_ERROR_INVALID_BATCH,
               "a buffer is not a valid batch of trips: %s; check the element that made it", why);
  return FALSE;
}

/* NULL unless the range is aligned and inside the block. */
static const void *
range_at (const OdmBlockHeader *block, guint64 at, guint64 size)
{
  gboolean fits = at >= sizeof *block && at % ODM_ALIGNMENT == 0 && at <= block->size
                  && size <= block->size - at;
  return fits ? (const guint8 *) block + at : NULL;
}

static const char *
text_at (const OdmBlockHeader *block, guint64 at)
{
  const char *text = range_at (block, at, 1);
  gboolean whole = text && memchr (text, '\0', MIN (block->size - at, LONGEST_TEXT));
  return whole && g_utf8_validate (text, -1, NULL) ? text : NULL;
}

static gboolean
offsets_ascend (const gint64 *offsets, gsize length)
{
  /* Sign bits are gathered, not branched on, so that the loop is vectorised. */
  guint64 signs = 0;
  for (gsize i = 0; i < length; i++)
    signs |= (guint64) offsets[i + 1] | ((guint64) offsets[i + 1] - (guint64) offsets[i]);
  return offsets[0] == 0 && signs >> 63 == 0;
}

/* The functions below return what is wrong, or NULL. */

static const char *
view_node (const OdmBlockHeader *block, const OdmBlockNode *node, OdmColumn *column)
{
  if (node->type < ODM_TYPE_INT64 || node->type > ODM_TYPE_STRUCT)
    return "a column has an unknown type";
  if (node->length > block->size)
    return "a column is longer than its block";
  column->type = node->type;
  column->length = node->length;
  column->n_children = node->n_children;
  if (!(column->name = text_at (block, node->name_at)))
    return "a column has no name";
  column->flags = (guint) node->flags;
  if (node->format_at) {
    column->format = text_at (block, node->format_at);
    const OdmLogicalType *logical = column->format ? odm_logical_type_find (column->format) : NULL;
    if (!logical || logical->stored != column->type)
      return "a column's format does not fit its type";
  }
  if (node->validity_at
      && !(column->validity = range_at (block, node->validity_at, odm_bitmap_size (node->length))))
    return "a validity bitmap lies outside its block";
  if (odm_type_has_offsets (column->type)) {
    column->offsets = range_at (block, node->offsets_at, (node->length + 1) * sizeof (gint64));
    if (!column->offsets || !offsets_ascend (column->offsets, column->length))
      return "a column's offsets are out of place or out of order";
  }
  column->values = range_at (block, node->values_at, odm_column_values_size (column));
  return column->values ? NULL : "a column's values lie outside its block";
}

static gboolean
id_children_fit (const OdmColumn *column)
{
  if (column->n_children != ODM_ID_N_CHILDREN)
    return column->n_children == 0;
  const OdmColumn *forms = &column->children[ODM_ID_CHILD_FORM];
  if (forms->type != ODM_TYPE_UINT8 || column->children[ODM_ID_CHILD_TEXT].type != ODM_TYPE_STRING)
    return FALSE;
  guint8 highest = 0;
  for (gsize row = 0; row < forms->length; row++)
    highest = MAX (highest, ((const guint8 *) forms->values)[row]);
  return highest <= ODM_ID_ROW_NUMBER;
}

static gboolean
children_fit (const OdmColumn *column)
{
  switch (column->type) {
    case ODM_TYPE_LIST:
      return column->n_children == 1;
    case ODM_TYPE_STRUCT:
      return column->n_children > 0;
    case ODM_TYPE_ID:
      return id_children_fit (column);
    default:
      return column->n_children == 0;
  }
}

static const char *
check_shapes (const OdmColumn *columns, gsize n_columns, gsize length, guint depth)
{
  const char *fault = NULL;
  for (gsize i = 0; i < n_columns && !fault; i++) {
    const OdmColumn *column = &columns[i];
    if (depth > MOST_DEPTH)
      return "its columns are nested too deeply";
    if (column->length != length)
      return "its columns differ in length";
    if (!children_fit (column))
      return "a column's children do not fit its type";
    gsize child_length = column->type == ODM_TYPE_LIST ? (gsize) column->offsets[length] : length;
    fault = check_shapes (column->children, column->n_children, child_length, depth + 1);
  }
  return fault;
}

static const char *
view_columns (const OdmBlockHeader *block, OdmColumn *columns)
{
  const OdmBlockNode *nodes = (const OdmBlockNode *) (block + 1);
  gsize n_claimed = block->n_columns;
  for (gsize i = 0; i < block->n_nodes; i++) {
    if (i >= n_claimed || nodes[i].n_children > block->n_nodes - n_claimed)
      return "its columns do not form a tree";
    const char *fault = view_node (block, &nodes[i], &columns[i]);
    if (fault)
      return fault;
    columns[i].children = columns + n_claimed;
    n_claimed += nodes[i].n_children;
  }
  return check_shapes (columns, block->n_columns, block->n_rows, 1);
}

static const char *
check_header (const OdmBlockHeader *block, gsize size)
{
  if (size < sizeof *block || memcmp (block->magic, ODM_BLOCK_MAGIC, sizeof block->magic) != 0)
    return "a block does not start with " ODM_BLOCK_MAGIC;
  if (block->version != ODM_BLOCK_VERSION || block->role > ODM_ROLE_REDUCE)
    return "a block comes from another version";
  if (block->size > size || block->size % ODM_ALIGNMENT != 0)
    return "a block is cut short";
  if (block->n_nodes > MOST_NODES || block->n_columns > block->n_nodes
      || !range_at (block, sizeof *block, block->n_nodes * sizeof (OdmBlockNode)))
    return "a block claims too many columns";
  return text_at (block, block->label_at) ? NULL : "a block has no label";
}

gboolean
odm_block_view_init (OdmBlockView *view, const guint8 *bytes, gsize size, GError **error)
{
  const OdmBlockHeader *block = (const OdmBlockHeader *) bytes;
  const char *fault = check_header (block, size);
  if (fault)
    return odm_refuse_batch (error, fault);
  g_autofree OdmColumn *columns = g_new0 (OdmColumn, block->n_nodes + 1);
  if ((fault = view_columns (block, columns)))
    return odm_refuse_batch (error, fault);
  *view = (OdmBlockView){ .role = block->role,
                          .label = (const char *) bytes + block->label_at,
                          .size = block->size,
                          .n_rows = block->n_rows,
                          .n_columns = block->n_columns,
                          .columns = g_steal_pointer (&columns) };
  return TRUE;
}
