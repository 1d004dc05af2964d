/* A thread takes a matrix's cell from its places' shares to its seconds. */
#include "layers.cuh"
#include "model/engine/forward.h"

namespace odm
{
namespace
{

constexpr unsigned THREADS = 384, QUADS = ODM_FIRST_UNITS / 4;

/* The destinations' shares lie by member, quad of units and place, so that a warp reads a run. */
struct Grid : OdmGpuGrid {
  OdmGrid on_device = {};
  Arena arena;

  const Model &own_model () const { return *static_cast<Model *> (model); }
};

__device__ float
find_cell (const OdmModel *model, const Layers &layers, const OdmGrid &grid, gsize from, gsize to)
{
  gsize width = grid.counts[1];
  float numbers[ODM_MOST_PAIR_NUMBERS] = { 0 }, outputs[ODM_N_OUTPUTS] = { 0 };
  guint32 starts[ODM_MOST_PAIR_BAGS + 1];
  OdmTerm terms[ODM_MOST_PAIR_TERMS];
  OdmSheet sheet = odm_sheet_new (&model->vocabulary, numbers, starts, terms, 0);
  const OdmGridPlace *origin = &grid.places[0][from], *destination = &grid.places[1][to];
  OdmGuess guess =
      odm_grid_guess (model, odm_size_of_ends (&model->spec.grounds.places,
                                               odm_ends_measure (&origin->end, &destination->end)));
  OdmOutline outline =
      odm_grid_ask (model, origin, destination, grid.event, &guess, ODM_PAIR_ENCODINGS, &sheet);
  layers.use ([&] (const OdmNetwork &network) {
    for (guint member = 0; member < network.n_members; member++) {
      const auto *ones = reinterpret_cast<const float4 *> (grid.shares[0] + from * network.n_members
                                                           + member),
                 *others = reinterpret_cast<const float4 *> (grid.shares[1] + member * width) + to;
      float first[ODM_FIRST_UNITS];
#pragma unroll
      for (unsigned quad = 0; quad < QUADS; quad++) {
        float4 one = ones[quad], other = others[quad * width];
        first[4 * quad] = one.x + other.x;
        first[4 * quad + 1] = one.y + other.y;
        first[4 * quad + 2] = one.z + other.z;
        first[4 * quad + 3] = one.w + other.w;
      }
      odm_add_part (&network, member, ODM_PART_PAIR, { numbers, starts, terms }, first);
      odm_add_outputs (&network, member, first, outputs);
    }
  });
  OdmLogTimes answer;
  odm_outline_get_times (&outline, &model->calibration, outputs, answer.times);
  double time = odm_grid_choose_time (&grid, origin, destination, &answer);
  return odm_are_one_place (origin, destination) ? 0
                                                 : static_cast<float> (odm_log_to_seconds (time));
}

__global__ void
__launch_bounds__ (THREADS, 1) find_cells (const OdmModel *model, OdmNetwork network,
                                           bool layers_fit, const __grid_constant__ OdmGrid grid,
                                           gsize first_origin, gsize n_cells, float *seconds)
{
  Layers layers (network, layers_fit);
  for (gsize i = thread_number (); i < n_cells; i += gsize{ gridDim.x } * THREADS)
    seconds[i] =
        find_cell (model, layers, grid, first_origin + i / grid.counts[1], i % grid.counts[1]);
}

__global__ void
lay_out_shares (const float4 *from, gsize n_places, gsize n_quads, float4 *to)
{
  gsize i = thread_number ();
  if (i < n_places * n_quads)
    to[i % n_quads * n_places + i / n_quads] = from[i];
}

bool
upload (Grid &grid, Copier &copier, GError **error)
{
  OdmGrid &own = grid.on_device;
  if (!allow_shared_layers (find_cells, grid.own_model ().gpu (), error))
    return false;
  gsize n_members = grid.own_model ().network.n_members, n_places = own.counts[1];
  for (int side = 0; side < 2; side++)
    if (!grid.arena.move_in (own.places[side], own.counts[side], copier, error)
        || !grid.arena.move_in (own.shares[side], own.counts[side] * n_members, copier, error))
      return false;
  const OdmFirstRow *by_place = own.shares[1];
  if (!grid.arena.take (own.shares[1], n_places * n_members, error))
    return false;
  lay_out_shares<<<count_blocks (n_places * n_members * QUADS, BLOCK_THREADS), BLOCK_THREADS, 0,
                   copier.stream ()>>> (reinterpret_cast<const float4 *> (by_place), n_places,
                                        n_members * QUADS,
                                        reinterpret_cast<float4 *> (own.shares[1]));
  CUDA_TRY (cudaGetLastError ());
  CUDA_TRY (cudaStreamSynchronize (copier.stream ()));
  return true;
}

bool
launch (const Grid &grid, gsize first, gsize count, float *seconds, cudaStream_t stream,
        GError **error)
{
  gsize n_cells = count * grid.on_device.counts[1];
  return launch_with_layers (find_cells, grid.own_model (), n_cells, THREADS, stream, error,
                             grid.on_device, first, n_cells, seconds);
}

}

void
unload_grid (OdmGpuGrid *grid)
{
  DeviceGuard guard (static_cast<Grid *> (grid)->own_model ().gpu ().ordinal);
  delete static_cast<Grid *> (grid);
}

OdmGpuGrid *
load_grid (OdmGpuModel *model, const OdmGrid *on_host, GError **error)
{
  auto *grid = new Grid ();
  grid->model = model;
  grid->on_device = *on_host;
  Context &gpu = grid->own_model ().gpu ();
  if (borrow (gpu, gpu.copiers, error,
              [&] (Copier &copier) { return upload (*grid, copier, error); }))
    return grid;
  unload_grid (grid);
  return nullptr;
}

gboolean
fill (OdmGpuGrid *loaded, gsize first, gsize count, float *seconds, GError **error)
{
  const Grid &grid = *static_cast<Grid *> (loaded);
  Context &gpu = grid.own_model ().gpu ();
  gsize size = count * grid.on_device.counts[1] * sizeof *seconds;
  return count == 0 || borrow (gpu, gpu.lanes, error, [&] (Lane &lane) {
           Stage &stage = *lane.stages;
           if (!stage.device.reserve (size, error) || !stage.pinned.reserve (size, error)
               || !launch (grid, first, count, stage.device.get<float> (), stage.stream, error)
               || !stage.start_download (0, size, error))
             return false;
           CUDA_TRY (cudaEventSynchronize (stage.done));
           memcpy (seconds, stage.pinned.get (), size);
           return true;
         });
}

gboolean
fill_resident (OdmGpuGrid *loaded, float *seconds, gpointer stream, GError **error)
{
  const Grid &grid = *static_cast<Grid *> (loaded);
  DeviceGuard guard (grid.own_model ().gpu ().ordinal);
  if (!guard.check (error)
      || !launch (grid, 0, grid.on_device.counts[0], seconds, static_cast<cudaStream_t> (stream),
                  error))
    return false;
  CUDA_TRY (cudaStreamSynchronize (static_cast<cudaStream_t> (stream)));
  return true;
}

}
