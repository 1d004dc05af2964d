/* Holds the trips that have no route until training, and then makes the dataset for a model of two
 * ends: of those, or of the ends of routes. */
#pragma once

#include "estimate/ends/dataset.h"

/* It starts as zeros. */
typedef struct {
  OdmBytes held, chosen; /* OdmEndsTrips */
  guint64 counts[ODM_N_ENDS];
  GHashTable *names; /* a zone's key -> its id as text */
} OdmCollector;

void odm_collector_clear (OdmCollector *collector);

/* The departure must have ids or points, and `eta` be above 0. */
gboolean odm_collector_add (OdmCollector *collector, const OdmDeparture *departure, double eta,
                            const OdmZone *zone, GError **error);

/* Good until the next call. `routes` is NULL unless the kind is links. Times that are far too short
 * for a trip are left out, and counted. */
gboolean odm_collector_make_dataset (OdmCollector *collector, OdmEndsKind kind,
                                     const OdmDataset *routes, OdmEndsDataset *dataset,
                                     guint64 *n_distrusted, GError **error);

void odm_collector_name_sites (const OdmCollector *collector, OdmEndsModel *model);
