/* The kernels that answer a batch of queries. */
#pragma once

#include "index/cache.h"
#include "runtime.h"

namespace odm
{

/* Zero before the kernels start. */
struct Counters {
  guint flags;
  guint n_heavy;
};

/* Every pointer leads to device memory. */
struct SearchArguments {
  OdmIndex index;
  OdmCacheSlot *cache;
  OdmQueries queries;
  OdmTotals totals;
  Counters *counters;
  guint32 *heavy_rows; /* room for every query */
};

/* Fails if this build has no code that the current device can run. */
bool load_search_kernels (GError **error);

bool launch_search (const SearchArguments &arguments, int n_multiprocessors, cudaStream_t stream,
                    GError **error);

}
