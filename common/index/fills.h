/* Reads trips from their blocks into their chunks in the background. */
#pragma once

#include "index/past-trip.h"

typedef struct OdmFills OdmFills;

OdmFills *odm_fills_new (guint window, guint threads);

/* Waits for those that have begun. */
void odm_fills_free (OdmFills *fills);

/* The trip has a block. Numbers must ascend. */
void odm_fills_add (OdmFills *fills, const OdmPastTrip *past, guint32 number, OdmTrip *place);

/* The lowest number that may not be stored yet, or G_MAXUINT64 if all are, as after waiting. */
guint64 odm_fills_find_pending (OdmFills *fills, gboolean waits);
