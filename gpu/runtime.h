/* The CUDA runtime with every call checked, and owners for what it allocates. */
#pragma once

#include <cuda_runtime_api.h>

#include <utility>

#include "support/error.h"

namespace odm
{

/* Sets the error and returns false unless `status` is success. */
bool check (cudaError_t status, const char *call, GError **error);

/* For a destructor, which has nobody to tell. */
void check_release (cudaError_t status, const char *call);

#define CUDA_TRY(call)                                                                             \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (!odm::check ((call), #call, error))                                                        \
      return false;                                                                                \
  }                                                                                                \
  G_STMT_END

/* Selects a device until the end of the scope, and then gives the thread back the one it had. */
class DeviceGuard
{
public:
  explicit DeviceGuard (int ordinal);
  DeviceGuard (const DeviceGuard &) = delete;
  ~DeviceGuard ();

  bool check (GError **error) const { return odm::check (status_, "cudaSetDevice", error); }

private:
  void *previous_ = nullptr;
  cudaError_t status_;
};

enum class Space {
  device,
  pinned
};

class Buffer
{
public:
  explicit Buffer (Space space = Space::device) : space_ (space) {}
  Buffer (Buffer &&other) noexcept
      : space_ (other.space_), data_ (std::exchange (other.data_, nullptr)),
        size_ (std::exchange (other.size_, 0))
  {
  }
  Buffer &operator= (Buffer &&other) noexcept;
  ~Buffer () { release (); }

  /* Drops what it held. */
  bool allocate (gsize size, GError **error);
  void release ();

  /* The same unless it is that large already. It leaves room to grow. */
  bool reserve (gsize size, GError **error)
  {
    return (data_ && size <= size_) || allocate (size + size / 4, error);
  }

  gsize size () const { return size_; }

  template <typename T = guint8>
  T *get () const
  {
    return static_cast<T *> (data_);
  }

private:
  Space space_;
  void *data_ = nullptr;
  gsize size_ = 0;
};

template <typename Handle, cudaError_t (*destroy) (Handle)>
class Owned
{
public:
  Owned () = default;
  Owned (const Owned &) = delete;
  Owned &operator= (const Owned &) = delete;
  ~Owned ()
  {
    if (handle_)
      check_release (destroy (handle_), "destroying a stream or an event");
  }

  Handle *out () { return &handle_; }
  operator Handle () const { return handle_; }

private:
  Handle handle_ = nullptr;
};

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;

}
