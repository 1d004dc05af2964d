/* The network for two ends, of format 2. Lengths and cells are in units of the model's reach. */
#include <string.h>

#include "model/released/parts.h"
#include "trips/cells.h"

#define SITE_CELL 0.125F
#define SHORTEST_LENGTH 0.1F
#define GRID_LEVELS 5
#define PAIR_LEVELS 4 /* for points; ids have one */

/* The kinds of cells, as their keys have them. */
enum {
  KEY_SITE = 1,
  KEY_PAIR = 2,
  KEY_GRID = KEY_PAIR + PAIR_LEVELS,
  KEY_PATH = KEY_GRID + 2 * GRID_LEVELS,
};

/* The first inputs are the embeddings of the origin, the destination, the pair and the time. */
enum {
  INPUT_PAIR = 2 * ENDS_WIDTH,
  INPUT_TIME = 3 * ENDS_WIDTH,
  INPUT_ONE = 4 * ENDS_WIDTH,
  INPUT_LENGTH,
  INPUT_IS_UNKNOWN,
  INPUT_NEARNESS,
  INPUT_TRIPS,
  INPUT_GUESSES = INPUT_TRIPS + 2,
  INPUT_NEIGHBOURS = INPUT_GUESSES + 4,
  INPUT_AXES = INPUT_NEIGHBOURS + 4,                         /* for ids */
  INPUT_GEOMETRY = INPUT_NEIGHBOURS + 2 * (PAIR_LEVELS + 1), /* for points */
  N_INPUTS = 96
};

typedef float Inputs[N_MEMBERS][N_INPUTS];

typedef struct {
  gboolean is_placed; /* else its axes are 0 */
  float trips, axes[N_AXES];
  guint64 cells[PAIR_LEVELS]; /* from the finest */
} End;

static inline gint32
round_down (float number)
{
  float bounded = CLAMP (number, -1e6F, 1e6F);
  gint32 whole = (gint32) bounded;
  return whole - ((float) whole > bounded);
}

static inline guint64
key_of_cell (guint kind, gint32 x, gint32 y)
{
  return odm_mix_keys ((guint64) (guint32) x << 32 | (guint32) y, kind);
}

static inline guint64
find_cell (guint kind, const float *axes, float size)
{
  return key_of_cell (kind, round_down (axes[0] / size), round_down (axes[1] / size));
}

static void
project (const EndsWeights *weights, double lat, double lon, float *axes)
{
  double scale = ODM_METRES_A_DEGREE / 1000.0 / weights->reach, east = lon - weights->centre[1];
  east += east > 180 ? -360 : east < -180 ? 360 : 0;
  axes[0] = (float) (east * odm_cos_degrees (weights->centre[0]) * scale);
  axes[1] = (float) ((lat - weights->centre[0]) * scale);
}

static gboolean
has_ends (const OdmReleasedModel *model, const OdmDeparture *departure)
{
  return model->facts.answers_two_ends
         && (model->facts.ends == ODM_ENDS_POINTS ? departure->has_points : departure->has_ids);
}

static End
locate (const OdmReleasedModel *model, const OdmDeparture *departure, guint side)
{
  End end = { .is_placed = model->facts.ends == ODM_ENDS_POINTS };
  guint64 key = end.cells[0] = key_of_id (&departure->ids[side]);
  if (end.is_placed) {
    project (&model->ends, departure->points[side][0], departure->points[side][1], end.axes);
    key = find_cell (KEY_SITE, end.axes, SITE_CELL);
    float size = 0.15F;
    for (guint level = 0; level < PAIR_LEVELS; level++) {
      end.cells[level] = find_cell (KEY_PAIR + level, end.axes, size);
      size *= 1.9F;
    }
  }
  const Site *sites = model->sites.items;
  guint32 number = odm_key_map_find (&model->sites.map, key);
  end.trips = number == ODM_NO_NUMBER ? 0 : (float) sites[number].trips;
  for (guint axis = 0; !end.is_placed && end.trips > 0 && axis < N_AXES; axis++)
    end.axes[axis] = sites[number].axes[axis] / model->ends.reach;
  end.is_placed |= end.trips > 0;
  return end;
}

/* ---- Embeddings ---- */

/* Whether the model knows it. */
static inline gboolean
add_token (const OdmReleasedModel *model, guint64 key, float share, Inputs inputs, guint at)
{
  const Token *tokens = model->tokens.items;
  guint32 number = odm_key_map_find (&model->tokens.map, key);
  for (guint member = 0; number != ODM_NO_NUMBER && member < N_MEMBERS; member++)
    add_scaled (inputs[member] + at, share, tokens[number].embeddings[member], ENDS_WIDTH);
  return number != ODM_NO_NUMBER;
}

/* A point takes a share of the corners of its triangle in each grid. TRUE if any is known. */
static gboolean
embed_end (const OdmReleasedModel *model, const End *end, guint side, Inputs inputs)
{
  guint at = side * ENDS_WIDTH;
  if (model->facts.ends != ODM_ENDS_POINTS)
    return add_token (model, odm_mix_keys (end->cells[0], side), 1, inputs, at);
  gboolean is_known = FALSE;
  float scale = 1 / 0.05F;
  for (guint kind = KEY_GRID + side; kind < KEY_PATH; kind += 2) {
    float x = end->axes[0] * scale, y = end->axes[1] * scale;
    gint32 column = round_down (x), row = round_down (y);
    float east = CLAMP (x - (float) column, 0, 1), north = CLAMP (y - (float) row, 0, 1);
    const guint64 keys[] = { key_of_cell (kind, column, row),
                             key_of_cell (kind, column + (east > north), row + (east <= north)),
                             key_of_cell (kind, column + 1, row + 1) };
    const float shares[] = { 1 - MAX (east, north), fabsf (east - north), MIN (east, north) };
    for (guint i = 0; i < 3; i++)
      is_known |= add_token (model, keys[i], shares[i], inputs, at);
    scale /= 2.2F;
  }
  return is_known;
}

/* Points also get the cells on the straight line between them, by its direction. */
static void
embed_pair (const OdmReleasedModel *model, const End *from, const End *to, guint n_levels,
            Inputs inputs)
{
  for (guint level = n_levels / 2; level < n_levels; level++)
    add_token (model, odm_mix_keys (from->cells[level], to->cells[level]), 0.5F, inputs,
               INPUT_PAIR);
  float east = to->axes[0] - from->axes[0], north = to->axes[1] - from->axes[1];
  guint direction = (guint) (east + north > 0) + 2 * (guint) (east > north);
  for (guint i = 0; model->facts.ends == ODM_ENDS_POINTS && i < 8; i++) {
    float along = ((float) i + 0.5F) / 8;
    const float axes[] = { from->axes[0] + along * east, from->axes[1] + along * north };
    add_token (model, find_cell (KEY_PATH + direction, axes, 0.3F), 0.25F, inputs, INPUT_PAIR);
  }
}

static void
add_half_hour (const struct EndsNetwork *network, int half_hour, float share, float *sum)
{
  int of_week = (half_hour + 2 * WEEK_HOURS) % (2 * WEEK_HOURS), hour = of_week / 2;
  int of_day_kind = (hour >= 5 * 24 ? 24 : 0) + hour % 24;
  add_scaled (sum, share, network->times[of_week % HALF_HOURS], ENDS_WIDTH);
  add_scaled (sum, share, network->times[DAY_KIND_ROWS + of_day_kind], ENDS_WIDTH);
  add_scaled (sum, share * 0.2F, network->times[WEEK_ROWS + hour], ENDS_WIDTH);
}

/* A time lies between the nearest half hours that the history has. The further it is from both, the
 * more it is like a trip at any hour. */
static void
embed_hour (const float *known, const struct EndsNetwork *network, float hour, float *sum)
{
  float place = 2 * hour - 0.5F, doubt = 1;
  int before = isnan (hour) ? 0 : round_down (place), after = before + 1, n_tried = 0;
  while (n_tried++ < HALF_HOURS && known[(before + 2 * HALF_HOURS) % HALF_HOURS] == 0)
    before--;
  if (!isnan (hour) && n_tried <= HALF_HOURS) {
    while (known[after % HALF_HOURS] == 0)
      after++;
    float past = (place - (float) before) / (float) (after - before);
    float distance = MIN (past, 1 - past) * (float) (after - before) - 0.5F;
    doubt = distance > 0 ? distance / (distance + 10) : 0;
    add_half_hour (network, before, (1 - doubt) * (1 - past), sum);
    add_half_hour (network, after, (1 - doubt) * past, sum);
  }
  add_scaled (sum, doubt, network->times[TIMELESS_ROW], ENDS_WIDTH);
}

/* ---- The plain inputs ---- */

static inline float
squash (float number)
{
  return number / (1 + fabsf (number) / 4);
}

static inline float
saturate (float count, float half)
{
  return count / (count + half);
}

static void
describe_geometry (const End *from, const End *to, float distance, float *inputs)
{
  float cosine = (to->axes[0] - from->axes[0]) / (distance + 0.01F),
        sine = (to->axes[1] - from->axes[1]) / (distance + 0.01F);
  for (guint axis = 0; axis < 2; axis++) {
    *inputs++ = squash (from->axes[axis]);
    *inputs++ = squash (to->axes[axis]);
    *inputs++ = squash (to->axes[axis] - from->axes[axis]);
  }
  for (guint doubling = 0; doubling < 3; doubling++) {
    *inputs++ = cosine;
    *inputs++ = sine;
    float doubled = cosine * cosine - sine * sine;
    sine *= 2 * cosine;
    cosine = doubled;
  }
}

/* Returns the baseline. */
static float
describe (const OdmReleasedModel *model, const End *from, const End *to, guint n_levels,
          float *inputs)
{
  float squares = 0;
  for (guint axis = 0; axis < N_AXES; axis++)
    squares += (to->axes[axis] - from->axes[axis]) * (to->axes[axis] - from->axes[axis]);
  float distance = sqrtf (squares), length = logf (distance + SHORTEST_LENGTH);
  inputs[INPUT_ONE] = 1;
  inputs[INPUT_TRIPS] = 2 - 2 * saturate (from->trips, 20);
  inputs[INPUT_TRIPS + 1] = 2 - 2 * saturate (to->trips, 20);
  if (model->facts.ends == ODM_ENDS_POINTS)
    describe_geometry (from, to, distance, inputs + INPUT_GEOMETRY);
  for (guint axis = 0; model->facts.ends != ODM_ENDS_POINTS && axis < N_AXES; axis++) {
    inputs[INPUT_AXES + axis] = squash (2 * from->axes[axis]);
    inputs[INPUT_AXES + N_AXES + axis] = squash (2 * to->axes[axis]);
  }
  if (!from->is_placed || !to->is_placed) {
    inputs[INPUT_IS_UNKNOWN] = 2;
    return model->ends.unknown;
  }
  inputs[INPUT_LENGTH] = 1.5F * MIN (length, 3);
  inputs[INPUT_NEARNESS] = 3 - 3 * saturate (distance, SHORTEST_LENGTH);
  /* The trips with the same ends at each level, and last those the other way. */
  for (guint i = 0; i <= n_levels; i++) {
    guint64 key = i < n_levels ? odm_mix_keys (from->cells[i], to->cells[i])
                               : odm_mix_keys (to->cells[i / 2], from->cells[i / 2]);
    guint32 number = odm_key_map_find (&model->pairs.map, key);
    Pair pair = number == ODM_NO_NUMBER ? (Pair){ 0 } : ((const Pair *) model->pairs.items)[number];
    inputs[INPUT_NEIGHBOURS + 2 * i] = 4 * pair.sum / (pair.count + 3);
    inputs[INPUT_NEIGHBOURS + 2 * i + 1] = 2 * saturate (pair.count, 9);
  }
  return model->ends.intercept + model->ends.slope * length;
}

static gboolean
describe_guess (const EndsWeights *weights, guint which, double guess, float baseline,
                float *inputs)
{
  float excess = (float) log (guess) - baseline - weights->guess_centres[which];
  gboolean is_believed = fabsf (excess) < weights->guess_ranges[which];
  inputs[INPUT_GUESSES + 2 * which] = is_believed ? 1 : 0;
  inputs[INPUT_GUESSES + 2 * which + 1] = is_believed ? 3 * excess : 0;
  return is_believed;
}

/* ---- Answers ---- */

gboolean
odm_released_answer_ends (const OdmReleasedModel *model, const OdmDeparture *departure, float hour,
                          OdmLogTimes *answer, OdmModelFit *fit)
{
  if (!has_ends (model, departure))
    return FALSE;
  const EndsWeights *weights = &model->ends;
  const End ends[] = { locate (model, departure, 0), locate (model, departure, 1) };
  guint n_levels = model->facts.ends == ODM_ENDS_POINTS ? PAIR_LEVELS : 1;
  Inputs inputs = { 0 };
  float baseline = describe (model, ends, ends + 1, n_levels, inputs[0]);
  gboolean has_dist = describe_guess (weights, 0, departure->dist, baseline, inputs[0]),
           has_simple_eta = describe_guess (weights, 1, departure->simple_eta, baseline, inputs[0]);
  memcpy (inputs[1], inputs[0], sizeof *inputs);
  for (guint side = 0; side < 2; side++)
    answer->is_extrapolated |=
        !embed_end (model, &ends[side], side, inputs) && ends[side].trips == 0;
  embed_pair (model, ends, ends + 1, n_levels, inputs);

  double *times = answer->times;
  for (OdmTime time = 0; time < ODM_N_TIMES; time++)
    times[time] = answer->baseline = baseline;
  for (guint member = 0; member < N_MEMBERS; member++) {
    const struct EndsNetwork *network = &weights->members[member];
    float first[64], second[32], outputs[16];
    embed_hour (weights->known_half_hours, network, hour, inputs[member] + INPUT_TIME);
    run_layer (inputs[member], N_INPUTS, network->first, NULL, 0, first, 64);
    run_layer (first, 64, network->second, network->second_bias, 0, second, 32);
    run_layer (second, 32, network->outputs, network->output_bias, -LARGEST_CORRECTION, outputs,
               16);
    for (OdmTime time = 0; time < ODM_N_TIMES; time++)
      times[time] += MIN (outputs[time], LARGEST_CORRECTION) / N_MEMBERS;
  }
  times[ODM_TIME_P10] = MIN (times[ODM_TIME_P10], times[ODM_TIME_P50] - LEAST_REACH);
  times[ODM_TIME_P90] = MAX (times[ODM_TIME_P90], times[ODM_TIME_P50] + LEAST_REACH);
  odm_widen_times (times, weights->widths[has_dist || has_simple_eta]);
  fit->n_with_dist += has_dist;
  fit->n_with_simple_eta += has_simple_eta;
  fit->n_outside += answer->is_extrapolated;
  return TRUE;
}

guint64
odm_released_model_find_area (const OdmReleasedModel *model, const OdmDeparture *departure,
                              guint side)
{
  if (!has_ends (model, departure))
    return 0;
  End end = locate (model, departure, side);
  if (model->facts.ends != ODM_ENDS_LINKS)
    return end.cells[model->facts.ends == ODM_ENDS_POINTS ? PAIR_LEVELS - 1 : 0];
  /* A link is too small an area, so it is the corner of the axes. */
  guint64 corner = 0;
  for (guint axis = 0; end.is_placed && axis < N_AXES; axis++)
    corner |= 1U | (guint) (end.axes[axis] > 0) << (axis + 1);
  return corner;
}

void
odm_released_model_list_places (const OdmReleasedModel *model, GArray *places, double span[2])
{
  const EndsWeights *weights = &model->ends;
  if (model->facts.ends == ODM_ENDS_POINTS) {
    span[0] = SITE_CELL * weights->reach * 1000.0 / ODM_METRES_A_DEGREE;
    span[1] = span[0] / odm_cos_degrees (weights->centre[0]);
  }
  for (gsize i = 0; model->facts.ends != ODM_ENDS_LINKS && i < model->rest.n_sites; i++) {
    const Site *site = (const Site *) model->sites.items + i;
    OdmBusyPlace place = { NULL, NAN, NAN, site->trips };
    if (model->facts.ends == ODM_ENDS_POINTS) {
      float axes[2];
      project (weights, site->axes[0], site->axes[1], axes);
      place.lat = weights->centre[0] + (round_down (axes[1] / SITE_CELL) + 0.5) * span[0];
      place.lon =
          remainder (weights->centre[1] + (round_down (axes[0] / SITE_CELL) + 0.5) * span[1], 360);
    } else {
      place.name = model->names + site->name_at;
    }
    g_array_append_val (places, place);
  }
}
