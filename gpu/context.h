/* One GPU's streams and pinned memory, which all of the process's indexes on it share. */
#pragma once

#include <shared_mutex>

#include "answer-pool.h"
#include "copier.h"
#include "model/lane.h"
#include "resident.h"
#include "search-stream.h"

namespace odm
{

/* Pinning is slow, so what has been given back is used again. There are only as many as have been
 * in use at once. */
template <typename T>
class FreeList
{
public:
  std::unique_ptr<T> take (GError **error)
  {
    if (std::lock_guard<std::mutex> locker (lock_); !items_.empty ()) {
      std::unique_ptr<T> item = std::move (items_.back ());
      items_.pop_back ();
      return item;
    }
    auto item = std::make_unique<T> ();
    return item->open (error) ? std::move (item) : nullptr;
  }

  void give_back (std::unique_ptr<T> item)
  {
    std::lock_guard<std::mutex> locker (lock_);
    if (item)
      items_.push_back (std::move (item));
  }

  /* So that the first users need not wait. */
  bool fill (gsize count, GError **error)
  {
    while (items_.size () < count)
      if (!items_.emplace_back (std::make_unique<T> ())->open (error))
        return false;
    return true;
  }

private:
  std::mutex lock_;
  std::vector<std::unique_ptr<T>> items_;
};

struct Context : OdmContext {
  int ordinal = 0, n_multiprocessors = 0;
  gsize most_shared_bytes = 0; /* of a block */
  gsize n_users = 0;
  Event epoch; /* of timelines */
  FreeList<Copier> copiers;
  FreeList<Lane> lanes;
  FreeList<SearchStream> search_streams;
  FreeList<ResidentSearch> resident_searches;
  std::shared_ptr<AnswerPool> answers;

  /* Whoever builds or searches pair tables shares the lock. Freeing them takes it alone. */
  std::shared_mutex tables_lock;
  std::vector<PairTables *> tables; /* of all indexes, from the oldest */
};

OdmContext *open_context (int ordinal, GError **error);
void close_context (OdmContext *context);

/* Frees the oldest pair tables, which only make searches faster. Returns false if there are none.
 */
bool free_some_tables (Context &context);

}
