/* The pool that all of Arrow's buffers come from. */
#pragma once

#include <arrow/memory_pool.h>

/* It asks the core first, so that Arrow never takes the room that GLib needs in other threads.
 * Arrow's usual allocator would keep some 20 MB for each thread that has read a file. */
class CheckedPool : public arrow::ProxyMemoryPool
{
public:
  CheckedPool () : ProxyMemoryPool (arrow::system_memory_pool ()) {}

  arrow::Status Allocate (int64_t size, int64_t alignment, uint8_t **bytes) override
  {
    ARROW_RETURN_NOT_OK (check (size));
    return ProxyMemoryPool::Allocate (size, alignment, bytes);
  }

  arrow::Status Reallocate (int64_t old_size, int64_t size, int64_t alignment,
                            uint8_t **bytes) override
  {
    ARROW_RETURN_NOT_OK (check (size));
    return ProxyMemoryPool::Reallocate (old_size, size, alignment, bytes);
  }

  static inline bool (*has_room) (size_t size);

  /* Arrow rewords and throws the pool's failure on its way out, so it is remembered here. */
  static inline thread_local bool has_refused;

private:
  static arrow::Status check (int64_t size)
  {
    constexpr int64_t smallest_checked = 64 << 10;
    if (size < smallest_checked || has_room (static_cast<size_t> (size)))
      return arrow::Status::OK ();
    has_refused = true;
    return arrow::Status::OutOfMemory ("no room for ", size, " more bytes; raise the limit");
  }
};

/* Never destroyed, as threads may still free buffers while the process exits. */
inline arrow::MemoryPool *
memory_pool ()
{
  static auto *pool = new CheckedPool;
  return pool;
}
