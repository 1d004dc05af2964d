/* Loads one of modules/ when it is first needed, since its library is large and may be absent. */
#pragma once

#include "support/error.h"

typedef struct {
  const char *file; /* the run path of whatever links the core leads to it */
  const char *symbol;
  gsize bytes_to_load; /* of addresses, for code and for allocators that crash without them */
  void (*start) (gconstpointer library); /* may be NULL */
  const char *users, *way_out;           /* for the error */

  GMutex lock;
  gconstpointer library; /* never unloaded */
} OdmModule;

/* Returns what its symbol names, or fails with how to get it. */
gconstpointer odm_module_get (OdmModule *module, GError **error);
