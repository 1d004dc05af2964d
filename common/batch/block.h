/* The bytes of a block, as docs/buffer-format.md specifies them. */
#pragma once

#include "batch/column.h"

#define ODM_BLOCK_MAGIC "ODMB"
#define ODM_BLOCK_VERSION 1

typedef enum {
  ODM_ROLE_PLAIN = 0,
  ODM_ROLE_MATCH = 1,  /* a matcher's columns; the label is its rule */
  ODM_ROLE_REDUCE = 2, /* ends the run of matchers before it; the label is the prefix */
} OdmBlockRole;

/* Every position is in bytes from the start of the block. */
typedef struct {
  char magic[4];
  guint16 version;
  guint16 role;
  guint32 n_columns;
  guint32 n_nodes;
  guint64 size;
  guint64 n_rows;
  guint64 label_at;
  guint64 reserved[3];
} OdmBlockHeader;

/* The columns are the first nodes. Each node's children follow those of the node before it. */
typedef struct {
  guint32 type;
  guint32 n_children;
  guint64 length;
  guint64 name_at;
  guint64 validity_at;
  guint64 offsets_at;
  guint64 values_at;
  guint64 format_at; /* 0 without one */
  guint64 flags;
} OdmBlockNode;

G_STATIC_ASSERT (sizeof (OdmBlockHeader) == 64 && sizeof (OdmBlockNode) == 64);
G_STATIC_ASSERT (G_BYTE_ORDER == G_LITTLE_ENDIAN);

/* Copies the columns into a new block. */
GBytes *odm_block_new (OdmBlockRole role, const char *label, gsize n_rows, const OdmColumn *columns,
                       gsize n_columns);

/* Offers aligned, writable memory for a block, or returns NULL to leave that to us. */
typedef struct {
  GBytes *(*lend) (gpointer data, gsize size);
  gpointer data;
} OdmLender;

GBytes *odm_block_new_from_lender (OdmLender lender, OdmBlockRole role, const char *label,
                                   gsize n_rows, const OdmColumn *columns, gsize n_columns);

/* A fixed-width column given without `values` is left for the block's maker to fill, here. */
gpointer odm_block_get_values (GBytes *block, gsize column);

/* ---- A draft is a block that its maker fills in place, missing values and text too ---- */

typedef struct {
  gpointer values;
  gint64 *offsets;  /* of the string */
  guint8 *validity; /* it starts with all bits set */
} OdmColumnRoom;

/* Only the columns' names and types count. One may be a string, of up to `text_room` bytes in all,
 * and the others have a fixed width. */
GBytes *odm_draft_new (OdmLender lender, OdmBlockRole role, const char *label, gsize n_rows,
                       const OdmColumn *columns, gsize n_columns, gsize text_room);

OdmColumnRoom odm_draft_get_room (GBytes *draft, gsize column);

/* Takes the draft, and gives the block. */
GBytes *odm_draft_finish (GBytes *draft);

/* Of a block that we made ourselves. */
static inline gsize
odm_block_get_n_rows (GBytes *block)
{
  return ((const OdmBlockHeader *) g_bytes_get_data (block, NULL))->n_rows;
}
