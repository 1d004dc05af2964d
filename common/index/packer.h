/* Packs finished trips into the chunks from which an index is built. */
#pragma once

#include "index/fills.h"

typedef struct {
  guint window;
  guint64 n_trips;
  GArray *chunks;
  OdmColumnBuilder *labels; /* NULL unless they are kept */
  OdmFills *fills;          /* its user gives it these, for trips that have blocks */
} OdmPacker;

/* An array that owns its OdmChunks. */
GArray *odm_chunks_new (void);

void odm_packer_init (OdmPacker *packer, guint window, gboolean keeps_labels);
void odm_packer_clear (OdmPacker *packer);

/* An OdmPastTripFunc. Chunks that are ready may be removed from the array meanwhile. */
gboolean odm_packer_add (OdmPastTrip *past, gpointer packer, GError **error);

/* So many of the first chunks are full and stored; or, after waiting, all of them are stored. */
guint odm_packer_count_ready (OdmPacker *packer, gboolean waits);

/* Zeros unless they are kept. */
gboolean odm_packer_make_labels (const OdmPacker *packer, OdmLabels *labels, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmPacker, odm_packer_clear)
