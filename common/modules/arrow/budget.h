/* A memory pool with a limit. All that Arrow unpacks comes from a pool, so this bounds pages, runs
 * and dictionaries alike, whatever a file claims. It is for one thread at a time. */
#pragma once

#include "calls.h"

class Budget : public arrow::ProxyMemoryPool
{
public:
  explicit Budget (int64_t most_bytes) : ProxyMemoryPool (memory_pool ()), limit (most_bytes) {}

  Status Allocate (int64_t size, int64_t alignment, uint8_t **bytes) override
  {
    ARROW_RETURN_NOT_OK (check (size));
    return ProxyMemoryPool::Allocate (size, alignment, bytes);
  }

  Status Reallocate (int64_t old_size, int64_t size, int64_t alignment, uint8_t **bytes) override
  {
    ARROW_RETURN_NOT_OK (check (size - old_size));
    return ProxyMemoryPool::Reallocate (old_size, size, alignment, bytes);
  }

  /* Arrow rewords and throws the pool's failure on its way out, so it is remembered here. */
  template <typename Work>
  bool attempt (OdmArrowFault *fault, Work work)
  {
    is_exceeded_ = false;
    bool is_done = ::attempt (fault, work);
    fault->is_past_limit = !is_done && is_exceeded_;
    return is_done;
  }

  Status check (int64_t more)
  {
    if (more <= limit - bytes_allocated ())
      return Status::OK ();
    is_exceeded_ = true;
    return Status::OutOfMemory ("past the limit");
  }

  int64_t limit;

private:
  bool is_exceeded_ = false;
};
