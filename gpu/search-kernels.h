/* The kernels that answer a batch of queries. */
#pragma once

#include "pair-tables.h"

namespace odm
{

/* Zero before the kernels start. */
struct Counters {
  guint flags;
  guint n_light, n_heavy;
};

/* Every pointer leads to device memory. */
struct SearchArguments {
  OdmIndex index;
  PairTablesView tables;
  OdmQueries queries;
  OdmTotals totals;
  Counters *counters;
  guint32 *light_rows, *heavy_rows; /* each with room for every query */
};

/* Fails if this build has no code that the current device can run. */
bool load_search_kernels (GError **error);

bool launch_search (const SearchArguments &arguments, int n_multiprocessors, cudaStream_t stream,
                    GError **error);

}
