/* Pinned memory that is lent out for answers, so that the GPU writes them where they are read. */
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime.h"

namespace odm
{

/* Each loan keeps the pool alive, since a buffer may outlive its matcher. */
class AnswerPool : public std::enable_shared_from_this<AnswerPool>
{
public:
  /* NULL if the size does not suit, or if downstream holds on to all that there is. */
  GBytes *lend (gsize size);

  /* Only the thread that borrows may ask. */
  bool holds (const void *memory) const;

private:
  struct Loan {
    std::shared_ptr<AnswerPool> pool;
    guint8 *slot;
  };

  static void end_loan (gpointer loan);
  bool open ();

  Buffer slots_{ Space::pinned };
  bool has_tried_ = false;

  std::mutex lock_; /* protects the free slots */
  std::vector<guint8 *> free_slots_;
};

}
