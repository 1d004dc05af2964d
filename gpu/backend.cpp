/* The CUDA back end: an index's way onto the GPU, and its searches. */
#include "context.h"
#include "device-index.h"
#include "support/memory.h"
#include "support/pool.h"

namespace odm
{
namespace
{

/* The driver is slow to allocate and free, so chunks share slabs that double up to this many. */
constexpr gsize MOST_CHUNKS_A_SLAB = 32;

/* Staging is slower than the bus, so the chunks that gathered while the GPU started are shared. */
constexpr gsize MOST_UPLOAD_THREADS = 6;
constexpr gsize FEWEST_CHUNKS_A_THREAD = 8;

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
  std::unique_ptr<Uploader> uploader;
  std::vector<Buffer> slabs;
  gsize slab_used = 0;
  std::vector<OdmChunk> chunks; /* in the slabs */

  Context &gpu () const { return *static_cast<Context *> (context); }
  gsize size_of (const OdmChunk &chunk) const
  {
    return chunk.n_trips * odm_stored_trip_size (options.window);
  }

  bool take_uploader (GError **error)
  {
    return uploader || (uploader = gpu ().uploaders.take (error));
  }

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
    std::unique_ptr<Uploader> other = share > 0 ? gpu.uploaders.take (error) : nullptr;
    Uploader *own = share > 0 ? other.get () : job.index->uploader.get ();
    bool is_well = own != nullptr;
    for (gsize i = share; is_well && i < job.count; i += job.n_shares)
      is_well =
          own->upload (job.to[i].bytes, job.from[i].bytes, job.index->size_of (job.from[i]), error);
    if (other
        && !check (cudaStreamSynchronize (other->stream ()), "uploading",
                   is_well ? error : nullptr))
      return false;
    gpu.uploaders.give_back (std::move (other));
    return is_well;
  }

  bool add_chunks (const OdmChunk *added, gsize count, GError **error)
  {
    gsize first = chunks.size ();
    bool is_well = take_uploader (error);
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
    if (!(*to = odm_try_alloc (size, error)))
      return false;
    CUDA_TRY (cudaMemcpyAsync (*to, from, size, cudaMemcpyDeviceToHost, uploader->stream ()));
    CUDA_TRY (cudaStreamSynchronize (uploader->stream ()));
    return true;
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

  const PairTablesView &get_tables (OdmOrder order)
  {
    std::call_once (has_tables[order], [&] {
      tables[order].build (arrays.view, order, options.gpu_budget, cudaStreamPerThread);
    });
    return tables[order].view;
  }

  bool make_ready (GError **error)
  {
    CUDA_TRY (cudaStreamSynchronize (uploader->stream ()));
    gpu ().uploaders.give_back (std::move (uploader));
    chunks.clear ();
    slabs.clear ();
    n_bytes = odm_index_count_bytes (&arrays.view);
    get_tables (options.order);
    return true;
  }

  bool build (OdmIndex **copy, OdmCancel *cancel, GError **error)
  {
    Buffer places;
    if (!take_uploader (error) || !places.allocate (chunks.size () * sizeof (OdmChunk), error)
        || !uploader->upload (places.get (), chunks.data (), places.size (), error))
      return false;
    OdmStore store = { options.window, 0, places.get<OdmChunk> (), nullptr };
    for (const OdmChunk &chunk : chunks)
      store.n_trips += chunk.n_trips;
    g_autoptr (OdmIndex) host = options.keeps_windows ? odm_index_new (0, 0) : nullptr;
    if (!build_index (store, options.keeps_windows, &arrays, uploader->stream (), cancel, error)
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
      if (!take_uploader (error) || !arrays.allocate (name, error)
          || !uploader->upload (arrays.buffers[name].get (), *array.data, array.size, error))
        return false;
    }
    return make_ready (error);
  }

  bool start (OdmSearch *search, GError **error)
  {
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

OdmGpuIndex *
new_index (OdmContext *context, const OdmBuildOptions *options)
{
  Index *index = new Index ();
  index->context = context;
  index->options = *options;
  return index;
}

void
free_index (OdmGpuIndex *base)
{
  Index *index = static_cast<Index *> (base);
  DeviceGuard guard (index->gpu ().ordinal);
  if (index->uploader)
    check_release (cudaStreamSynchronize (index->uploader->stream ()), "cudaStreamSynchronize");
  index->gpu ().uploaders.give_back (std::move (index->uploader));
  delete index;
}

gboolean
answer_resident (OdmGpuIndex *const *indexes, gsize n_indexes, OdmResidentPairs *pairs,
                 GError **error)
{
  Context &gpu = static_cast<Index *> (indexes[0])->gpu ();
  DeviceGuard guard (gpu.ordinal);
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
                                   call<&Index::upload>,
                                   call<&Index::add_chunks>,
                                   call<&Index::build>,
                                   call<&Index::download_chunks>,
                                   call<&Index::start>,
                                   call<&Index::finish>,
                                   answer_resident };
  return &cuda;
}
