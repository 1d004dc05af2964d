/* Packs finished trips into the chunks from which an index is built. */
#pragma once

#include "index/past-trip.h"

typedef struct {
  guint window;
  guint64 n_trips;
  GArray *chunks;           /* but for those that were taken */
  OdmColumnBuilder *labels; /* NULL unless they are kept */
} OdmPacker;

void odm_packer_init (OdmPacker *packer, guint window, gboolean keeps_labels);
void odm_packer_clear (OdmPacker *packer);

/* An OdmPastTripFunc. */
gboolean odm_packer_add (OdmPastTrip *past, gpointer packer, GError **error);

/* Gives away the last chunk. Take each as it fills, or none. */
OdmChunk odm_packer_take_chunk (OdmPacker *packer);

gboolean odm_packer_make_labels (const OdmPacker *packer, OdmLabels *labels, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmPacker, odm_packer_clear)
