#include "runtime.h"

#include <cstring>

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
