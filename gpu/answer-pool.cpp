#include "answer-pool.h"

#include "device/context.h"

namespace odm
{

/* Room for the answers to 65,536 queries. Under the least size, a copy is as cheap as a loan. */
constexpr gsize SLOT_SIZE = gsize{ 2112 } << 10;
constexpr gsize LEAST_SIZE = gsize{ 512 } << 10;
constexpr gsize N_SLOTS = gsize{ 2 } * ODM_MOST_IN_FLIGHT;

AnswerPool::~AnswerPool ()
{
  DeviceGuard guard (ordinal_);
  slots_.release ();
}

/* Pinning is slow, so it waits for the first large batch. Without it, answers are only copied. */
bool
AnswerPool::open ()
{
  if (std::exchange (has_tried_, true))
    return slots_.get () != nullptr;
  DeviceGuard guard (ordinal_);
  if (guard.check (nullptr) && slots_.allocate (N_SLOTS * SLOT_SIZE, nullptr))
    for (gsize i = 0; i < N_SLOTS; i++)
      free_slots_.push_back (slots_.get () + i * SLOT_SIZE);
  return slots_.get () != nullptr;
}

GBytes *
AnswerPool::lend (gsize size)
{
  std::lock_guard<std::mutex> locker (lock_);
  if (size < LEAST_SIZE || size > SLOT_SIZE || !open () || free_slots_.empty ())
    return nullptr;
  guint8 *slot = free_slots_.back ();
  free_slots_.pop_back ();
  return g_bytes_new_with_free_func (slot, size, end_loan, new Loan{ shared_from_this (), slot });
}

void
AnswerPool::end_loan (gpointer loan)
{
  std::unique_ptr<Loan> ended (static_cast<Loan *> (loan));
  std::lock_guard<std::mutex> locker (ended->pool->lock_);
  ended->pool->free_slots_.push_back (ended->slot);
}

bool
AnswerPool::holds (const void *memory)
{
  std::lock_guard<std::mutex> locker (lock_);
  return reinterpret_cast<guintptr> (memory) - reinterpret_cast<guintptr> (slots_.get ())
         < slots_.size ();
}

}
