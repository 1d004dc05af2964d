/* Turns calls into Arrow's C++ into those of common/io/arrow-library.h. */
#pragma once

#include <arrow/result.h>
#include <memory>

#include "../../io/arrow-library.h"
#include "pool.h"

using arrow::Result;
using arrow::Status;

/* Arrow returns most of its failures, and throws some. */
template <typename Work>
bool
attempt (OdmArrowFault *fault, Work work)
{
  Status status;
  CheckedPool::has_refused = false;
  try {
    status = work ();
  } catch (const std::bad_alloc &exception) {
    status = Status::OutOfMemory (exception.what ());
  } catch (const std::exception &exception) {
    status = Status::Invalid (exception.what ());
  }
  fault->is_past_limit = false;
  fault->is_out_of_memory = status.IsOutOfMemory () || CheckedPool::has_refused;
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
