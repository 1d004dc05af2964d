#include "runtime.h"

#include <cstring>
#include <dlfcn.h>

namespace odm
{

bool
check (cudaError_t status, const char *call, GError **error)
{
  if (status == cudaSuccess)
    return true;
  /* Otherwise the next launch would be blamed for this. */
  cudaGetLastError ();
  if (status == cudaErrorMemoryAllocation)
    return odm_fail (error, ODM_JOB_ERROR_NO_MEMORY, "the GPU is out of memory");
  return odm_fail (error, ODM_JOB_ERROR_DEVICE, "the GPU failed in %.*s: %s",
                   static_cast<int> (strcspn (call, "(< ")), call, cudaGetErrorString (status));
}

void
check_release (cudaError_t status, const char *call)
{
  if (status != cudaSuccess)
    g_debug ("%s failed: %s", call, cudaGetErrorString (status));
}

/* Going back by cudaSetDevice would start a GPU that the thread never used, so this takes the
 * driver's own calls. The plugin must load without a driver, so they are looked up. */
static void *
find_in_driver (const char *name)
{
  static void *driver = dlopen ("libcuda.so.1", RTLD_NOW);
  return driver ? dlsym (driver, name) : nullptr;
}

DeviceGuard::DeviceGuard (int ordinal)
{
  static auto get = reinterpret_cast<int (*) (void **)> (find_in_driver ("cuCtxGetCurrent"));
  if (get)
    get (&previous_);
  status_ = cudaSetDevice (ordinal);
}

DeviceGuard::~DeviceGuard ()
{
  static auto set = reinterpret_cast<int (*) (void *)> (find_in_driver ("cuCtxSetCurrent"));
  if (set)
    set (previous_);
}

Buffer &
Buffer::operator= (Buffer &&other) noexcept
{
  std::swap (space_, other.space_);
  std::swap (data_, other.data_);
  std::swap (size_, other.size_);
  return *this;
}

bool
Buffer::allocate (gsize size, GError **error)
{
  release ();
  void *data = nullptr;
  /* An empty array still needs an address, since null means absent. */
  if (space_ == Space::device)
    CUDA_TRY (cudaMalloc (&data, MAX (size, 1)));
  else
    CUDA_TRY (cudaMallocHost (&data, MAX (size, 1)));
  data_ = data;
  size_ = size;
  return true;
}

void
Buffer::release ()
{
  if (data_)
    check_release (space_ == Space::device ? cudaFree (data_) : cudaFreeHost (data_),
                   "freeing memory");
  data_ = nullptr;
  size_ = 0;
}

}
