#include "model/cells.h"

#include "model/backend.h"
#include "model/tile.h"

#define CELLS_A_CALL 16384
#define CELLS_A_GPU_CALL 262144

/* A thread works out about so many in the time that a GPU takes to start and stop. */
#define CELLS_WORTH_A_GPU 3e6

/* A GPU that is running already is not worth calling for fewer. */
#define FEWEST_GPU_CELLS 50000

struct OdmCells {
  OdmRunner *runner;
  const OdmModel *model;
  OdmMatrixSide sides[2];
  OdmGrid grid;
  const OdmModelInput *line; /* this and the next may be NULL */
  OdmGpuGrid *gpu_grid;
};

static const struct OdmModelBackend *
get_backend (const OdmGpuModel *model)
{
  return model->context->backend->models;
}

/* ---- The places ---- */

static gsize
count_tiles (gsize count)
{
  return (count + ODM_TILE - 1) / ODM_TILE;
}

/* A task takes a tile of origins or of destinations. */
static ODM_HOT gboolean
work_out_places (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  OdmCells *cells = data;
  const OdmModel *model = cells->model;
  OdmGrid *grid = &cells->grid;
  gsize n_origin_tiles = count_tiles (grid->counts[0]), side = task >= n_origin_tiles,
        first = (task - side * n_origin_tiles) * ODM_TILE;
  const OdmMatrixSide *given = &cells->sides[side];
  g_auto (OdmTile) tile = { 0 };
  for (gsize i = first; i < MIN (first + ODM_TILE, given->count); i++) {
    const OdmDeparture *stay = &given->stays[i];
    OdmGridPlace *place = &grid->places[side][i];
    *place = (OdmGridPlace){
      .correction = given->corrections ? given->corrections[i] : (OdmCorrection){ 0 },
      .number = given->numbers[i],
      .point = { stay->has_points ? stay->points[0][0] : NAN, stay->points[0][1] }
    };
    if (model->released)
      continue;
    OdmSheet sheet = odm_tile_start_sample (&tile, model, 0);
    OdmPlacedTrip trip = odm_spec_place_trip (
        &model->spec, stay, odm_zone_to_local (model->facts.zone, stay->depart), FALSE);
    odm_spec_encode (&model->spec, ODM_ALL_ENCODINGS, &trip, &sheet);
    odm_tile_end_sample (&tile, &sheet);
    place->end = trip.ends[side];
    if (task + i == 0)
      grid->event = trip.event;
  }
  if (!model->released)
    odm_network_find_shares (&model->network, &tile.samples,
                             side == 0 ? ODM_PART_ORIGIN : ODM_PART_DESTINATION,
                             grid->shares[side] + first * model->network.n_members);
  return TRUE;
}

static gboolean
load_on_gpu (OdmCells *cells, int ordinal, double n_threads, GError **error)
{
  double n_cells = (double) cells->grid.counts[0] * (double) cells->grid.counts[1];
  OdmGpuNeed need = ordinal >= 0 || n_cells >= CELLS_WORTH_A_GPU * n_threads
                        ? ODM_GPU_WORTH_STARTING
                    : n_cells >= FEWEST_GPU_CELLS ? ODM_GPU_WORTH_USING
                                                  : ODM_GPU_NOT_WORTH_USING;
  OdmGpuModel *model = odm_runner_get_gpu (cells->runner, need, ordinal);
  GError *cause = NULL;
  if (model && !(cells->gpu_grid = get_backend (model)->load_grid (model, &cells->grid, &cause)))
    odm_runner_note_failure (cells->runner, cause);
  return odm_runner_check (cells->runner, error);
}

OdmCells *
odm_cells_new (OdmRunner *runner, const OdmMatrixSide sides[2], OdmTime time, int ordinal,
               OdmPool *pool, GError **error)
{
  g_autoptr (OdmCells) cells = g_new (OdmCells, 1);
  *cells = (OdmCells){ runner,
                       odm_runner_get_model (runner),
                       { sides[0], sides[1] },
                       .grid = { { sides[0].count, sides[1].count },
                                 .time = time,
                                 .is_corrected = sides->corrections != NULL } };
  OdmGrid *grid = &cells->grid;
  cells->line = odm_spec_find_input (&cells->model->spec, &odm_line_encoding);
  for (guint side = 0; side < 2; side++) {
    /* The engine reads whole tiles. */
    gsize size = (sides[side].count + ODM_TILE) * cells->model->network.n_members
                 * sizeof (OdmFirstRow),
          used = sides[side].count * cells->model->network.n_members * sizeof (OdmFirstRow);
    if (!(grid->places[side] = odm_try_alloc (sides[side].count * sizeof (OdmGridPlace), error))
        || !(grid->shares[side] = odm_try_alloc (size, error)))
      return NULL;
    memset ((guint8 *) grid->shares[side] + used, 0, size - used);
  }
  return odm_pool_run (pool, count_tiles (sides[0].count) + count_tiles (sides[1].count),
                       work_out_places, cells, NULL, error)
                 && load_on_gpu (cells, ordinal, odm_pool_get_threads (pool), error)
             ? g_steal_pointer (&cells)
             : NULL;
}

void
odm_cells_free (OdmCells *cells)
{
  if (cells->gpu_grid)
    get_backend (cells->gpu_grid->model)->unload_grid (cells->gpu_grid);
  for (guint side = 0; side < 2; side++) {
    odm_free (cells->grid.places[side]);
    odm_free (cells->grid.shares[side]);
  }
  g_free (cells);
}

/* ---- The cells ---- */

gsize
odm_cells_count_rows_a_call (const OdmCells *cells)
{
  return (cells->gpu_grid ? CELLS_A_GPU_CALL : CELLS_A_CALL) / cells->grid.counts[1] + 1;
}

/* Up to a tile of an origin's cells. */
typedef struct {
  gsize from, first, count;
  const OdmGridPlace *origin, *destinations;
} Run;

/* The costliest encoding, by vectors. */
static void
describe_lines (const OdmCells *cells, Run run, const OdmGuess *guesses, const OdmSamples *samples)
{
  float easts[ODM_TILE], norths[ODM_TILE], sizes[ODM_TILE], lengths[ODM_TILE],
      runs[ODM_LINE_NUMBERS][ODM_TILE];
  for (gsize i = 0; i < run.count; i++) {
    easts[i] = run.destinations[i].end.axes[0] - run.origin->end.axes[0];
    norths[i] = run.destinations[i].end.axes[1] - run.origin->end.axes[1];
    sizes[i] = guesses[i].sizes[ODM_SIZE_ENDS];
  }
  for (gsize i = 0; i < run.count; i++)
    lengths[i] = odm_line_get_length (sizes[i]);
  for (gsize i = 0; i < run.count; i++)
    odm_line_describe (easts[i], norths[i], sizes[i], lengths[i], *runs + i, ODM_TILE);
  float *numbers = samples->numbers + cells->line->first_number;
  for (gsize i = 0, step = cells->model->network.n_numbers; i < run.count; i++)
    for (gsize number = 0; number < ODM_LINE_NUMBERS; number++)
      numbers[i * step + number] = runs[number][i];
  for (gsize i = 0; cells->model->facts.has_shapes && i < run.count; i++)
    if (isnan (sizes[i]))
      memset (numbers + i * cells->model->network.n_numbers, 0, ODM_LINE_NUMBERS * sizeof *numbers);
}

static ODM_HOT void
answer_by_shares (const OdmCells *cells, Run run, OdmTile *tile, OdmLogTimes *answers)
{
  const OdmModel *model = cells->model;
  const OdmNetwork *network = &model->network;
  const OdmGrid *grid = &cells->grid;
  float sizes[ODM_TILE] = { 0 }, outputs[ODM_TILE][ODM_N_OUTPUTS];
  OdmGuess guesses[ODM_TILE];
  OdmOutline outlines[ODM_TILE];
  for (gsize i = 0; i < run.count; i++)
    sizes[i] = odm_ends_measure (&run.origin->end, &run.destinations[i].end);
  for (gsize i = 0; i < ODM_TILE; i++)
    sizes[i] = odm_size_of_ends (&model->spec.grounds.places, sizes[i]);
  for (gsize i = 0; i < run.count; i++)
    guesses[i] = odm_grid_guess (model, sizes[i]);
  tile->samples.count = 0;
  for (gsize i = 0; i < run.count; i++) {
    OdmSheet sheet = odm_tile_start_sample (tile, model, 0);
    sheet.numbers += network->parts[ODM_PART_PAIR].number;
    sheet.starts += network->parts[ODM_PART_PAIR].bag;
    outlines[i] = odm_grid_ask (model, run.origin, &run.destinations[i], grid->event, &guesses[i],
                                ODM_PAIR_ENCODINGS & ~ODM_ENCODING_BIT (line), &sheet);
    odm_tile_end_sample (tile, &sheet);
  }
  if (cells->line)
    describe_lines (cells, run, guesses, &tile->samples);
  odm_network_run (network, &tile->samples,
                   &(OdmShares){ grid->shares[0] + run.from * network->n_members,
                                 grid->shares[1] + run.first * network->n_members },
                   outputs);
  for (gsize i = 0; i < run.count; i++)
    odm_outline_get_times (&outlines[i], &model->calibration, outputs[i], answers[i].times);
}

/* Formats 1 and 2 have no shares. */
static void
answer_by_trips (const OdmCells *cells, Run run, OdmLogTimes *answers)
{
  const OdmDeparture *origin = &cells->sides[0].stays[run.from];
  OdmDeparture trips[ODM_TILE];
  for (gsize i = 0; i < ODM_TILE; i++) {
    trips[i] = cells->sides[1].stays[run.first + MIN (i, run.count - 1)];
    trips[i].ids[0] = origin->ids[0];
    memcpy (trips[i].points[0], origin->points[0], sizeof *origin->points);
  }
  odm_model_estimate (cells->model, trips, run.count, answers, &(OdmModelFit){ 0 });
}

static void
fill_run (const OdmCells *cells, gsize from, gsize first, OdmTile *tile, float *seconds)
{
  const OdmGrid *grid = &cells->grid;
  Run run = { from, first, MIN (grid->counts[1] - first, ODM_TILE), &grid->places[0][from],
              &grid->places[1][first] };
  OdmLogTimes answers[ODM_TILE];
  float times[ODM_TILE] = { 0 };
  if (cells->model->released)
    answer_by_trips (cells, run, answers);
  else
    answer_by_shares (cells, run, tile, answers);
  for (gsize i = 0; i < run.count; i++)
    times[i] = (float) odm_grid_choose_time (grid, run.origin, &run.destinations[i], &answers[i]);
  for (gsize i = 0; i < ODM_TILE; i++)
    times[i] = (float) odm_log_to_seconds (times[i]);
  for (gsize i = 0; i < run.count; i++)
    seconds[i] = odm_are_one_place (run.origin, &run.destinations[i]) ? 0 : times[i];
}

gboolean
odm_cells_fill (OdmCells *cells, gsize first, gsize count, float *seconds, GError **error)
{
  if (cells->gpu_grid) {
    GError *cause = NULL;
    if (get_backend (cells->gpu_grid->model)->fill (cells->gpu_grid, first, count, seconds, &cause))
      return TRUE;
    odm_runner_note_failure (cells->runner, cause);
    if (!odm_runner_check (cells->runner, error))
      return FALSE;
  }
  g_auto (OdmTile) tile = { 0 };
  gsize width = cells->grid.counts[1];
  /* A tile's shares stay in the cache for all of these origins. */
  for (gsize to = 0; to < width; to += ODM_TILE)
    for (gsize row = 0; row < count; row++)
      fill_run (cells, first + row, to, &tile, seconds + row * width + to);
  return TRUE;
}

gboolean
odm_cells_fill_resident (OdmCells *cells, float *seconds, gpointer stream, GError **error)
{
  if (!cells->gpu_grid)
    return odm_fail (error, ODM_JOB_ERROR_DEVICE, "the model is not on the tensor's GPU");
  return get_backend (cells->gpu_grid->model)
      ->fill_resident (cells->gpu_grid, seconds, stream, error);
}
