/* A matrix as a table, with a row for each pair: origin, destination, depart and the time. */
#pragma once

#include "estimate/matrix-times.h"

/* Hands over its blocks. If `is_typed`, all ids have one type, as a column of Arrow's needs. */
gboolean odm_matrix_stream_table (OdmMatrix *matrix, double depart, gboolean is_typed,
                                  OdmPool *pool, OdmTakeFunc take, gpointer data, GError **error);
