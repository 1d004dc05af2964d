#include "search-stream.h"

#include <cstring>

#include "support/memory.h"

namespace odm
{

/* Pinning is slow, so each one starts with room for the usual batch. */
constexpr gsize FIRST_CAPACITY = 16384;

constexpr guint64 *OdmTotals::*TOTALS[] = { &OdmTotals::counts, &OdmTotals::log_sums,
                                            &OdmTotals::squares_low, &OdmTotals::squares_high };

/* Two links, an id or a time, four totals, two rows and two bits; and padding for each array. */
constexpr gsize BYTES_A_QUERY = 7 * sizeof (guint64) + 2 * sizeof (guint32) + 1;
constexpr gsize PADDING = gsize{ 16 } * ODM_ALIGNMENT;

bool
SearchStream::open (GError **error)
{
  CUDA_TRY (cudaStreamCreateWithFlags (stream_.out (), cudaStreamNonBlocking));
  for (Event &event : marks_)
    CUDA_TRY (cudaEventCreate (event.out ()));
  return reserve (FIRST_CAPACITY, error);
}

bool
SearchStream::reserve (gsize n_queries, GError **error)
{
  if (n_queries <= capacity_)
    return true;
  if (n_queries > G_MAXINT)
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "a batch of %s rows is too large for the GPU; use smaller batches",
                     ODM_COUNT (n_queries));
  gsize capacity = MAX (n_queries, 2 * capacity_), size = capacity * BYTES_A_QUERY + PADDING;
  capacity_ = 0;
  if (!staging_.allocate (size, error) || !device_.allocate (size, error))
    return false;
  /* The padding between the totals is copied back with them. */
  CUDA_TRY (cudaMemsetAsync (device_.get (), 0, size, stream_));
  capacity_ = capacity;
  return true;
}

/* Takes the next room in both buffers, fills it if there is anything to copy, and returns its
 * address on the device. */
template <typename T>
T *
SearchStream::stage (const T *from, gsize count)
{
  gsize at = std::exchange (used_, used_ + odm_round_up (count * sizeof (T), ODM_ALIGNMENT));
  g_assert (used_ <= staging_.size ());
  if (from)
    memcpy (staging_.get () + at, from, count * sizeof (T));
  return reinterpret_cast<T *> (device_.get () + at);
}

template <typename T>
T *
SearchStream::on_host (T *on_device) const
{
  return reinterpret_cast<T *> (staging_.get ()
                                + (reinterpret_cast<guint8 *> (on_device) - device_.get ()));
}

bool
SearchStream::mark (Mark mark, const OdmSearch &search, GError **error)
{
  if (search.timeline)
    CUDA_TRY (cudaEventRecord (marks_[mark], stream_));
  return true;
}

bool
SearchStream::download (const OdmSearch &search, gsize staged_size, GError **error)
{
  Counters *counters = arguments_.counters;
  CUDA_TRY (cudaMemcpyAsync (on_host (counters), counters,
                             totals_are_pinned_ ? sizeof *counters : staged_size,
                             cudaMemcpyDeviceToHost, stream_));
  if (totals_are_pinned_)
    for (auto total : TOTALS)
      CUDA_TRY (cudaMemcpyAsync (search.totals.*total, arguments_.totals.*total,
                                 search.queries.n_queries * sizeof (guint64),
                                 cudaMemcpyDeviceToHost, stream_));
  return true;
}

bool
SearchStream::start (const OdmIndex &index, const PairTablesView &tables, int n_multiprocessors,
                     const OdmSearch &search, bool totals_are_pinned, GError **error)
{
  OdmQueries queries = search.queries;
  gsize n = queries.n_queries;
  if (!reserve (n, error))
    return false;
  used_ = 0;
  totals_are_pinned_ = totals_are_pinned;
  auto stage_if_given = [this] (auto *&array, gsize count) {
    array = array ? stage (array, count) : nullptr;
  };
  stage_if_given (queries.start_keys, n);
  stage_if_given (queries.end_keys, n);
  stage_if_given (queries.ids, n);
  stage_if_given (queries.departs, n);
  stage_if_given (queries.is_asked, (n + 7) / 8);
  stage_if_given (queries.has_id, (n + 7) / 8);
  const Counters zero = {};
  gsize download_start = used_;
  Counters *counters = stage (&zero, 1);
  gsize upload_end = used_;
  OdmTotals totals = { stage<guint64> (nullptr, n), stage<guint64> (nullptr, n),
                       stage<guint64> (nullptr, n), stage<guint64> (nullptr, n) };
  gsize download_end = used_;
  arguments_ = { index,
                 tables,
                 queries,
                 totals,
                 counters,
                 stage<guint32> (nullptr, n),
                 stage<guint32> (nullptr, n) };

  return mark (UPLOAD_START, search, error)
         && check (cudaMemcpyAsync (device_.get (), staging_.get (), upload_end,
                                    cudaMemcpyHostToDevice, stream_),
                   "uploading", error)
         && mark (KERNEL_START, search, error)
         && launch_search (arguments_, n_multiprocessors, stream_, error)
         && mark (KERNEL_END, search, error)
         && download (search, download_end - download_start, error)
         && mark (DOWNLOAD_END, search, error);
}

bool
SearchStream::finish (OdmSearch *search, cudaEvent_t epoch, GError **error)
{
  CUDA_TRY (cudaStreamSynchronize (stream_));
  if (!totals_are_pinned_)
    for (auto total : TOTALS)
      memcpy (search->totals.*total, on_host (arguments_.totals.*total),
              search->queries.n_queries * sizeof (guint64));
  search->flags = on_host (arguments_.counters)->flags;
  if (OdmTimeline *timeline = search->timeline) {
    CUDA_TRY (cudaEventElapsedTime (&timeline->upload_start, epoch, marks_[UPLOAD_START]));
    CUDA_TRY (cudaEventElapsedTime (&timeline->kernel_start, epoch, marks_[KERNEL_START]));
    CUDA_TRY (cudaEventElapsedTime (&timeline->kernel_end, epoch, marks_[KERNEL_END]));
    CUDA_TRY (cudaEventElapsedTime (&timeline->download_end, epoch, marks_[DOWNLOAD_END]));
  }
  return true;
}

}
