/* The CUDA back end. Any thread may call it, so each entry first selects the device. */
#include <memory>
#include <vector>

#include "answer-pool.h"
#include "device-index.h"
#include "search-stream.h"
#include "support/memory.h"
#include "uploader.h"

namespace odm
{
namespace
{

/* The driver is slow to allocate and free, so chunks share slabs that double up to this many. */
constexpr gsize MOST_CHUNKS_A_SLAB = 32;

struct Gpu : OdmEngine {
  int ordinal = 0, n_multiprocessors = 0;
  guint window = 0;
  Stream stream;
  Event epoch;
  Uploader uploader;

  std::vector<Buffer> slabs;
  gsize slab_used = 0;
  std::vector<OdmChunk> chunks; /* in the slabs */

  DeviceIndex index;
  Buffer cache;
  SearchStream search_streams[ODM_MOST_IN_FLIGHT];
  std::shared_ptr<AnswerPool> answers = std::make_shared<AnswerPool> ();

  gsize size_of (const OdmChunk &chunk) const
  {
    return chunk.n_trips * odm_stored_trip_size (window);
  }
};

bool
check_device_exists (int ordinal, GError **error)
{
  int n_devices = 0, driver_version = 0;
  if (cudaDriverGetVersion (&driver_version) == cudaSuccess && driver_version == 0)
    return odm_fail (error, ODM_JOB_ERROR_NO_DEVICE,
                     "there is no usable GPU: no NVIDIA driver was found");
  if (cudaError_t status = cudaGetDeviceCount (&n_devices); status != cudaSuccess)
    return odm_fail (error, ODM_JOB_ERROR_NO_DEVICE, "there is no usable GPU: %s",
                     cudaGetErrorString (status));
  if (ordinal >= n_devices)
    return odm_fail (error, ODM_JOB_ERROR_NO_DEVICE, "there is no GPU cuda:%d; the last is cuda:%d",
                     ordinal, n_devices - 1);
  return true;
}

bool
start_device (Gpu *gpu, GError **error)
{
  cudaDeviceProp properties;
  CUDA_TRY (cudaSetDevice (gpu->ordinal));
  CUDA_TRY (cudaGetDeviceProperties (&properties, gpu->ordinal));
  g_snprintf (gpu->device, sizeof gpu->device, "cuda:%d", gpu->ordinal);
  g_strlcpy (gpu->description, properties.name, sizeof gpu->description);
  gpu->n_multiprocessors = properties.multiProcessorCount;

  CUDA_TRY (cudaStreamCreateWithFlags (gpu->stream.out (), cudaStreamNonBlocking));
  CUDA_TRY (cudaEventCreate (gpu->epoch.out ()));
  CUDA_TRY (cudaEventRecord (gpu->epoch, gpu->stream));
  if (!load_search_kernels (error) || !gpu->uploader.open (gpu->stream, error)
      || !gpu->cache.allocate (ODM_CACHE_SIZE, error))
    return false;
  CUDA_TRY (cudaMemsetAsync (gpu->cache.get (), 0, ODM_CACHE_SIZE, gpu->stream));
  for (SearchStream &search_stream : gpu->search_streams)
    if (!search_stream.open (error))
      return false;
  return true;
}

OdmEngine *
open (const OdmEngineOptions *options, GError **error)
{
  if (!check_device_exists (options->ordinal, error))
    return nullptr;
  auto gpu = std::make_unique<Gpu> ();
  gpu->backend = &odm_backend_cuda;
  gpu->ordinal = options->ordinal;
  gpu->window = options->window;
  return start_device (gpu.get (), error) ? gpu.release () : nullptr;
}

void
close (OdmEngine *engine)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  check_release (cudaSetDevice (gpu->ordinal), "cudaSetDevice");
  check_release (cudaStreamSynchronize (gpu->stream), "cudaStreamSynchronize");
  delete gpu;
}

bool
make_room (Gpu *gpu, gsize size, GError **error)
{
  if (!gpu->slabs.empty () && gpu->slab_used + size <= gpu->slabs.back ().size ())
    return true;
  Buffer slab;
  if (!slab.allocate (size * CLAMP (gpu->chunks.size (), 1, MOST_CHUNKS_A_SLAB), error))
    return false;
  gpu->slabs.push_back (std::move (slab));
  gpu->slab_used = 0;
  return true;
}

gboolean
add_chunk (OdmEngine *engine, OdmChunk chunk, GError **error)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  gsize size = gpu->size_of (chunk);
  CUDA_TRY (cudaSetDevice (gpu->ordinal));
  if (!make_room (gpu, size, error))
    return false;
  guint8 *place = gpu->slabs.back ().get () + gpu->slab_used;
  if (!gpu->uploader.upload (place, chunk.bytes, size, error))
    return false;
  gpu->slab_used += size;
  gpu->chunks.push_back ({ place, chunk.n_trips });
  odm_free (chunk.bytes);
  return true;
}

gboolean
hand_over (OdmEngine *engine, OdmEngine *successor, GError **error)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  CUDA_TRY (cudaSetDevice (gpu->ordinal));
  CUDA_TRY (cudaStreamSynchronize (gpu->stream));
  for (const OdmChunk &chunk : gpu->chunks) {
    OdmChunk copy = { static_cast<guint8 *> (odm_try_alloc (gpu->size_of (chunk), error)),
                      chunk.n_trips };
    if (!copy.bytes
        || !check (
            cudaMemcpy (copy.bytes, chunk.bytes, gpu->size_of (chunk), cudaMemcpyDeviceToHost),
            "downloading", error)
        || !successor->backend->add_chunk (successor, copy, error)) {
      odm_free (copy.bytes);
      return false;
    }
  }
  return true;
}

gboolean
build (OdmEngine *engine, OdmCancel *cancel, GError **error)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  CUDA_TRY (cudaSetDevice (gpu->ordinal));
  Buffer chunks;
  if (!chunks.allocate (gpu->chunks.size () * sizeof (OdmChunk), error)
      || !gpu->uploader.upload (chunks.get (), gpu->chunks.data (), chunks.size (), error))
    return false;
  OdmStore store = { gpu->window, 0, chunks.get<OdmChunk> (), nullptr };
  for (const OdmChunk &chunk : gpu->chunks)
    store.n_trips += chunk.n_trips;
  if (!build_index (store, &gpu->index, gpu->stream, cancel, error))
    return false;
  gpu->chunks.clear ();
  gpu->slabs.clear ();
  gpu->bytes_held = odm_index_count_bytes (&gpu->index.view);
  return true;
}

gboolean
adopt (OdmEngine *engine, OdmIndex *index, GError **error)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  CUDA_TRY (cudaSetDevice (gpu->ordinal));
  gpu->index.view = *index;
  gpu->index.view.heads.windows = gpu->index.view.tails.windows = nullptr;
  for (int number = 0; number < ODM_N_SEARCH_ARRAYS; number++) {
    auto name = static_cast<OdmArrayName> (number);
    OdmArray array = odm_index_get_array (index, name);
    if (!gpu->index.allocate (name, error)
        || !gpu->uploader.upload (gpu->index.arrays[name].get (), *array.data, array.size, error))
      return false;
  }
  CUDA_TRY (cudaStreamSynchronize (gpu->stream));
  gpu->bytes_held = odm_index_count_bytes (&gpu->index.view);
  return true;
}

gboolean
start (OdmEngine *engine, OdmSearch *search, GError **error)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  CUDA_TRY (cudaSetDevice (gpu->ordinal));
  for (SearchStream &search_stream : gpu->search_streams) {
    if (!search_stream.try_take ())
      continue;
    search->work = &search_stream;
    if (search_stream.start (gpu->index.view, gpu->cache.get<OdmCacheSlot> (),
                             gpu->n_multiprocessors, *search,
                             gpu->answers->holds (search->totals.counts), error))
      return true;
    search_stream.give_back ();
    return false;
  }
  g_error ("more than %d searches were started and not finished", ODM_MOST_IN_FLIGHT);
  return false;
}

gboolean
finish (OdmEngine *engine, OdmSearch *search, GError **error)
{
  Gpu *gpu = static_cast<Gpu *> (engine);
  SearchStream *search_stream = static_cast<SearchStream *> (search->work);
  bool finished = check (cudaSetDevice (gpu->ordinal), "cudaSetDevice", error)
                  && search_stream->finish (search, gpu->epoch, error);
  search_stream->give_back ();
  return finished;
}

GBytes *
lend (gpointer engine, gsize size)
{
  Gpu *gpu = static_cast<Gpu *> (static_cast<OdmEngine *> (engine));
  /* If the device has failed, starting the search will say so. */
  return check (cudaSetDevice (gpu->ordinal), "cudaSetDevice", nullptr) ? gpu->answers->lend (size)
                                                                        : nullptr;
}

}
}

const OdmBackend odm_backend_cuda = { "cuda",      odm::open,  odm::close,     odm::add_chunk,
                                      odm::build,  odm::adopt, odm::hand_over, odm::start,
                                      odm::finish, odm::lend };
