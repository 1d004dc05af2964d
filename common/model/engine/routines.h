/* The routines of cpu.h, to be included once for each kind of vector unit. Before that, define:
 *
 *   TARGET                its functions' attribute
 *   Vector, VECTOR_LANES  a vector of floats that need not be aligned, and its length
 *   TILE_ROWS, TILE_VECTORS  as many sums as its registers hold
 *   multiply_add (factor, vector, sums), fused */
#include "model/engine/cpu.h"
#include "support/memory.h"

#define INLINE static inline TARGET __attribute__ ((always_inline))
#define FOR_EACH_SUM(n_vectors)                                                                    \
  _Pragma ("GCC unroll 16") for (gsize i = 0; i < TILE_ROWS; i++)                                  \
      _Pragma ("GCC unroll 16") for (gsize j = 0; j < (n_vectors); j++)

/* Terms ahead of the one at hand. */
#define PREFETCHED 32

/* Of the last layer, whose other columns stay zeros. */
#define LAST_COLUMNS MAX (VECTOR_LANES, 8)

typedef gint32 Mask __attribute__ ((vector_size (sizeof (Vector))));
typedef float Embedding __attribute__ ((vector_size (4 * ODM_DIMS), aligned (4), may_alias));
typedef gint32 Fixed __attribute__ ((vector_size (4 * ODM_DIMS), aligned (4), may_alias));
typedef guint32 Wrapping __attribute__ ((vector_size (4 * ODM_DIMS), aligned (4), may_alias));

/* ---- Products ---- */

/* left x right. The left matrix's steps let it be read transposed. */
typedef struct {
  const float *left;
  gsize row_step, depth_step;
  const float *right;
  gsize right_step, depth;
} Factors;

typedef struct {
  float *to;
  gsize to_step, n_rows, n_columns; /* TILE_ROWS divides the rows */
  Factors factors[2];               /* one after the other; the second may be empty */

  /* Any may be NULL. */
  const float *starts[2]; /* a row, and a row for each; the sums go on from the two together */
  const float *bias;      /* is added last */
  const float *gates;     /* laid out as `to`: a sum is kept where its gate is above its floor */
  gsize start_step;
  int n_linear; /* if above 0 and there are no gates, the sums are their own */
} Product;

INLINE Vector
get_floors (gsize column, int n_linear)
{
  Vector floors;
  for (int lane = 0; lane < VECTOR_LANES; lane++)
    floors[lane] = odm_unit_get_floor (lane + (int) column, n_linear);
  return floors;
}

INLINE void
multiply_columns (const Product *p, gsize column, gsize n_vectors)
{
  Vector floors[TILE_VECTORS];
  for (gsize j = 0; j < n_vectors; j++)
    floors[j] = get_floors (column + j * VECTOR_LANES, p->n_linear);
  for (gsize row = 0; row < p->n_rows; row += TILE_ROWS) {
    Vector sums[TILE_ROWS][TILE_VECTORS];
    FOR_EACH_SUM (n_vectors)
    {
      sums[i][j] = (Vector){ 0 };
      if (p->start_step > 0)
        sums[i][j] = ((const Vector *) (p->starts[0] + column))[j]
                     + ((const Vector *) (p->starts[1] + (row + i) * p->start_step + column))[j];
    }
#pragma GCC unroll 2
    for (int which = 0; which < 2; which++) {
      const Factors f = p->factors[which];
      if (f.depth == 0)
        continue;
      const float *left = f.left + row * f.row_step, *right = f.right + column;
#pragma GCC unroll 4
      for (gsize k = 0; k < f.depth; k++, left += f.depth_step, right += f.right_step)
        FOR_EACH_SUM (n_vectors)
        {
          sums[i][j] = multiply_add (left[i * f.row_step], ((const Vector *) right)[j], sums[i][j]);
        }
    }
    FOR_EACH_SUM (n_vectors)
    {
      gsize at = (row + i) * p->to_step + column + j * VECTOR_LANES;
      Vector sum = sums[i][j];
      if (p->bias)
        sum += ((const Vector *) (p->bias + column))[j];
      Vector gate = sum;
      if (p->gates)
        gate = *(const Vector *) (p->gates + at);
      if (p->n_linear > 0)
        sum = (Vector) ((Mask) sum & (gate > floors[j]));
      *(Vector *) (p->to + at) = sum;
    }
  }
}

INLINE void
multiply (Product product)
{
  const gsize tile_columns = (gsize) TILE_VECTORS * VECTOR_LANES;
  gsize column = 0;
  for (; column + tile_columns <= product.n_columns; column += tile_columns)
    multiply_columns (&product, column, TILE_VECTORS);
  for (; column < product.n_columns; column += VECTOR_LANES)
    multiply_columns (&product, column, 1);
}

/* ---- Forward ---- */

/* Sums some bags of some samples. The rows lie `step` floats apart. */
INLINE void
gather (float *inputs, gsize inputs_step, const OdmNetwork *network, const OdmSamples *samples,
        gsize first, gsize count, const guint bags[2], const float *rows, gsize step)
{
  const OdmTerm *terms = samples->terms;
  const gsize n_bags = network->n_bags, first_bag = bags[0], end_bag = bags[1];
  const guint32 *starts = odm_samples_get_starts (samples, network, first);
  for (; count-- > 0; starts += n_bags + 1, inputs += inputs_step) {
    for (gsize bag = first_bag; bag < end_bag; bag++) {
      Embedding sum = { 0 };
      for (const OdmTerm *term = terms + starts[bag], *end = terms + starts[bag + 1]; term < end;
           term++) {
        __builtin_prefetch (rows + term[PREFETCHED].row * step);
        sum += term->share * *(const Embedding *) (rows + term->row * step);
      }
      ((Embedding *) inputs)[bag] = sum;
    }
  }
}

typedef struct {
  alignas (ODM_ALIGNMENT) float first[ODM_TILE][ODM_FIRST_UNITS];
  float second[ODM_TILE][ODM_SECOND_UNITS], outputs[ODM_TILE][ODM_LANES];
} Units;

static TARGET void
run_upper_layers (const OdmUpperLayers *upper, Units *units, gsize count)
{
  multiply ((Product){
      *units->second,
      ODM_SECOND_UNITS,
      count,
      ODM_SECOND_UNITS,
      { { *units->first, ODM_FIRST_UNITS, 1, *upper->second, ODM_SECOND_UNITS, ODM_FIRST_UNITS } },
      .bias = upper->second_bias,
      .n_linear = ODM_SECOND_LINEAR });
  multiply ((Product){
      *units->outputs,
      ODM_LANES,
      count,
      LAST_COLUMNS,
      { { *units->second, ODM_SECOND_UNITS, 1, *upper->last, ODM_LANES, ODM_SECOND_UNITS } },
      .bias = upper->last_bias });
}

/* ---- Answering ---- */

/* Samples are answered so many at a time, which keeps their bags in the nearest cache. */
#define GROUP 16

typedef struct {
  const OdmNetwork *network;
  const OdmSamples *samples;
  guint member;
  gsize first, count;
  alignas (ODM_ALIGNMENT) float bags[GROUP * ODM_MOST_UNITS];
} Group;

/* Gathers the bags of some parts. */
static TARGET void
start_group (Group *group, gsize first, OdmPart first_part, OdmPart last_part)
{
  const OdmNetwork *network = group->network;
  const guint bags[] = { network->parts[first_part].bag, network->parts[last_part + 1].bag };
  gsize count = MIN (group->samples->count - first, GROUP),
        step = (gsize) network->n_bags * ODM_DIMS;
  group->first = first;
  group->count = odm_round_up (count, TILE_ROWS);
  gather (group->bags, step, network, group->samples, first, bags[0] < bags[1] ? count : 0, bags,
          network->embeddings + (gsize) group->member * ODM_DIMS,
          (gsize) network->n_members * ODM_DIMS);
  memset (group->bags + count * step, 0, (group->count - count) * step * sizeof (float));
}

INLINE Product
get_part_product (const Group *group, OdmPart part, float *to)
{
  const OdmNetwork *network = group->network;
  const OdmFirstRow *weights = odm_layers_at (network, network->layers, group->member).first;
  gsize step = (gsize) network->n_bags * ODM_DIMS,
        bag = (gsize) network->parts[part].bag * ODM_DIMS, number = network->parts[part].number;
  return (
      Product){ to, ODM_FIRST_UNITS, group->count, ODM_FIRST_UNITS,
                .factors = { { group->bags + bag, step, 1, weights[bag].at, ODM_FIRST_UNITS,
                               (gsize) network->parts[part + 1].bag * ODM_DIMS - bag },
                             { group->samples->numbers + group->first * network->n_numbers + number,
                               network->n_numbers, 1, weights[step + number].at, ODM_FIRST_UNITS,
                               network->parts[part + 1].number - number } } };
}

static TARGET void
find_share (const Group *group, OdmPart part, OdmFirstRow *shares)
{
  multiply (get_part_product (group, part, shares->at));
}

static TARGET void
find_shares (const OdmNetwork *network, const OdmSamples *samples, OdmPart part,
             OdmFirstRow *shares)
{
  Group group;
  OdmFirstRow own[GROUP];
  group.network = network;
  group.samples = samples;
  for (group.member = 0; group.member < network->n_members; group.member++) {
    for (gsize first = 0; first < samples->count; first += GROUP) {
      start_group (&group, first, part, part);
      find_share (&group, part, own);
      for (gsize i = first; i < MIN (first + GROUP, samples->count); i++)
        shares[i * network->n_members + group.member] = own[i - first];
    }
  }
}

static TARGET void
run_first_layer (const Group *group, const OdmShares *shares, Units *units)
{
  static const OdmFirstRow zeros;
  OdmFirstRow own[2][GROUP];
  gsize n_members = group->network->n_members;
  Product product = get_part_product (group, ODM_PART_PAIR, *units->first);
  product.n_linear = ODM_FIRST_LINEAR;
  product.starts[0] = shares ? shares->origin[group->member].at : zeros.at;
  product.starts[1] =
      shares ? shares->destinations[group->first * n_members + group->member].at : own[0]->at;
  product.start_step = (shares ? n_members : 1) * ODM_FIRST_UNITS;
  if (!shares) {
    find_share (group, ODM_PART_ORIGIN, own[0]);
    find_share (group, ODM_PART_DESTINATION, own[1]);
    for (gsize row = 0; row < group->count; row++)
      for (int i = 0; i < ODM_FIRST_UNITS; i++)
        own[0][row].at[i] += own[1][row].at[i];
  }
  multiply (product);
}

static TARGET void
run (const OdmNetwork *network, const OdmSamples *samples, const OdmShares *shares,
     float (*outputs)[ODM_N_OUTPUTS])
{
  Group group;
  Units units;
  Embedding sums[ODM_TILE];
  const float share = 1 / (float) network->n_members;
  memset (sums, 0, samples->count * sizeof *sums);
  group.network = network;
  group.samples = samples;
  for (group.member = 0; group.member < network->n_members; group.member++) {
    for (gsize first = 0; first < samples->count; first += GROUP) {
      start_group (&group, first, shares ? ODM_PART_PAIR : ODM_PART_ORIGIN, ODM_PART_PAIR);
      run_first_layer (&group, shares, &units);
      run_upper_layers (odm_layers_at (network, network->layers, group.member).upper, &units,
                        group.count);
      for (gsize i = first; i < MIN (first + GROUP, samples->count); i++)
        sums[i] += *(const Embedding *) units.outputs[i - first] * share;
    }
  }
  for (gsize i = 0; i < samples->count; i++)
    memcpy (outputs[i], &sums[i], sizeof *outputs);
}

/* ---- Learning ---- */

/* In the place of the outputs. Each output's run of samples fills whole vectors. */
INLINE void
find_loss_gradients (float (*outputs)[ODM_LANES], const OdmGoal *goals)
{
  float runs[ODM_N_OUTPUTS][ODM_TILE];
  for (int row = 0; row < ODM_TILE; row++)
    for (int i = 0; i < ODM_N_OUTPUTS; i++)
      runs[i][row] = outputs[row][i] - odm_goal_get (goals[row], i);
#pragma GCC unroll 8
  for (int i = 0; i < ODM_N_OUTPUTS; i++)
    for (int row = 0; row < ODM_TILE; row++)
      runs[i][row] = odm_find_loss_gradient (i, runs[i][row]);
  memset (outputs, 0, ODM_TILE * sizeof *outputs);
  for (int row = 0; row < ODM_TILE; row++)
    for (int i = 0; i < ODM_N_OUTPUTS; i++)
      outputs[row][i] = runs[i][row];
}

INLINE void
sum_columns (float *sums, const float *rows, gsize n_columns)
{
  for (gsize column = 0; column < n_columns; column += VECTOR_LANES) {
    Vector sum = { 0 };
    for (gsize row = 0; row < ODM_TILE; row++)
      sum += *(const Vector *) (rows + row * n_columns + column);
    *(Vector *) (sums + column) = sum;
  }
}

/* One layer, of which only the first inputs and outputs pass a gradient. */
typedef struct {
  float *inputs; /* which become the gradients in them */
  const float *output_gradients, *transposed;
  float *weight_gradients;
  gsize n_inputs, n_outputs, n_live_inputs, n_live_outputs;
  int n_linear; /* of the inputs; 0 if none is rectified */
} Layer;

INLINE void
run_layer_backward (Layer l)
{
  multiply ((Product){
      l.weight_gradients, l.n_outputs, l.n_inputs, odm_round_up (l.n_live_outputs, VECTOR_LANES),
      .factors = { { l.inputs, 1, l.n_inputs, l.output_gradients, l.n_outputs, ODM_TILE } } });
  multiply ((Product){
      l.inputs,
      l.n_inputs,
      ODM_TILE,
      l.n_live_inputs,
      { { l.output_gradients, l.n_outputs, 1, l.transposed, l.n_live_inputs, l.n_live_outputs } },
      .gates = l.inputs,
      .n_linear = l.n_linear });
}

static TARGET void
find_gradients (OdmLearner *learner, const OdmSamples *tiles, gsize tile)
{
  const OdmNetwork *network = learner->network;
  const OdmSamples *samples = &tiles[tile];
  const gsize n_inputs = odm_network_count_inputs (network), n_numbers = network->n_numbers;
  const OdmLayers layers = odm_layers_at (network, network->layers, learner->member),
                  sums = odm_layers_at (network, learner->gradients, tile),
                  transposed = odm_layers_at (network, learner->transposed, 0);
  float *inputs = learner->inputs + tile * ODM_TILE * n_inputs;
  Units units;
  gather (inputs, n_inputs, network, samples, 0, ODM_TILE, (const guint[]){ 0, network->n_bags },
          learner->rows->embedding, sizeof (OdmLearntRow) / sizeof (float));
  for (gsize row = 0; row < ODM_TILE; row++)
    memcpy (inputs + (row + 1) * n_inputs - n_numbers, samples->numbers + row * n_numbers,
            n_numbers * sizeof *inputs);
  multiply ((Product){ *units.first,
                       ODM_FIRST_UNITS,
                       ODM_TILE,
                       ODM_FIRST_UNITS,
                       { { inputs, n_inputs, 1, layers.first->at, ODM_FIRST_UNITS, n_inputs } },
                       .n_linear = ODM_FIRST_LINEAR });
  run_upper_layers (layers.upper, &units, ODM_TILE);

  find_loss_gradients (units.outputs, samples->goals);
  sum_columns (sums.upper->last_bias, *units.outputs, ODM_LANES);
  run_layer_backward ((Layer){ *units.second, *units.outputs, *transposed.upper->last,
                               *sums.upper->last, ODM_SECOND_UNITS, ODM_LANES, ODM_SECOND_UNITS,
                               ODM_N_OUTPUTS, ODM_SECOND_LINEAR });
  sum_columns (sums.upper->second_bias, *units.second, ODM_SECOND_UNITS);
  run_layer_backward ((Layer){ *units.first, *units.second, *transposed.upper->second,
                               *sums.upper->second, ODM_FIRST_UNITS, ODM_SECOND_UNITS,
                               ODM_FIRST_UNITS, ODM_SECOND_UNITS, ODM_FIRST_LINEAR });
  run_layer_backward ((Layer){ inputs, *units.first, transposed.first->at, sums.first->at, n_inputs,
                               ODM_FIRST_UNITS, odm_network_count_bag_inputs (network),
                               ODM_FIRST_UNITS, 0 });
  for (gsize row = 0; row < ODM_TILE; row++)
    for (gsize i = 0, end = (gsize) network->n_bags * ODM_DIMS; i < end; i++)
      inputs[row * n_inputs + i] = odm_scale_row_gradient (inputs[row * n_inputs + i]);
}

static TARGET void
update_rows (OdmLearner *learner, const OdmSamples *tiles, gsize bag, OdmStep step)
{
  const gsize n_inputs = odm_network_count_inputs (learner->network),
              n_starts = learner->network->n_bags + 1;
  const float *gradients = learner->inputs + bag * ODM_DIMS;
  OdmLearntRow *rows = learner->rows;
  OdmRowNotes *notes = learner->notes;
  gsize n_terms = 0, n_visited = 0;
  for (gsize tile = 0; tile < learner->n_tiles; tile++)
    n_terms += tiles[tile].starts[ODM_TILE * n_starts - 1];
  guint32 *visited = odm_bytes_reserve (
      &learner->visited[bag], (MIN (n_terms, learner->network->n_rows) + 1) * sizeof *visited);
  for (const OdmSamples *tile = tiles; tile < tiles + learner->n_tiles; tile++) {
    const OdmTerm *terms = tile->terms;
    const guint32 *starts = tile->starts + bag;
    for (gsize i = 0; i < ODM_TILE; i++, starts += n_starts, gradients += n_inputs) {
      const Embedding gradient = *(const Embedding *) gradients;
      for (const OdmTerm *term = terms + starts[0], *end = terms + starts[1]; term < end; term++) {
        guint32 row = visited[n_visited] = term->row;
        *(Wrapping *) rows[row].sums +=
            (Wrapping) __builtin_convertvector(term->share * gradient, Fixed);
        n_visited += notes[row].n_visits++ == 0;
      }
    }
  }
  for (gsize i = 0; i < n_visited; i++) {
    OdmLearntRow *row = &rows[visited[i]];
    OdmRowNotes *own = &notes[visited[i]];
    OdmRowStep change = odm_row_find_step (own->rule, step, own->n_visits);
    *(Embedding *) row->embedding =
        change.keep * *(Embedding *) row->embedding
        - change.rate * __builtin_convertvector(*(Fixed *) row->sums, Embedding);
    *(Fixed *) row->sums = (Fixed){ 0 };
    own->n_visits = 0;
  }
}

static TARGET void
update_layers (OdmLearner *learner, gsize slice, OdmStep step)
{
  const OdmNetwork *network = learner->network;
  const gsize n_weights = odm_network_count_weights (network),
              first = slice * ODM_LANES * ODM_FIRST_UNITS,
              end = slice + 1 < odm_network_count_slices (network)
                        ? first + (gsize) ODM_LANES * ODM_FIRST_UNITS
                        : n_weights;
  float *restrict weights = network->layers + learner->member * n_weights,
                  *restrict means = learner->means, *restrict squares = learner->squares,
                  *restrict sums = learner->gradients;
  for (gsize tile = 1; tile < learner->n_tiles; tile++)
    for (gsize i = first; i < end; i += VECTOR_LANES)
      *(Vector *) (sums + i) += *(const Vector *) (sums + tile * n_weights + i);
  for (int i = (int) first; i < (int) end; i++)
    weights[i] = odm_update_weight (weights[i], sums[i], &means[i], &squares[i], step,
                                    odm_is_bias (i, (int) n_weights));
  odm_learner_transpose (learner, slice);
}

#define ROUTINES(name)                                                                             \
  {                                                                                                \
    name, run, find_shares, find_gradients, update_rows, update_layers                             \
  }
