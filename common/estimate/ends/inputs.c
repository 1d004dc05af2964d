#include "estimate/ends/inputs.h"

#include <string.h>

#include "estimate/model/network.h"
#include "trips/cells.h"

/* Cells are sized in units of the model's reach, so that they suit bicycles as well as lorries. */
#define SITE_CELL 0.125F
#define FINEST_GRID 0.05F
#define GRID_GROWTH 2.2F
#define FINEST_PAIR 0.15F
#define PAIR_GROWTH 1.9F
#define PATH_CELL 0.3F
#define PATH_SAMPLES 8

/* So many half hours from any that the history has, a time is half like any hour. */
#define HOUR_DOUBT 10

/* So a trip that ends where it began still has a length. */
#define SHORTEST_LENGTH 0.1F

/* So many trips halve the pull of a pair's mean towards 0. */
#define PAIR_PRIOR 3

#define FURTHEST_CELL 1e6F
#define SATURDAY 5

enum {
  KEY_SITE = 1,
  KEY_PAIR_CELL = 2,
  KEY_GRID = KEY_PAIR_CELL + ODM_PAIR_LEVELS,
  KEY_PATH = KEY_GRID + 2 * ODM_GRID_LEVELS,
};

static inline guint64
mix_keys (guint64 one, guint64 other)
{
  guint64 key = (one ^ one >> 31) * 0x9e3779b97f4a7c15U + other;
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9U;
  return (key ^ key >> 32) | 1;
}

/* floorf is a call on plain x86-64. */
static inline gint32
round_down (float number)
{
  float bounded = CLAMP (number, -FURTHEST_CELL, FURTHEST_CELL);
  gint32 whole = (gint32) bounded;
  return whole - ((float) whole > bounded);
}

static inline guint64
make_cell_key (guint kind, gint32 x, gint32 y)
{
  return mix_keys ((guint64) (guint32) x << 32 | (guint32) y, kind);
}

static inline guint64
find_cell (guint kind, const float *axes, float size)
{
  return make_cell_key (kind, round_down (axes[0] / size), round_down (axes[1] / size));
}

/* ---- An end ---- */

static void
project (const OdmEndsWeights *weights, const OdmGivenEnd *given, float *axes)
{
  double scale = ODM_METRES_A_DEGREE / 1000.0 / weights->reach,
         east = given->lon - weights->centre[1];
  east += east > 180 ? -360 : east < -180 ? 360 : 0;
  axes[0] = (float) (east * odm_cos_degrees (weights->centre[0]) * scale);
  axes[1] = (float) ((given->lat - weights->centre[0]) * scale);
}

guint64
odm_end_get_key (const OdmEndsModel *model, const OdmGivenEnd *given)
{
  float axes[2];
  if (model->kind != ODM_ENDS_POINTS)
    return given->key;
  project (&model->weights, given, axes);
  return find_cell (KEY_SITE, axes, SITE_CELL);
}

OdmGivenEnd
odm_site_get_span (const OdmEndsModel *model)
{
  double north = SITE_CELL * model->weights.reach * 1000.0 / ODM_METRES_A_DEGREE;
  return (OdmGivenEnd){ 0, north, north / odm_cos_degrees (model->weights.centre[0]) };
}

OdmGivenEnd
odm_site_get_centre (const OdmEndsModel *model, const OdmSite *site)
{
  OdmGivenEnd span = odm_site_get_span (model);
  float axes[2];
  project (&model->weights, &(OdmGivenEnd){ 0, site->axes[0], site->axes[1] }, axes);
  return (OdmGivenEnd){
    0, model->weights.centre[0] + (round_down (axes[1] / SITE_CELL) + 0.5) * span.lat,
    remainder (model->weights.centre[1] + (round_down (axes[0] / SITE_CELL) + 0.5) * span.lon, 360)
  };
}

OdmEnd
odm_end_locate (const OdmEndsModel *model, const OdmGivenEnd *given, guint own_uses)
{
  OdmEnd end = { .cells = { given->key } };
  guint64 key = given->key;
  if (model->kind == ODM_ENDS_POINTS) {
    end.is_placed = TRUE;
    project (&model->weights, given, end.axes);
    key = find_cell (KEY_SITE, end.axes, SITE_CELL);
    float size = FINEST_PAIR;
    for (guint level = 0; level < ODM_PAIR_LEVELS; level++) {
      end.cells[level] = find_cell (KEY_PAIR_CELL + level, end.axes, size);
      size *= PAIR_GROWTH;
    }
  }
  const OdmSite *site = odm_ends_find (model, ODM_SITES, key);
  end.uses = site && site->uses > own_uses ? (float) (site->uses - own_uses) : 0;
  if (!end.is_placed && site && end.uses > 0) {
    end.is_placed = TRUE;
    for (guint axis = 0; axis < ODM_N_AXES; axis++)
      end.axes[axis] = site->axes[axis] / model->weights.reach;
  }
  return end;
}

static inline void
add_key (OdmTokenKeys *keys, guint64 key, float share)
{
  keys->keys[keys->count] = key;
  keys->shares[keys->count++] = share;
}

/* A point takes a share of the three corners of its triangle in each grid, so that the embedding
 * changes smoothly from place to place. */
void
odm_end_list_tokens (const OdmEndsModel *model, const OdmEnd *end, guint side, OdmTokenKeys *keys)
{
  keys->count = 0;
  if (model->kind != ODM_ENDS_POINTS) {
    add_key (keys, mix_keys (end->cells[0], side), 1);
    return;
  }
  float scale = 1 / FINEST_GRID;
  for (guint level = 0; level < ODM_GRID_LEVELS; level++) {
    float x = end->axes[0] * scale, y = end->axes[1] * scale;
    gint32 column = round_down (x), row = round_down (y);
    float east = CLAMP (x - (float) column, 0, 1), north = CLAMP (y - (float) row, 0, 1);
    guint kind = KEY_GRID + 2 * level + side;
    add_key (keys, make_cell_key (kind, column, row), 1 - MAX (east, north));
    add_key (keys, make_cell_key (kind, column + (east > north), row + (east <= north)),
             fabsf (east - north));
    add_key (keys, make_cell_key (kind, column + 1, row + 1), MIN (east, north));
    scale /= GRID_GROWTH;
  }
}

/* ---- A pair ---- */

guint64
odm_pair_key (const OdmEnd *from, const OdmEnd *to, guint level)
{
  return mix_keys (from->cells[level], to->cells[level]);
}

void
odm_pair_find_neighbours (const OdmEndsModel *model, const OdmEnd *from, const OdmEnd *to,
                          OdmNeighbourSums *neighbours)
{
  guint n_levels = odm_count_pair_levels (model);
  guint64 keys[ODM_PAIR_LEVELS + 1];
  for (guint i = 0; i <= n_levels; i++) {
    keys[i] = i < n_levels ? odm_pair_key (from, to, i) : odm_pair_key (to, from, n_levels / 2);
    odm_key_map_prefetch (&model->arrays[ODM_PAIRS].map, keys[i]);
  }
  for (guint i = 0; i <= n_levels; i++) {
    const OdmPairStats *pair = odm_ends_find (model, ODM_PAIRS, keys[i]);
    neighbours->counts[i] = pair ? pair->count : 0;
    neighbours->sums[i] = pair ? pair->sum : 0;
  }
}

/* Points also get the cells on the straight line between them, by its direction: parks, rivers and
 * motorways lie there. */
void
odm_pair_list_tokens (const OdmEndsModel *model, const OdmEnd *from, const OdmEnd *to,
                      OdmTokenKeys *keys)
{
  keys->count = 0;
  for (guint level = odm_count_pair_levels (model) > 1 ? ODM_PAIR_LEVELS / 2 : 0;
       level < odm_count_pair_levels (model); level++)
    add_key (keys, odm_pair_key (from, to, level), 0.5F);
  if (model->kind != ODM_ENDS_POINTS)
    return;
  float east = to->axes[0] - from->axes[0], north = to->axes[1] - from->axes[1];
  guint direction = (guint) (east + north > 0) + 2 * (guint) (east > north);
  for (guint i = 0; i < PATH_SAMPLES; i++) {
    float along = ((float) i + 0.5F) / PATH_SAMPLES;
    const float axes[] = { from->axes[0] + along * east, from->axes[1] + along * north };
    add_key (keys, find_cell (KEY_PATH + direction, axes, PATH_CELL), 2.0F / PATH_SAMPLES);
  }
}

/* ---- Mixes ---- */

static inline void
add_row (OdmMix *mix, guint32 row, float share)
{
  mix->rows[mix->count] = row;
  mix->shares[mix->count++] = share;
}

void
odm_mix_find (const OdmEndsModel *model, const OdmTokenKeys *keys, OdmMix *mix)
{
  const OdmKeyMap *map = &model->arrays[ODM_TOKENS].map;
  mix->count = 0;
  for (guint i = 0; i < keys->count; i++)
    odm_key_map_prefetch (map, keys->keys[i]);
  for (guint i = 0; i < keys->count; i++) {
    guint32 row = odm_key_map_find (map, keys->keys[i]);
    if (row != ODM_NO_NUMBER)
      add_row (mix, row, keys->shares[i]);
  }
}

static void
add_half_hour (OdmMix *mix, int half_hour, float share)
{
  int of_week = (half_hour + 7 * ODM_HALF_HOURS) % (7 * ODM_HALF_HOURS), hour = of_week / 2;
  add_row (mix, (guint32) (of_week % ODM_HALF_HOURS), share);
  add_row (mix, (guint32) (ODM_DAY_KIND_ROWS + (hour >= SATURDAY * 24 ? 24 : 0) + hour % 24),
           share);
  add_row (mix, (guint32) (ODM_DAY_ROWS + hour), share * 0.2F);
}

/* A time lies between the nearest half hours that the history has. The further it is from both, the
 * more it is like a trip at any hour. */
void
odm_mix_hours (const OdmEndsModel *model, float hour, OdmMix *mix)
{
  const float *known = model->weights.known_half_hours;
  float place = 2 * hour - 0.5F;
  int before = isnan (hour) ? 0 : round_down (place), after = before + 1, n_tried = 0;
  while (n_tried++ < ODM_HALF_HOURS && known[(before + 2 * ODM_HALF_HOURS) % ODM_HALF_HOURS] == 0)
    before--;
  mix->count = 0;
  if (isnan (hour) || n_tried > ODM_HALF_HOURS) {
    add_row (mix, ODM_TIMELESS_ROW, 1);
    return;
  }
  while (known[after % ODM_HALF_HOURS] == 0)
    after++;
  float past = (place - (float) before) / (float) (after - before);
  float distance = MIN (past, 1 - past) * (float) (after - before) - 0.5F;
  float doubt = distance > 0 ? distance / (distance + HOUR_DOUBT) : 0;
  add_half_hour (mix, before, (1 - doubt) * (1 - past));
  add_half_hour (mix, after, (1 - doubt) * past);
  if (doubt > 0)
    add_row (mix, ODM_TIMELESS_ROW, doubt);
}

void
odm_mix_sum (const OdmMix *mix, const float *rows, gsize step, float *sum)
{
  OdmEmbedding total = { 0 };
  for (guint i = 0; i < mix->count; i++)
    odm_add_scaled (total, mix->shares[i], rows + mix->rows[i] * step, ODM_ENDS_WIDTH);
  memcpy (sum, total, sizeof total);
}

/* ---- The plain inputs ---- */

enum {
  INPUT_ONE = ODM_N_PARTS * ODM_ENDS_WIDTH,
  INPUT_LENGTH,
  INPUT_IS_UNKNOWN,
  INPUT_NEARNESS,
  INPUT_USES,
  INPUT_GUESSES = INPUT_USES + 2,
  INPUT_PAIRS = INPUT_GUESSES + 2 * ODM_N_GUESSES,

  /* Ids have one level of pairs, and then their axes. */
  INPUT_AXES = INPUT_PAIRS + 2 * 2,
  INPUT_GEOMETRY = INPUT_PAIRS + 2 * (ODM_PAIR_LEVELS + 1),
  N_GEOMETRY_INPUTS = 12
};

G_STATIC_ASSERT (INPUT_AXES + 2 * ODM_N_AXES <= ODM_MLP_INPUTS
                 && INPUT_GEOMETRY + N_GEOMETRY_INPUTS <= ODM_MLP_INPUTS);

/* From -limit to limit, and nearly the number itself near 0. */
static inline float
squash (float number, float limit)
{
  return number / (1 + fabsf (number) / limit);
}

/* From 0 to 1; a half at `half`. */
static inline float
saturate (float count, float half)
{
  return count / (count + half);
}

static float
measure_distance (const OdmEnd *from, const OdmEnd *to)
{
  float squares = 0;
  for (guint axis = 0; axis < ODM_N_AXES; axis++)
    squares += (to->axes[axis] - from->axes[axis]) * (to->axes[axis] - from->axes[axis]);
  return sqrtf (squares);
}

float
odm_ends_measure (const OdmEnd *from, const OdmEnd *to)
{
  return from->is_placed && to->is_placed ? logf (measure_distance (from, to) + SHORTEST_LENGTH)
                                          : NAN;
}

/* Streets run in grids, so the direction comes with its harmonics. */
static void
describe_geometry (const OdmEnd *from, const OdmEnd *to, float distance, float *inputs)
{
  float cosine = (to->axes[0] - from->axes[0]) / (distance + 0.01F),
        sine = (to->axes[1] - from->axes[1]) / (distance + 0.01F);
  for (guint axis = 0; axis < 2; axis++) {
    *inputs++ = squash (from->axes[axis], 4);
    *inputs++ = squash (to->axes[axis], 4);
    *inputs++ = squash (to->axes[axis] - from->axes[axis], 4);
  }
  for (guint doubling = 0; doubling < 3; doubling++) {
    *inputs++ = cosine;
    *inputs++ = sine;
    float doubled = cosine * cosine - sine * sine;
    sine *= 2 * cosine;
    cosine = doubled;
  }
}

float
odm_ends_describe (const OdmEndsModel *model, const OdmEndsQuery *query,
                   float inputs[ODM_MLP_INPUTS], guint *guesses_used)
{
  const OdmEndsWeights *weights = &model->weights;
  const OdmEnd *from = query->from, *to = query->to;
  float length = odm_ends_measure (from, to), baseline = odm_ends_get_baseline (weights, length);
  float distance = measure_distance (from, to);
  memset (inputs + INPUT_ONE, 0, (ODM_MLP_INPUTS - INPUT_ONE) * sizeof *inputs);
  inputs[INPUT_ONE] = 1;
  inputs[INPUT_LENGTH] = isnan (length) ? 0 : 1.5F * MIN (length, 3);
  inputs[INPUT_IS_UNKNOWN] = isnan (length) ? 2 : 0;
  inputs[INPUT_NEARNESS] = isnan (length) ? 0 : 3 - 3 * saturate (distance, SHORTEST_LENGTH);
  inputs[INPUT_USES] = 2 - 2 * saturate (from->uses, 20);
  inputs[INPUT_USES + 1] = 2 - 2 * saturate (to->uses, 20);
  *guesses_used = 0;
  for (guint i = 0; i < ODM_N_GUESSES; i++) {
    float excess = query->guesses[i] - baseline - weights->guess_centres[i];
    if (fabsf (excess) < weights->guess_ranges[i]) {
      inputs[INPUT_GUESSES + 2 * i] = 1;
      inputs[INPUT_GUESSES + 2 * i + 1] = 3 * excess;
      *guesses_used |= 1U << i;
    }
  }
  if (model->kind == ODM_ENDS_POINTS)
    describe_geometry (from, to, distance, inputs + INPUT_GEOMETRY);
  for (guint axis = 0; model->kind != ODM_ENDS_POINTS && axis < ODM_N_AXES; axis++) {
    inputs[INPUT_AXES + axis] = squash (2 * from->axes[axis], 4);
    inputs[INPUT_AXES + ODM_N_AXES + axis] = squash (2 * to->axes[axis], 4);
  }
  for (guint i = 0; !isnan (length) && i <= odm_count_pair_levels (model); i++) {
    float count = query->neighbours->counts[i];
    inputs[INPUT_PAIRS + 2 * i] = 4 * query->neighbours->sums[i] / (count + PAIR_PRIOR);
    inputs[INPUT_PAIRS + 2 * i + 1] = 2 * saturate (count, 3 * PAIR_PRIOR);
  }
  return baseline;
}
