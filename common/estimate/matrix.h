/* The places between which a model is to give its times. matrix-times.h works those out, and
 * matrix-json.h and matrix-table.h write them. */
#pragma once

#include "model/runner.h"

/* A map shows so many of the busiest. */
#define ODM_MAP_PLACES 5000

typedef struct OdmMatrix OdmMatrix;

/* Fails for a model that cannot answer from two ends, and for an unknown column. NULL is `mean`,
 * since solvers add times up. */
OdmMatrix *odm_matrix_new (OdmRunner *runner, const char *column, GError **error);
void odm_matrix_free (OdmMatrix *matrix);

/* Takes a batch of trips/stops.h. */
gboolean odm_matrix_add_places (OdmMatrix *matrix, const OdmBatch *batch, GError **error);

/* Returns whether the model knows it. It goes by the point, unless that is NaN or the model takes
 * none. */
gboolean odm_matrix_add_place (OdmMatrix *matrix, const OdmId *id, double lat, double lon);

/* Adds the zones, or the centres of the cells, in which the most trips started or ended. A model of
 * routes has neither. Returns a block of them, the busiest first: id, lat, lon and trips. `span`
 * gets the degrees north and east that a cell spans. */
GBytes *odm_matrix_add_busiest (OdmMatrix *matrix, gsize most, double span[2]);

/* Whether a place may be a point, and whether it may be an id. */
gboolean odm_matrix_takes_points (const OdmMatrix *matrix);
gboolean odm_matrix_takes_ids (const OdmMatrix *matrix);

OdmRunner *odm_matrix_get_runner (const OdmMatrix *matrix);
OdmTime odm_matrix_get_time (const OdmMatrix *matrix);
gsize odm_matrix_count_places (const OdmMatrix *matrix);

/* Fails without places, and warns of those that the model does not know. */
gboolean odm_matrix_check (const OdmMatrix *matrix, const OdmListener *listener, GError **error);

/* The trip from a place to itself. */
OdmDeparture odm_matrix_get_stay (const OdmMatrix *matrix, gsize number, double depart);

/* Good until a place is added. */
OdmColumn odm_matrix_get_ids (OdmMatrix *matrix);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmMatrix, odm_matrix_free)
