/* Keeps GDAL quiet and off the network. The settings are the thread's own, since the application
 * may use GDAL too. */
#pragma once

#include "support/error.h"

typedef struct OdmGdalGuard {
  struct OdmGdalGuard *outer;
  char *failure; /* the first that GDAL has reported */
} OdmGdalGuard;

/* The first statement of each function that the core calls. It lasts until that returns. */
#define ODM_GDAL_GUARD                                                                             \
  g_auto (OdmGdalGuard) guard;                                                                     \
  odm_gdal_guard_begin (&guard)

void odm_gdal_guard_begin (OdmGdalGuard *guard);
void odm_gdal_guard_end (OdmGdalGuard *guard);

/* Fails if GDAL has reported a failure, which is then forgotten. A file that is cut short often
 * shows in no other way. */
gboolean odm_gdal_check (GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmGdalGuard, odm_gdal_guard_end)
