/* A thread takes a trip from its departure to its answer. */
#include "layers.cuh"
#include "model/engine/forward.h"
#include "packer.h"

namespace odm
{
namespace
{

constexpr unsigned THREADS = 256;

struct Query {
  OdmDeparture departure;
  double local_time;
  guint32 first_term;
};

__device__ void
count_fit (OdmModelFit *fit, guint64 bits)
{
  for (unsigned count = 0; count < ODM_N_FIT_COUNTS; count++) {
    unsigned votes = __ballot_sync (ALL_LANES, bits >> count & 1);
    if (votes != 0 && lane () == 0)
      atomicAdd (reinterpret_cast<unsigned long long *> (fit) + count, __popc (votes));
  }
}

/* A warp reads and writes its threads' own memory in runs, so a sample goes there if it fits. */
constexpr gsize SMALL_NUMBERS = 64, SMALL_BAGS = 15, SMALL_TERMS = 128;
struct SmallSample {
  float numbers[SMALL_NUMBERS];
  guint32 starts[SMALL_BAGS + 1];
  OdmTerm terms[SMALL_TERMS];
};

__device__ OdmLogTimes
answer_query (const OdmModel *model, const OdmNetwork &network, const Layers &layers, Query query,
              const OdmSamples &room, gsize i, guint64 *bits)
{
  SmallSample small;
  OdmSamples own = {
    1, network.n_numbers <= SMALL_NUMBERS ? small.numbers : room.numbers + i * network.n_numbers,
    network.n_bags <= SMALL_BAGS ? small.starts : odm_samples_get_starts (&room, &network, i),
    odm_spec_bound_terms (&model->spec, query.departure.n_links) <= SMALL_TERMS
        ? small.terms
        : room.terms + query.first_term,
    nullptr
  };
  OdmSheet sheet = odm_sheet_start (&model->vocabulary, &network, &own, 0, 0);
  OdmOutline outline = odm_model_ask (model, &query.departure, query.local_time, &sheet, bits);
  float outputs[ODM_N_OUTPUTS];
  layers.use ([&] (const OdmNetwork &placed) { odm_run_sample (&placed, &own, 0, outputs); });
  return odm_model_finish (model, &outline, outputs);
}

__global__ void
__launch_bounds__ (THREADS, 1)
    answer (const OdmModel *model, OdmNetwork network, bool layers_fit, const Query *queries,
            OdmSamples room, OdmLogTimes *answers, OdmModelFit *fit)
{
  Layers layers (network, layers_fit);
  for (gsize i = thread_number (); i - lane () < room.count; i += gsize{ gridDim.x } * THREADS) {
    guint64 bits = 0;
    if (i < room.count)
      answers[i] = odm_departure_has_ends (&queries[i].departure, model->facts.ends)
                       ? answer_query (model, network, layers, queries[i], room, i, &bits)
                       : odm_no_answer ();
    count_fit (fit, bits);
  }
}

/* Of a launch's memory. One copy takes all before the answers up, and one brings the fit and the
 * answers down. */
struct Layout {
  gsize count = 0, queries = 0, fit = 0, answers = 0, numbers = 0, starts = 0, terms = 0, size = 0;

  Layout () = default;
  Layout (const OdmNetwork &network, gsize n_queries, gsize n_packed, gsize n_terms)
      : count (n_queries), size (n_packed)
  {
    auto add = [&] (gsize bytes) {
      size = odm_round_up (size, ODM_ALIGNMENT) + bytes;
      return size - bytes;
    };
    queries = add (count * sizeof (Query));
    fit = add (sizeof (OdmModelFit));
    answers = add (count * sizeof (OdmLogTimes));
    numbers =
        add (network.n_numbers <= SMALL_NUMBERS ? 0 : count * network.n_numbers * sizeof (float));
    starts =
        add (network.n_bags <= SMALL_BAGS ? 0 : count * (network.n_bags + 1) * sizeof (guint32));
    terms = add (n_terms * sizeof (OdmTerm));
  }
};

/* Of trips without routes. */
gsize
count_spilt_terms (const OdmModel &model, gsize n_trips)
{
  return model.spec.most_terms <= SMALL_TERMS ? 0 : n_trips * model.spec.most_terms;
}

template <typename T>
T *
at (const Buffer &buffer, gsize offset)
{
  return reinterpret_cast<T *> (buffer.get () + offset);
}

bool
launch (const Model &model, const Buffer &memory, const Layout &layout, gsize count,
        cudaStream_t stream, GError **error)
{
  OdmSamples samples = { count, at<float> (memory, layout.numbers),
                         at<guint32> (memory, layout.starts), at<OdmTerm> (memory, layout.terms),
                         nullptr };
  return launch_with_layers (
      answer, model, count, THREADS, stream, error, at<Query> (memory, layout.queries), samples,
      at<OdmLogTimes> (memory, layout.answers), at<OdmModelFit> (memory, layout.fit));
}

/* ---- Trips in the host's memory ---- */

/* A stage takes trips until it has so many bytes to copy up. */
constexpr gsize STAGE_BYTES = gsize{ 1 } << 19;

Layout
plan_stage (const OdmModel &model, const OdmDeparture *departures, gsize most)
{
  if (model.spec.n_columns == 0 && model.facts.ends != ODM_ENDS_LINKS) {
    gsize count = MIN (most, STAGE_BYTES / sizeof (Query));
    return { model.network, count, 0, count_spilt_terms (model, count) };
  }
  Packer counter (model.spec.n_columns);
  gsize count = 0, n_terms = 0;
  for (; count < most && counter.size () + count * sizeof (Query) < STAGE_BYTES; count++) {
    OdmDeparture departure = departures[count];
    counter.pack (departure);
    n_terms += odm_spec_bound_terms (&model.spec, departure.n_links);
  }
  return { model.network, count, counter.size (), n_terms };
}

bool
start_stage (const Model &model, Stage &stage, const Layout &layout, const OdmDeparture *departures,
             GError **error)
{
  const OdmModel &own = *model.on_host;
  if (!stage.pinned.reserve (MAX (layout.numbers, 3 * STAGE_BYTES / 2), error)
      || !stage.device.reserve (MAX (layout.size, 8 * STAGE_BYTES), error))
    return false;
  Packer packer (own.spec.n_columns, stage.pinned.get (), stage.device.get ());
  Query *queries = at<Query> (stage.pinned, layout.queries);
  for (gsize i = 0, n_terms = 0; i < layout.count; i++) {
    Query &query = queries[i];
    query.departure = departures[i];
    query.local_time = odm_zone_to_local (own.facts.zone, departures[i].depart);
    query.first_term = static_cast<guint32> (n_terms);
    if (own.facts.ends != ODM_ENDS_LINKS && departures[i].n_links > 0)
      query.departure.n_links = 0;
    packer.pack (query.departure);
    n_terms += odm_spec_bound_terms (&own.spec, query.departure.n_links);
  }
  *at<OdmModelFit> (stage.pinned, layout.fit) = {};
  CUDA_TRY (cudaMemcpyAsync (stage.device.get (), stage.pinned.get (), layout.answers,
                             cudaMemcpyHostToDevice, stage.stream));
  return launch (model, stage.device, layout, layout.count, stage.stream, error)
         && stage.start_download (
             layout.fit, layout.answers + layout.count * sizeof (OdmLogTimes) - layout.fit, error);
}

bool
finish_stage (const Stage &stage, const Layout &layout, OdmLogTimes *answers, OdmModelFit *fit,
              GError **error)
{
  CUDA_TRY (cudaEventSynchronize (stage.done));
  memcpy (answers, at<OdmLogTimes> (stage.pinned, layout.answers), layout.count * sizeof *answers);
  odm_model_fit_add (fit, at<OdmModelFit> (stage.pinned, layout.fit));
  return true;
}

/* ---- Trips in the GPU's memory ---- */

constexpr gsize RESIDENT_ROWS = gsize{ 1 } << 18; /* of a launch */

/* The host lists the clock's changes over no more than this, about a century. */
constexpr double LONGEST_PERIOD = 3e9;

/* Beyond these, the host's readers may have something to say. */
constexpr double LARGEST_SIZE = 1e8, LATEST_DEPART = 4e9;

struct Survey {
  long long first_depart, last_depart; /* rounded down */
  int is_odd;
};

__device__ OdmDeparture
get_departure (const OdmResidentTrips &trips, OdmEndsKind kind, gsize i)
{
  OdmDeparture departure = {};
  departure.depart = trips.departs ? trips.departs[i] : NAN;
  departure.dist = trips.dists ? trips.dists[i] : NAN;
  departure.simple_eta = trips.simple_etas ? trips.simple_etas[i] : NAN;
  departure.has_points = kind == ODM_ENDS_POINTS;
  departure.has_ids = !departure.has_points;
  for (int side = 0; side < 2; side++) {
    departure.ids[side] = departure.has_ids ? trips.ids[side][i] : 0;
    for (int axis = 0; axis < 2; axis++)
      departure.points[side][axis] = departure.has_points ? trips.points[2 * side + axis][i] : 0;
  }
  return departure;
}

/* What is not plainly sound is left to the host's readers. */
__global__ void
survey_trips (const OdmResidentTrips trips, OdmEndsKind kind, Survey *survey)
{
  gsize i = thread_number ();
  if (i >= trips.count)
    return;
  OdmDeparture own = get_departure (trips, kind, i);
  if (own.dist <= 0 || own.dist > LARGEST_SIZE || own.simple_eta <= 0
      || own.simple_eta > LARGEST_SIZE
      || (!isnan (own.depart) && !(odm_is_plain_time (own.depart) && own.depart < LATEST_DEPART))
      || (own.has_points
          && !(odm_is_place (own.points[0][0], own.points[0][1])
               && odm_is_place (own.points[1][0], own.points[1][1])))) {
    survey->is_odd = 1;
  } else if (!isnan (own.depart)) {
    long long second = odm_round_down (own.depart);
    if (second < __ldcg (&survey->first_depart))
      atomicMin (&survey->first_depart, second);
    if (second > __ldcg (&survey->last_depart))
      atomicMax (&survey->last_depart, second);
  }
}

struct Clock {
  const OdmZoneChange *changes;
  gsize count;
};

__global__ void
list_queries (const OdmResidentTrips trips, gsize first, gsize count, const OdmModel *model,
              const OdmInputValue *no_values, Clock clock, Query *queries)
{
  gsize i = thread_number (), change = 0;
  if (i >= count)
    return;
  OdmDeparture departure = get_departure (trips, model->facts.ends, first + i);
  departure.values = no_values;
  for (gsize left = clock.count; left > 1; left -= left / 2)
    change += clock.changes[change + left / 2].time <= departure.depart ? left / 2 : 0;
  queries[i] = { departure, departure.depart + clock.changes[change].offset,
                 static_cast<guint32> (i * model->spec.most_terms) };
}

__global__ void
give_answers (const OdmResidentTrips trips, gsize first, gsize count, const OdmLogTimes *answers)
{
  gsize i = thread_number ();
  if (i >= count)
    return;
  OdmLogTimes own = answers[i];
  for (int time = 0; time < ODM_N_TIMES; time++)
    if (trips.times[time])
      trips.times[time][first + i] = odm_log_to_seconds (own.times[time]);
  if (trips.metres)
    trips.metres[first + i] = own.metres;
  if (trips.is_extrapolated)
    trips.is_extrapolated[first + i] = own.is_extrapolated;
}

bool
take_survey (const Model &model, const OdmResidentTrips &trips, const Buffer &memory,
             Survey *survey, GError **error)
{
  auto stream = static_cast<cudaStream_t> (trips.stream);
  *survey = { G_MAXINT64, G_MININT64, 0 };
  CUDA_TRY (
      cudaMemcpyAsync (memory.get (), survey, sizeof *survey, cudaMemcpyHostToDevice, stream));
  survey_trips<<<count_blocks (trips.count, BLOCK_THREADS), BLOCK_THREADS, 0, stream>>> (
      trips, model.on_host->facts.ends, memory.get<Survey> ());
  CUDA_TRY (cudaGetLastError ());
  CUDA_TRY (
      cudaMemcpyAsync (survey, memory.get (), sizeof *survey, cudaMemcpyDeviceToHost, stream));
  CUDA_TRY (cudaStreamSynchronize (stream));
  if (survey->first_depart > survey->last_depart)
    survey->first_depart = survey->last_depart = 0;
  return true;
}

bool
answer_resident (const Model &model, OdmResidentTrips *trips, Buffer &memory, GError **error)
{
  auto stream = static_cast<cudaStream_t> (trips->stream);
  Survey survey;
  if (!memory.reserve (sizeof survey, error)
      || !take_survey (model, *trips, memory, &survey, error))
    return false;
  auto first_depart = static_cast<double> (survey.first_depart),
       last_depart = static_cast<double> (survey.last_depart);
  if (survey.is_odd || last_depart - first_depart > LONGEST_PERIOD)
    return true;
  g_autoptr (GArray) changes =
      odm_zone_list_changes (model.on_host->facts.zone, first_depart, last_depart);
  gsize most = MIN (trips->count, RESIDENT_ROWS),
        changes_size = changes->len * sizeof (OdmZoneChange);
  Layout layout (model.network, most, changes_size, count_spilt_terms (*model.on_host, most));
  if (!memory.reserve (layout.size, error))
    return false;
  CUDA_TRY (
      cudaMemcpyAsync (memory.get (), changes->data, changes_size, cudaMemcpyHostToDevice, stream));
  CUDA_TRY (cudaMemsetAsync (memory.get () + layout.fit, 0, sizeof (OdmModelFit), stream));
  for (gsize first = 0; first < trips->count; first += most) {
    gsize count = MIN (most, trips->count - first);
    unsigned blocks = count_blocks (count, BLOCK_THREADS);
    list_queries<<<blocks, BLOCK_THREADS, 0, stream>>> (
        *trips, first, count, model.on_device, model.no_values,
        { memory.get<OdmZoneChange> (), changes->len }, at<Query> (memory, layout.queries));
    if (!launch (model, memory, layout, count, stream, error))
      return false;
    give_answers<<<blocks, BLOCK_THREADS, 0, stream>>> (*trips, first, count,
                                                        at<OdmLogTimes> (memory, layout.answers));
  }
  CUDA_TRY (cudaGetLastError ());
  CUDA_TRY (cudaMemcpyAsync (&trips->fit, memory.get () + layout.fit, sizeof trips->fit,
                             cudaMemcpyDeviceToHost, stream));
  CUDA_TRY (cudaStreamSynchronize (stream));
  trips->is_answered = TRUE;
  return true;
}

}

bool
load_answer_kernels (const Context &gpu, GError **error)
{
  return allow_shared_layers (answer, gpu, error);
}

gboolean
estimate (OdmGpuModel *loaded, const OdmDeparture *departures, gsize count, OdmLogTimes *answers,
          OdmModelFit *fit, GError **error)
{
  const Model &model = *static_cast<Model *> (loaded);
  return borrow (model.gpu (), model.gpu ().lanes, error, [&] (Lane &lane) {
    OdmModelFit own = {};
    Layout last;
    for (gsize turn = 0, first = 0; first < count || last.count > 0; turn++) {
      Layout next = plan_stage (*model.on_host, departures + first, count - first);
      if ((next.count > 0
           && !start_stage (model, lane.stages[turn % 2], next, departures + first, error))
          || (last.count > 0
              && !finish_stage (lane.stages[1 - turn % 2], last, answers + first - last.count, &own,
                                error)))
        return false;
      first += next.count;
      last = next;
    }
    odm_model_fit_add (fit, &own);
    return true;
  });
}

gboolean
estimate_resident (OdmGpuModel *loaded, OdmResidentTrips *trips, GError **error)
{
  const Model &model = *static_cast<Model *> (loaded);
  bool has_ends = model.on_host->facts.ends == ODM_ENDS_POINTS
                      ? trips->points[0] && trips->points[1] && trips->points[2] && trips->points[3]
                      : trips->ids[0] && trips->ids[1];
  return !has_ends || trips->count == 0
         || borrow (model.gpu (), model.gpu ().lanes, error, [&] (Lane &lane) {
              return answer_resident (model, trips, lane.stages->device, error);
            });
}

}
