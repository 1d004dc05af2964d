#include "device-model.h"

namespace odm
{

constexpr gsize SMALLEST_BLOCK = gsize{ 2 } << 20, LARGEST_BLOCK = gsize{ 512 } << 20;

guint8 *
Arena::take_bytes (gsize size, GError **error)
{
  size = odm_round_up (size, 256);
  std::lock_guard<std::mutex> locker (lock_);
  if (blocks_.empty () || size > blocks_.back ().size () - n_used_) {
    gsize usual =
        blocks_.empty () ? SMALLEST_BLOCK : MIN (2 * blocks_.back ().size (), LARGEST_BLOCK);
    Buffer block;
    if (!block.allocate (MAX (size, usual), error))
      return nullptr;
    blocks_.push_back (std::move (block));
    n_used_ = 0;
  }
  return blocks_.back ().get () + std::exchange (n_used_, n_used_ + size);
}

bool
Model::upload (OdmContext *opened, const OdmModel *model, GError **error)
{
  context = opened;
  on_host = model;
  return borrow (gpu (), gpu ().copiers, error, [&] (Copier &copier) {
    OdmModel copy = *model;
    auto move_in = [&] (auto *&array, gsize count) {
      return arena.move_in (array, count, copier, error);
    };
    for (OdmTable *table : { &copy.spec.grounds.places.sites, &copy.spec.grounds.places.areas,
                             &copy.vocabulary.rows, &copy.vocabulary.tallies.totals })
      if (!move_in (table->map.slots, table->map.n_slots)
          || !move_in (table->values.data, table->values.size))
        return false;
    for (OdmModelInput *input = copy.spec.inputs; input < copy.spec.inputs + copy.spec.n_inputs;
         input++)
      if (!move_in (input->state.data, input->state.size))
        return false;
    std::vector<OdmInputValue> missing (ODM_MOST_INPUTS, ODM_NO_VALUE);
    OdmTallies &tallies = copy.vocabulary.tallies;
    if (!move_in (tallies.folds, gsize{ tallies.totals.map.count } * ODM_TALLY_FOLDS)
        || !move_in (copy.network.layers,
                     copy.network.n_members * odm_network_count_weights (&copy.network))
        || !move_in (copy.network.embeddings, odm_network_count_embedded (&copy.network))
        || !move_in (no_values = missing.data (), missing.size ())
        || !move_in (on_device = &copy, 1))
      return false;
    network = copy.network;
    CUDA_TRY (cudaStreamSynchronize (copier.stream ()));
    return true;
  });
}

static void
unload (OdmGpuModel *model)
{
  DeviceGuard guard (static_cast<Model *> (model)->gpu ().ordinal);
  delete static_cast<Model *> (model);
}

static OdmGpuModel *
load (OdmContext *context, const OdmModel *model, GError **error)
{
  auto *loaded = new Model ();
  DeviceGuard guard (static_cast<Context *> (context)->ordinal);
  if (loaded->upload (context, model, error) && load_answer_kernels (loaded->gpu (), error))
    return loaded;
  unload (loaded);
  return nullptr;
}

const OdmModelBackend model_backend = { load,      unload,      estimate, estimate_resident,
                                        load_grid, unload_grid, fill,     fill_resident,
                                        teach };

}
