/* Threads that parse the inputs ahead of the reader, and hand it the pieces in order.
 *
 * A plain file is cut into ranges, a job each. A stream is one job of many pieces. */
#pragma once

#include "read/file.h"

typedef struct {
  guint threads;
  gsize piece_size;
  const OdmSchema *fields;
} OdmWorkOrder;

typedef struct {
  OdmFile *file; /* NULL if it could not be opened; the piece then says why */
  OdmPiece *piece;
  guint64 range_end; /* 0 for a stream */
} OdmDelivery;

typedef struct OdmWorkers OdmWorkers;

/* Borrows the inputs and what the order points to. */
OdmWorkers *odm_workers_new (const OdmInput *const *inputs, gsize n_inputs,
                             const OdmWorkOrder *order);
void odm_workers_free (OdmWorkers *workers);

/* Waits for the next piece, which is NULL after the last. Fails only if it is cancelled. */
gboolean odm_workers_take (OdmWorkers *workers, OdmDelivery *delivery, OdmCancel *cancel,
                           GError **error);

void odm_delivery_clear (OdmDelivery *delivery);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmDelivery, odm_delivery_clear)
