/* Answers pairs that are in the GPU's memory, a chunk at a time, on the caller's stream. */
#pragma once

#include <vector>

#include "device/resident-pairs.h"
#include "search-kernels.h"

namespace odm
{

struct SearchTarget {
  OdmIndex index;
  PairTablesView tables;
};

class ResidentSearch
{
public:
  bool open (GError **error);
  bool answer (const std::vector<SearchTarget> &targets, int n_multiprocessors,
               OdmResidentPairs *pairs, GError **error);

private:
  bool search (const std::vector<SearchTarget> &targets, int n_multiprocessors,
               const OdmResidentPairs &chunk, GError **error);
  bool estimate (const OdmResidentPairs &chunk, gsize slot, GError **error);
  bool settle (const OdmResidentPairs &chunk, gsize slot, OdmResidentPairs *whole, GError **error);

  Buffer totals_, rows_, counters_, counts_;

  /* The host settles one chunk's doubtful rows while the GPU answers the next. */
  struct Slot {
    Buffer doubts{ Space::pinned }, counts{ Space::pinned };
    Event estimated;
  } slots_[2];
};

}
