#include "context.h"

#include <map>

namespace odm
{
namespace
{

/* The lock protects the map and each context's n_users. The map is never destroyed, since CUDA may
 * be gone by then. */
std::mutex contexts_lock;

Context *&
find_context (int ordinal)
{
  static auto *contexts = new std::map<int, Context *>;
  return (*contexts)[ordinal];
}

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
start_device (Context *context, int ordinal, GError **error)
{
  cudaDeviceProp properties;
  CUDA_TRY (cudaGetDeviceProperties (&properties, ordinal));
  context->backend = odm_backend_get_cuda ();
  context->ordinal = ordinal;
  context->n_multiprocessors = properties.multiProcessorCount;
  context->most_shared_bytes = properties.sharedMemPerBlockOptin;
  context->answers = std::make_shared<AnswerPool> (ordinal);
  g_snprintf (context->device, sizeof context->device, "cuda:%d", ordinal);
  g_strlcpy (context->description, properties.name, sizeof context->description);
  CUDA_TRY (cudaEventCreate (context->epoch.out ()));
  CUDA_TRY (cudaEventRecord (context->epoch, cudaStreamPerThread));
  return load_search_kernels (error) && context->copiers.fill (1, error)
         && context->search_streams.fill (ODM_MOST_IN_FLIGHT, error);
}

}

OdmContext *
open_context (int ordinal, GError **error)
{
  if (!check_device_exists (ordinal, error))
    return nullptr;
  std::lock_guard<std::mutex> locker (contexts_lock);
  Context *&context = find_context (ordinal);
  if (!context) {
    DeviceGuard guard (ordinal);
    auto started = std::make_unique<Context> ();
    if (!guard.check (error) || !start_device (started.get (), ordinal, error))
      return nullptr;
    context = started.release ();
  }
  context->n_users++;
  return context;
}

bool
free_some_tables (Context &context)
{
  std::unique_lock locker (context.tables_lock);
  for (PairTables *tables : context.tables) {
    if (!tables->buffers.empty ()) {
      g_debug ("freeing pair tables to make room");
      check_release (cudaDeviceSynchronize (), "waiting for the searches");
      *tables = {};
      return true;
    }
  }
  return false;
}

void
close_context (OdmContext *opened)
{
  Context *context = static_cast<Context *> (opened);
  std::lock_guard<std::mutex> locker (contexts_lock);
  if (--context->n_users > 0)
    return;
  DeviceGuard guard (context->ordinal);
  delete std::exchange (find_context (context->ordinal), nullptr);
}

}
