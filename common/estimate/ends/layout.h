/* Zones and links have no coordinates. This gives them some, in which the distance between two is
 * about the seconds from one to the other, so that a model can answer for a pair that no trip had.
 */
#pragma once

#include "estimate/ends/dataset.h"
#include "support/cancel.h"

/* Adds the sites, with their uses and axes. */
gboolean odm_lay_out_sites (OdmEndsModel *model, const OdmEndsDataset *dataset, OdmCancel *cancel,
                            GError **error);
