/* One batch's way to the GPU and back. Each one has its own stream and its own pinned staging,
 * so the copies of one overlap the kernels of another. */
#pragma once

#include "device/context.h"
#include "search-kernels.h"

namespace odm
{

class SearchStream
{
public:
  bool open (GError **error);

  /* Returns without waiting for the GPU. Totals that are pinned skip the staging. */
  bool start (const OdmIndex &index, const PairTablesView &tables, int n_multiprocessors,
              const OdmSearch &search, bool totals_are_pinned, GError **error);

  /* Times are measured from `epoch`. */
  bool finish (OdmSearch *search, cudaEvent_t epoch, GError **error);

private:
  enum Mark {
    UPLOAD_START,
    KERNEL_START,
    KERNEL_END,
    DOWNLOAD_END,
    N_MARKS
  };

  bool reserve (gsize n_queries, GError **error);
  bool download (const OdmSearch &search, gsize staged_size, GError **error);
  bool mark (Mark mark, const OdmSearch &search, GError **error);
  template <typename T>
  T *stage (const T *from, gsize count);
  template <typename T>
  T *on_host (T *on_device) const;

  Stream stream_;
  Event marks_[N_MARKS];

  /* Laid out alike: the queries, the counters, the totals, and on the device the lists of rows. So
   * there is one copy each way, and both carry the counters. */
  Buffer staging_{ Space::pinned }, device_;
  gsize capacity_ = 0, used_ = 0;
  SearchArguments arguments_ = {};
  bool totals_are_pinned_ = false;
};

}
