#include "batch/block.h"

#include <string.h>

#include "support/memory.h"

/* One walk over the columns measures the block; a second, with `start` set, writes it. */
typedef struct {
  guint8 *start;
  gsize size;
  guint64 zeros_at; /* of the blank columns */
} Layout;

static guint64
place (Layout *layout, const void *data, gsize size)
{
  gsize at = layout->size, padded = odm_round_up (size, ODM_ALIGNMENT);
  if (layout->start) {
    if (data)
      memcpy (layout->start + at, data, size);
    memset (layout->start + at + size, 0, padded - size);
  }
  layout->size += padded;
  return at;
}

static OdmBlockNode
place_column (Layout *layout, const OdmColumn *column)
{
  OdmBlockNode node = { .type = column->type,
                        .n_children = (guint32) column->n_children,
                        .length = column->length,
                        .flags = column->flags };
  node.name_at = place (layout, column->name, strlen (column->name) + 1);
  if (column->format)
    node.format_at = place (layout, column->format, strlen (column->format) + 1);
  if (column->is_blank) {
    if (!layout->zeros_at)
      layout->zeros_at = place (layout, column->values, (column->length + 1) * sizeof (gint64));
    node.validity_at = node.values_at = layout->zeros_at;
    node.offsets_at = odm_type_has_offsets (column->type) ? layout->zeros_at : 0;
    return node;
  }
  if (column->validity)
    node.validity_at = place (layout, column->validity, odm_bitmap_size (column->length));
  if (odm_type_has_offsets (column->type))
    node.offsets_at = place (layout, column->offsets, (column->length + 1) * sizeof (gint64));
  node.values_at = place (layout, column->values, odm_column_values_size (column));
  return node;
}

static void
lay_out (Layout *layout, OdmBlockHeader *header, const char *label, const GPtrArray *columns)
{
  layout->size = sizeof *header + columns->len * sizeof (OdmBlockNode);
  layout->zeros_at = 0;
  header->label_at = place (layout, label, strlen (label) + 1);
  for (guint i = 0; i < columns->len; i++) {
    OdmBlockNode node = place_column (layout, columns->pdata[i]);
    if (layout->start)
      memcpy (layout->start + sizeof *header + i * sizeof node, &node, sizeof node);
  }
  header->size = layout->size;
}

static GPtrArray *
breadth_first (const OdmColumn *columns, gsize n_columns)
{
  GPtrArray *all = g_ptr_array_sized_new (16);
  for (gsize i = 0; i < n_columns; i++)
    g_ptr_array_add (all, (gpointer) &columns[i]);
  for (guint i = 0; i < all->len; i++) {
    const OdmColumn *parent = all->pdata[i];
    for (gsize child = 0; child < parent->n_children; child++)
      g_ptr_array_add (all, &parent->children[child]);
  }
  return all;
}

static GBytes *
get_memory (OdmLender lender, gsize size)
{
  GBytes *lent = lender.lend ? lender.lend (lender.data, size) : NULL;
  if (lent)
    return lent;
  gpointer memory = odm_alloc (size);
  return g_bytes_new_with_free_func (memory, size, odm_free, memory);
}

static OdmBlockHeader
start_header (OdmBlockRole role, gsize n_rows, gsize n_columns, gsize n_nodes)
{
  return (OdmBlockHeader){ .magic = ODM_BLOCK_MAGIC,
                           .version = ODM_BLOCK_VERSION,
                           .role = role,
                           .n_columns = (guint32) n_columns,
                           .n_nodes = (guint32) n_nodes,
                           .n_rows = n_rows };
}

GBytes *
odm_block_new_from_lender (OdmLender lender, OdmBlockRole role, const char *label, gsize n_rows,
                           const OdmColumn *columns, gsize n_columns)
{
  g_autoptr (GPtrArray) all = breadth_first (columns, n_columns);
  OdmBlockHeader header = start_header (role, n_rows, n_columns, all->len);
  Layout layout = { 0 };
  lay_out (&layout, &header, label, all);
  GBytes *block = get_memory (lender, layout.size);
  layout.start = (guint8 *) g_bytes_get_data (block, NULL);
  lay_out (&layout, &header, label, all);
  memcpy (layout.start, &header, sizeof header);
  return block;
}

GBytes *
odm_block_new (OdmBlockRole role, const char *label, gsize n_rows, const OdmColumn *columns,
               gsize n_columns)
{
  return odm_block_new_from_lender ((OdmLender){ 0 }, role, label, n_rows, columns, n_columns);
}

gpointer
odm_block_get_values (GBytes *block, gsize column)
{
  guint8 *start = (guint8 *) g_bytes_get_data (block, NULL);
  const OdmBlockNode *nodes = (const OdmBlockNode *) (start + sizeof (OdmBlockHeader));
  return start + nodes[column].values_at;
}

/* ---- Drafts ---- */

/* The text comes last, so that the block can end where it does. */
static void
lay_out_draft (Layout *layout, OdmBlockHeader *header, const char *label, const OdmColumn *columns,
               gsize text_room)
{
  OdmBlockNode *nodes = layout->start ? (OdmBlockNode *) (layout->start + sizeof *header) : NULL;
  gsize n_rows = header->n_rows, text = G_MAXSIZE;
  layout->size = sizeof *header + header->n_nodes * sizeof *nodes;
  header->label_at = place (layout, label, strlen (label) + 1);
  for (gsize i = 0; i < header->n_nodes; i++) {
    OdmBlockNode node = { .type = columns[i].type, .length = n_rows };
    node.name_at = place (layout, columns[i].name, strlen (columns[i].name) + 1);
    node.validity_at = place (layout, NULL, odm_bitmap_size (n_rows));
    if (node.type == ODM_TYPE_STRING) {
      node.offsets_at = place (layout, NULL, (n_rows + 1) * sizeof (gint64));
      text = i;
    } else {
      node.values_at = place (layout, NULL, n_rows * odm_type_width (node.type));
    }
    if (nodes) {
      nodes[i] = node;
      memset (layout->start + node.validity_at, 0xff, odm_bitmap_size (n_rows));
    }
  }
  header->size = place (layout, NULL, text == G_MAXSIZE ? 0 : text_room);
  if (nodes && text != G_MAXSIZE)
    nodes[text].values_at = header->size;
}

GBytes *
odm_draft_new (OdmLender lender, OdmBlockRole role, const char *label, gsize n_rows,
               const OdmColumn *columns, gsize n_columns, gsize text_room)
{
  OdmBlockHeader header = start_header (role, n_rows, n_columns, n_columns);
  Layout layout = { 0 };
  lay_out_draft (&layout, &header, label, columns, text_room);
  GBytes *draft = get_memory (lender, layout.size);
  layout.start = (guint8 *) g_bytes_get_data (draft, NULL);
  lay_out_draft (&layout, &header, label, columns, text_room);
  memcpy (layout.start, &header, sizeof header);
  return draft;
}

OdmColumnRoom
odm_draft_get_room (GBytes *draft, gsize column)
{
  guint8 *start = (guint8 *) g_bytes_get_data (draft, NULL);
  const OdmBlockNode *node = (const OdmBlockNode *) (start + sizeof (OdmBlockHeader)) + column;
  return (OdmColumnRoom){ start + node->values_at,
                          node->offsets_at ? (gint64 *) (start + node->offsets_at) : NULL,
                          start + node->validity_at };
}

static gboolean
has_gap (const guint8 *bitmap, gsize n_bits)
{
  guint8 all = 0xff;
  for (gsize i = 0; i < odm_bitmap_size (n_bits); i++)
    all &= bitmap[i];
  return all != 0xff;
}

GBytes *
odm_draft_finish (GBytes *draft)
{
  guint8 *start = (guint8 *) g_bytes_get_data (draft, NULL);
  OdmBlockHeader *header = (OdmBlockHeader *) start;
  OdmBlockNode *nodes = (OdmBlockNode *) (header + 1);
  Layout layout = { start, .size = header->size };
  for (gsize i = 0; i < header->n_nodes; i++) {
    OdmColumnRoom room = odm_draft_get_room (draft, i);
    if (!has_gap (room.validity, header->n_rows))
      nodes[i].validity_at = 0;
    if (room.offsets)
      place (&layout, NULL, (gsize) room.offsets[header->n_rows]);
  }
  header->size = layout.size;
  return g_bytes_new_with_free_func (start, layout.size, (GDestroyNotify) g_bytes_unref, draft);
}
