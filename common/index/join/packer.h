/* Packs batches into the chunks of one join, on any number of threads. */
#pragma once

#include "index/join/chunk.h"
#include "index/join/key-numbers.h"
#include "index/past-trip.h"
#include "support/arena.h"

typedef struct {
  OdmKeyNumbers numbers[ODM_JOIN_N_ENDS];
  OdmArena arena;
} OdmJoinPacker;

void odm_join_packer_init (OdmJoinPacker *packer);
void odm_join_packer_clear (OdmJoinPacker *packer);

/* `n_keys` is the most at one end of a past trip. */
OdmJoinShape odm_join_get_shape (OdmEndsKind ends, guint n_keys);

/* `is_asked` has a bit for each row, or is NULL for all. Returns the chunk's memory. */
GBytes *odm_join_packer_pack (OdmJoinPacker *packer, const OdmTripColumns *columns,
                              const guint8 *is_asked, OdmJoinChunk *chunk, GError **error);
