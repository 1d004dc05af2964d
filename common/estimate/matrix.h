/* A model's times between many places. */
#pragma once

#include "estimate/adapt.h"
#include "support/bytes.h"
#include "support/pool.h"

/* A map shows so many of the busiest. */
#define ODM_MAP_PLACES 5000

typedef struct OdmMatrix OdmMatrix;

/* Fails for a model that cannot answer from two ends, and for an unknown column. NULL is `mean`,
 * since solvers add times up. */
OdmMatrix *odm_matrix_new (OdmModel *model, const char *column, GError **error);
void odm_matrix_free (OdmMatrix *matrix);

/* Takes a batch of trips/stops.h. */
gboolean odm_matrix_add_places (OdmMatrix *matrix, const OdmBatch *batch, GError **error);

/* Returns whether the model has learnt from trips there. */
gboolean odm_matrix_add_place (OdmMatrix *matrix, const OdmId *id, double lat, double lon);

/* Adds the zones, or the centres of the cells, in which the most trips started or ended. A model of
 * routes has neither. Returns a block of them, the busiest first: id, lat, lon and trips. `span`
 * gets the degrees north and east that a cell spans. */
GBytes *odm_matrix_add_busiest (OdmMatrix *matrix, gsize most, double span[2]);

OdmEndsKind odm_matrix_get_ends (const OdmMatrix *matrix);
const char *odm_matrix_get_column (const OdmMatrix *matrix);
gsize odm_matrix_count_places (const OdmMatrix *matrix);

/* Fails without places, and warns of those that the model does not know. */
gboolean odm_matrix_check (const OdmMatrix *matrix, const OdmListener *listener, GError **error);

/* Some of the places, by their numbers; for NULL, the run that starts at `first`. */
typedef struct {
  const guint *numbers;
  gsize first, count;
} OdmPlaceList;

typedef struct {
  OdmPlaceList origins, destinations;
  double depart;
  OdmAdapter *adapter; /* or NULL */
} OdmMatrixPart;

/* Sets a row of seconds for each origin. From a place to itself they are 0. */
gboolean odm_matrix_fill (const OdmMatrix *matrix, const OdmMatrixPart *part, double *seconds,
                          OdmPool *pool, OdmCancel *cancel, GError **error);

typedef gboolean (*OdmMatrixPartFunc) (const OdmMatrixPart *part, const double *seconds,
                                       gpointer data, GError **error);

/* Hands over the whole matrix, a few origins at a time. */
gboolean odm_matrix_for_each_part (const OdmMatrix *matrix, double depart, OdmPool *pool,
                                   OdmMatrixPartFunc take, gpointer data, GError **error);

/* A row for each pair: origin, destination, depart and the column. */
GBytes *odm_matrix_part_to_block (const OdmMatrix *matrix, const OdmMatrixPart *part,
                                  const double *seconds);

/* Appends "[1.5,2],[3,4]", in tenths of a second. */
void odm_matrix_part_print (const OdmMatrixPart *part, const double *seconds, OdmBytes *json);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmMatrix, odm_matrix_free)
