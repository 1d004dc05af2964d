/* Follows today's traffic by how the trips that have ended ran against the model.
 *
 * It keeps sums of integers by the minute in which trips ended, so that a trip which is told early
 * counts only from its end on. */
#pragma once

#include "estimate/model/model.h"

/* Any thread may use one. */
typedef struct OdmAdapter OdmAdapter;

OdmAdapter *odm_adapter_new (void);
OdmAdapter *odm_adapter_ref (OdmAdapter *adapter);
void odm_adapter_unref (OdmAdapter *adapter);

/* What to add to ln(seconds), and how many times as wide to make the interval. */
typedef struct {
  double shift, width;
} OdmCorrection;

/* For a trip that departs then, which may be NaN. */
OdmCorrection odm_adapter_ask (OdmAdapter *adapter, const guint64 areas[2], double depart);

/* For a trip from one area to another, given those for trips within each. */
static inline OdmCorrection
odm_correction_between (OdmCorrection from, OdmCorrection to)
{
  return (OdmCorrection){ (from.shift + to.shift) / 2, from.width };
}

void odm_correction_apply (OdmCorrection correction, OdmLogTimes *answer);

/* Corrects the model's answer for a trip, and then takes note of its eta, unless that is NaN, or
 * a trip with this id and depart was passed lately. */
void odm_adapter_pass (OdmAdapter *adapter, gint64 id, const guint64 areas[2], double depart,
                       double eta, OdmLogTimes *answer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmAdapter, odm_adapter_unref)
