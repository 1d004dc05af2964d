/* A matrix as route solvers take it: arrays of seconds, to a tenth. */
#pragma once

#include "estimate/matrix-times.h"
#include "support/bytes.h"

/* Appends "[1.5,2],[3,4]", with the seconds so many times as long. */
void odm_matrix_print_rows (OdmBytes *json, const float *seconds, gsize n_rows, gsize n_columns,
                            double scale);

/* Hands over {"durations":[...]} in pieces. */
gboolean odm_matrix_stream_json (const OdmMatrix *matrix, double depart, OdmPool *pool,
                                 OdmTakeFunc take, gpointer data, GError **error);
