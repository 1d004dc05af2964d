/* Pinned memory that is lent out for answers, so that the GPU writes them where they are read. */
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime.h"

namespace odm
{

/* Each loan keeps the pool alive, since a buffer may outlive the context. */
class AnswerPool : public std::enable_shared_from_this<AnswerPool>
{
public:
  explicit AnswerPool (int ordinal) : ordinal_ (ordinal) {}
  ~AnswerPool ();

  /* NULL if the size does not suit, or if downstream holds on to all that there is. */
  GBytes *lend (gsize size);
  bool holds (const void *memory);

private:
  struct Loan {
    std::shared_ptr<AnswerPool> pool;
    guint8 *slot;
  };

  static void end_loan (gpointer loan);
  bool open ();

  const int ordinal_;

  std::mutex lock_; /* protects the rest */
  Buffer slots_{ Space::pinned };
  bool has_tried_ = false;
  std::vector<guint8 *> free_slots_;
};

}
