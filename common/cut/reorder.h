/* Puts fixes in order of time. Those of one time keep the order in which they came. */
#pragma once

#include "cut/vehicle.h"

typedef struct OdmReorder OdmReorder;

/* A fix waits until the stream is so many seconds further; with fewer than 0, until its end. */
OdmReorder *odm_reorder_new (double seconds, guint threads);
void odm_reorder_free (OdmReorder *reorder);

gboolean odm_reorder_add (OdmReorder *reorder, const OdmFix *fix, GError **error);
gboolean odm_reorder_end (OdmReorder *reorder, GError **error);

/* FALSE if no fix is due. */
gboolean odm_reorder_take (OdmReorder *reorder, OdmFix *fix);
