/* The cells of a matrix. What is learnt about a place enters the first layer by itself, so it is
 * worked out once for each place. Any thread may use them. */
#pragma once

#include "model/runner.h"
#include "support/pool.h"

/* The origins, or the destinations. */
typedef struct {
  gsize count;
  const OdmDeparture *stays; /* a trip from each place to itself; all depart at one time */
  const guint *numbers;      /* between places of one number, or at one point, the time is 0 */
  const OdmCorrection *corrections; /* of a trip within each place's area; or NULL */
} OdmMatrixSide;

typedef struct OdmCells OdmCells;

/* Borrows the runner and all that the sides point to. Neither side may be empty. With `ordinal`
 * from 0 the cells are for that GPU's memory, and with -1 for the host's. */
OdmCells *odm_cells_new (OdmRunner *runner, const OdmMatrixSide sides[2], OdmTime time, int ordinal,
                         OdmPool *pool, GError **error);
void odm_cells_free (OdmCells *cells);

/* How many origins to give each call of the next. */
gsize odm_cells_count_rows_a_call (const OdmCells *cells);

/* Sets a row of seconds for each of these origins, on the caller's thread. */
gboolean odm_cells_fill (OdmCells *cells, gsize first, gsize count, float *seconds, GError **error);

/* Whether they have reached the GPU that was named. If not, only the host can fill them. */
gboolean odm_cells_are_resident (const OdmCells *cells);

/* All rows, in that GPU's memory. It works on the caller's cudaStream_t, and waits for it. */
gboolean odm_cells_fill_resident (OdmCells *cells, float *seconds, gpointer stream, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmCells, odm_cells_free)
