/* Turns calls into Arrow's C++ into those of common/io/arrow-library.h. */
#pragma once

#include <arrow/memory_pool.h>
#include <arrow/result.h>
#include <memory>

#include "../common/io/arrow-library.h"

using arrow::Result;
using arrow::Status;

/* Arrow's usual allocator keeps some 20 MB for each thread that has read a file. */
inline arrow::MemoryPool *
memory_pool ()
{
  return arrow::system_memory_pool ();
}

/* Arrow returns most of its failures, and throws some. */
template <typename Work>
bool
attempt (OdmArrowFault *fault, Work work)
{
  Status status;
  try {
    status = work ();
  } catch (const std::bad_alloc &exception) {
    status = Status::OutOfMemory (exception.what ());
  } catch (const std::exception &exception) {
    status = Status::Invalid (exception.what ());
  }
  fault->is_past_limit = false;
  fault->is_out_of_memory = status.IsOutOfMemory ();
  snprintf (fault->text, sizeof fault->text, "%s", status.message ().c_str ());
  return status.ok () || status.IsCancelled ();
}

template <typename T, typename... Arguments>
void *
create (OdmArrowFault *fault, Arguments... arguments)
{
  auto made = std::make_unique<T> ();
  return attempt (fault, [&] { return made->open (arguments...); }) ? made.release () : nullptr;
}

template <typename T>
void
destroy (void *object)
{
  delete static_cast<T *> (object);
}
