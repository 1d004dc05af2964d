/* A join's chunks on their way up, and its answers on their way down. */
#include "join.h"

#include "context.h"
#include "join-kernels.h"
#include "support/memory.h"

namespace odm
{
namespace
{

constexpr gsize FIRST_SLAB_SIZE = gsize{ 2 } << 20, LARGEST_SLAB_SIZE = gsize{ 128 } << 20;

/* Staging is slower than the bus, so several threads share a download. */
constexpr gsize DOWNLOAD_SHARES = 6, SMALLEST_SHARE = gsize{ 4 } << 20;

struct Join : OdmGpuJoin {
  std::mutex lock; /* protects the slabs */
  std::vector<Buffer> slabs;
  gsize slab_used = 0;

  Context &gpu () const { return *static_cast<Context *> (context); }

  void *make_room (gsize size, GError **error)
  {
    std::lock_guard<std::mutex> locker (lock);
    gsize last_size = slabs.empty () ? 0 : slabs.back ().size ();
    if (slabs.empty () || slab_used + size > last_size) {
      Buffer slab;
      if (!slab.allocate (MAX (size, CLAMP (2 * last_size, FIRST_SLAB_SIZE, LARGEST_SLAB_SIZE)),
                          error))
        return nullptr;
      slabs.push_back (std::move (slab));
      slab_used = 0;
    }
    return slabs.back ().get ()
           + std::exchange (slab_used, slab_used + odm_round_up (size, ODM_ALIGNMENT));
  }

  /* Has a copier of its own do some work, and waits for that. */
  template <typename Work>
  bool with_copier (GError **error, Work work) const
  {
    DeviceGuard guard (gpu ().ordinal);
    std::unique_ptr<Copier> copier = gpu ().copiers.take (error);
    if (!copier)
      return false;
    bool is_done = work (*copier);
    is_done &=
        check (cudaStreamSynchronize (copier->stream ()), "joining", is_done ? error : nullptr);
    gpu ().copiers.give_back (std::move (copier));
    return is_done;
  }
};

struct Download {
  const Join *join;
  guint8 *to;
  const Buffer &from;
  gsize share_size;
};

gboolean
download_share (gsize share, gpointer data, GError **error)
{
  const Download &job = *static_cast<Download *> (data);
  gsize at = share * job.share_size;
  return job.join->with_copier (error, [&] (Copier &copier) {
    return copier.download (job.to + at, job.from.get () + at,
                            MIN (job.share_size, job.from.size () - at), error);
  });
}

}

OdmGpuJoin *
new_join (OdmContext *context)
{
  Join *join = new Join ();
  join->context = context;
  return join;
}

void
free_join (OdmGpuJoin *base)
{
  Join *join = static_cast<Join *> (base);
  DeviceGuard guard (join->gpu ().ordinal);
  delete join;
}

const OdmJoinRow *
upload_rows (OdmGpuJoin *base, const OdmJoinChunk *chunk, GError **error)
{
  Join *join = static_cast<Join *> (base);
  void *rows = nullptr;
  bool is_there = join->with_copier (error, [&] (Copier &copier) {
    return (rows = join->make_room (chunk->size, error))
           && copier.upload (rows, chunk->rows, chunk->size, error);
  });
  return is_there ? static_cast<OdmJoinRow *> (rows) : nullptr;
}

gboolean
run_join (OdmGpuJoin *base, const OdmJoinPass *pass, OdmPool *pool, OdmCancel *cancel,
          GError **error)
{
  const Join *join = static_cast<Join *> (base);
  DeviceGuard guard (join->gpu ().ordinal);
  Buffer answers;
  if (!join->with_copier (error, [&] (Copier &copier) {
        return answer_pass (*pass, copier, &answers, cancel, error);
      }))
    return FALSE;
  g_debug ("downloading the answers");
  gsize share_size = odm_round_up (answers.size () / DOWNLOAD_SHARES + 1, SMALLEST_SHARE);
  Download job = { join, reinterpret_cast<guint8 *> (pass->answers), answers, share_size };
  return odm_pool_run (pool, (answers.size () + share_size - 1) / share_size, download_share, &job,
                       cancel, error);
}

}
