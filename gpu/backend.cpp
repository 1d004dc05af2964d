/* The CUDA back end: an index's way onto the GPU, and its searches. */
#include <algorithm>

#include "context.h"
#include "device-index.h"
#include "join.h"
#include "model/device-model.h"
#include "support/memory.h"
#include "support/pool.h"

namespace odm
{
namespace
{

/* The driver is slow to allocate and free, so chunks share slabs that double up to this many. */
constexpr gsize MOST_CHUNKS_A_SLAB = 32;

/* Staging is slower than the bus, so several threads share the chunks. */
constexpr gsize MOST_UPLOAD_THREADS = 8;
constexpr gsize FEWEST_CHUNKS_A_THREAD = 2;

OdmArrayName
next (OdmArrayName name)
{
  return static_cast<OdmArrayName> (name + 1);
}

struct Index : OdmGpuIndex {
  OdmBuildOptions options = {};
  DeviceIndex arrays;
  PairTables tables[ODM_N_ORDERS];
  std::once_flag has_tables[ODM_N_ORDERS];

  /* Until it is ready. */
  std::unique_ptr<Copier> copier;
  std::vector<Buffer> slabs;
  gsize slab_used = 0;
  std::vector<OdmChunk> chunks; /* in the slabs */

  Context &gpu () const { return *static_cast<Context *> (context); }
  gsize size_of (const OdmChunk &chunk) const
  {
    return chunk.n_trips * odm_stored_trip_size (options.window);
  }

  bool take_copier (GError **error) { return copier || (copier = gpu ().copiers.take (error)); }

  bool make_room (OdmChunk chunk, GError **error)
  {
    gsize size = size_of (chunk);
    if (slabs.empty () || slab_used + size > slabs.back ().size ()) {
      Buffer slab;
      if (!slab.allocate (size * CLAMP (chunks.size (), 1, MOST_CHUNKS_A_SLAB), error))
        return false;
      slabs.push_back (std::move (slab));
      slab_used = 0;
    }
    chunks.push_back (
        { slabs.back ().get () + std::exchange (slab_used, slab_used + size), chunk.n_trips });
    return true;
  }

  struct Upload {
    Index *index;
    const OdmChunk *from, *to;
    gsize count, n_shares;
  };

  /* The first share goes by the index's own stream, on which the build follows. */
  static gboolean upload_share (gsize share, gpointer data, GError **error)
  {
    const Upload &job = *static_cast<Upload *> (data);
    Context &gpu = job.index->gpu ();
    DeviceGuard guard (gpu.ordinal);
    std::unique_ptr<Copier> other = share > 0 ? gpu.copiers.take (error) : nullptr;
    Copier *own = share > 0 ? other.get () : job.index->copier.get ();
    bool is_well = own != nullptr;
    for (gsize i = share; is_well && i < job.count; i += job.n_shares)
      is_well =
          own->upload (job.to[i].bytes, job.from[i].bytes, job.index->size_of (job.from[i]), error);
    if (other
        && !check (cudaStreamSynchronize (other->stream ()), "uploading",
                   is_well ? error : nullptr))
      return false;
    gpu.copiers.give_back (std::move (other));
    return is_well;
  }

  bool add_chunks (const OdmChunk *added, gsize count, GError **error)
  {
    gsize first = chunks.size ();
    bool is_well = take_copier (error);
    for (gsize i = 0; is_well && i < count; i++)
      is_well = make_room (added[i], error);
    gsize n_shares =
        CLAMP (count / FEWEST_CHUNKS_A_THREAD, 1, MIN (options.threads, MOST_UPLOAD_THREADS));
    Upload job = { this, added, chunks.data () + first, count, n_shares };
    if (is_well
        && odm_run_tasks (static_cast<guint> (n_shares), n_shares, upload_share, &job, nullptr,
                          error))
      return true;
    chunks.resize (first);
    return false;
  }

  /* Into new memory. */
  bool download (gpointer *to, const void *from, gsize size, GError **error) const
  {
    return (*to = odm_try_alloc (size, error)) && copier->download (*to, from, size, error);
  }

  bool download_chunks (GArray *copies, GError **error) const
  {
    for (const OdmChunk &chunk : chunks) {
      gpointer bytes = nullptr;
      bool is_copied = download (&bytes, chunk.bytes, size_of (chunk), error);
      OdmChunk copy = { static_cast<guint8 *> (bytes), chunk.n_trips };
      g_array_append_val (copies, copy);
      if (!is_copied)
        return false;
    }
    return true;
  }

  /* The windows are of no use to a search, so only the copy keeps them. */
  bool download_index (OdmIndex *copy, GError **error)
  {
    *copy = arrays.view;
    for (OdmArrayName name = {}; name < ODM_N_ARRAYS; name = next (name))
      *odm_index_get_array (copy, name).data = nullptr;
    for (OdmArrayName name = {}; name < ODM_N_ARRAYS; name = next (name)) {
      OdmArray array = odm_index_get_array (copy, name);
      if (!download (array.data, arrays.buffers[name].get (), array.size, error))
        return false;
      if (name >= ODM_N_SEARCH_ARRAYS)
        arrays.set (name, Buffer ());
    }
    return true;
  }

  /* With the context's tables_lock. */
  const PairTablesView &get_tables (OdmOrder order)
  {
    std::call_once (has_tables[order], [&] {
      tables[order].build (arrays.view, order, options.gpu_budget, cudaStreamPerThread);
    });
    return tables[order].view;
  }

  bool make_ready (GError **error)
  {
    CUDA_TRY (cudaStreamSynchronize (copier->stream ()));
    gpu ().copiers.give_back (std::move (copier));
    chunks.clear ();
    slabs.clear ();
    n_bytes = odm_index_count_bytes (&arrays.view);
    std::shared_lock locker (gpu ().tables_lock);
    get_tables (options.order);
    return true;
  }

  bool build (OdmIndex **copy, OdmCancel *cancel, GError **error)
  {
    Buffer places;
    if (!take_copier (error) || !places.allocate (chunks.size () * sizeof (OdmChunk), error)
        || !copier->upload (places.get (), chunks.data (), places.size (), error))
      return false;
    OdmStore store = { options.window, 0, places.get<OdmChunk> (), nullptr };
    for (const OdmChunk &chunk : chunks)
      store.n_trips += chunk.n_trips;
    g_autoptr (OdmIndex) host = options.keeps_windows ? odm_index_new (0, 0) : nullptr;
    if (!build_index (store, options.keeps_windows, &arrays, copier->stream (), cancel, error)
        || (host && !download_index (host, error)) || !make_ready (error))
      return false;
    *copy = std::exchange (host, nullptr);
    return true;
  }

  bool upload (const OdmIndex *from, GError **error)
  {
    arrays.view = *from;
    arrays.view.heads.windows = arrays.view.tails.windows = nullptr;
    for (OdmArrayName name = {}; name < ODM_N_SEARCH_ARRAYS; name = next (name)) {
      OdmArray array = odm_index_get_array (from, name);
      if (!take_copier (error) || !arrays.allocate (name, error)
          || !copier->upload (arrays.buffers[name].get (), *array.data, array.size, error))
        return false;
    }
    return make_ready (error);
  }

  bool start (OdmSearch *search, GError **error)
  {
    std::shared_lock locker (gpu ().tables_lock);
    std::unique_ptr<SearchStream> stream = gpu ().search_streams.take (error);
    if (!stream
        || !stream->start (arrays.view, get_tables (odm_rule_get_order (&search->queries.rule)),
                           gpu ().n_multiprocessors, *search,
                           gpu ().answers->holds (search->totals.counts), error))
      return false;
    search->work = stream.release ();
    return true;
  }

  bool finish (OdmSearch *search, GError **error) const
  {
    std::unique_ptr<SearchStream> stream (static_cast<SearchStream *> (search->work));
    bool is_finished = stream->finish (search, gpu ().epoch, error);
    gpu ().search_streams.give_back (std::move (stream));
    return is_finished;
  }
};

/* Calls a method on the index's GPU. If that cannot be selected, the method's first call fails. */
template <auto method, typename... Arguments>
gboolean
call (OdmGpuIndex *base, Arguments... arguments)
{
  Index *index = static_cast<Index *> (base);
  DeviceGuard guard (index->gpu ().ordinal);
  return (index->*method) (arguments...);
}

/* The same for a method that needs memory, and may be called again. Pair tables give way to it. */
template <auto method, typename... Arguments>
gboolean
call_with_room (OdmGpuIndex *base, Arguments... arguments, GError **error)
{
  Context &gpu = static_cast<Index *> (base)->gpu ();
  DeviceGuard guard (gpu.ordinal);
  GError *cause = nullptr;
  while (!call<method> (base, arguments..., &cause) && cause->code == ODM_JOB_ERROR_NO_MEMORY
         && free_some_tables (gpu))
    g_clear_error (&cause);
  if (cause)
    g_propagate_error (error, cause);
  return !cause;
}

OdmGpuIndex *
new_index (OdmContext *context, const OdmBuildOptions *options)
{
  Index *index = new Index ();
  index->context = context;
  index->options = *options;
  std::unique_lock locker (index->gpu ().tables_lock);
  for (PairTables &tables : index->tables)
    index->gpu ().tables.push_back (&tables);
  return index;
}

void
free_index (OdmGpuIndex *base)
{
  Index *index = static_cast<Index *> (base);
  DeviceGuard guard (index->gpu ().ordinal);
  if (index->copier)
    check_release (cudaStreamSynchronize (index->copier->stream ()), "cudaStreamSynchronize");
  index->gpu ().copiers.give_back (std::move (index->copier));
  if (std::unique_lock locker (index->gpu ().tables_lock); true) {
    std::vector<PairTables *> &all = index->gpu ().tables;
    auto own = std::find (all.begin (), all.end (), index->tables);
    all.erase (own, own + ODM_N_ORDERS);
  }
  delete index;
}

gboolean
answer_resident (OdmGpuIndex *const *indexes, gsize n_indexes, OdmResidentPairs *pairs,
                 GError **error)
{
  Context &gpu = static_cast<Index *> (indexes[0])->gpu ();
  DeviceGuard guard (gpu.ordinal);
  std::shared_lock locker (gpu.tables_lock);
  std::vector<SearchTarget> targets;
  for (gsize i = 0; i < n_indexes; i++) {
    Index *index = static_cast<Index *> (indexes[i]);
    targets.push_back (
        { index->arrays.view, index->get_tables (odm_rule_get_order (&pairs->queries.rule)) });
  }
  std::unique_ptr<ResidentSearch> search = gpu.resident_searches.take (error);
  bool is_well = search && search->answer (targets, gpu.n_multiprocessors, pairs, error);
  gpu.resident_searches.give_back (std::move (search));
  return is_well;
}

GBytes *
lend (gpointer context, gsize size)
{
  return static_cast<Context *> (static_cast<OdmContext *> (context))->answers->lend (size);
}

}
}

const OdmBackend *
odm_backend_get_cuda (void)
{
  using namespace odm;
  static const OdmBackend cuda = { "cuda",
                                   open_context,
                                   close_context,
                                   lend,
                                   new_index,
                                   free_index,
                                   call_with_room<&Index::upload, const OdmIndex *>,
                                   call_with_room<&Index::add_chunks, const OdmChunk *, gsize>,
                                   call_with_room<&Index::build, OdmIndex **, OdmCancel *>,
                                   call<&Index::download_chunks>,
                                   call_with_room<&Index::start, OdmSearch *>,
                                   call<&Index::finish>,
                                   answer_resident,
                                   new_join,
                                   free_join,
                                   upload_rows,
                                   run_join,
                                   &model_backend };
  return &cuda;
}
