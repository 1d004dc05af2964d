/* A few small networks side by side, the members, whose outputs are averaged. It knows nothing of
 * trips.
 *
 *   inputs  = a sum of embedding rows for each bag, and then the numbers
 *   first   = rectify (inputs x W1)
 *   second  = rectify (first x W2 + b2)
 *   outputs = second x W3 + b3
 *
 * Every sum is taken in one order, which forward.h defines, so that neither the processor nor the
 * other samples change a bit. */
#pragma once

#include "model/answer.h"

G_BEGIN_DECLS

enum {
  ODM_DIMS = 8,   /* of an embedding row */
  ODM_LANES = 16, /* divides the size of every layer */
  ODM_MOST_UNITS = 1024,
  ODM_MOST_MEMBERS = 16,
  ODM_TILE = 64, /* the samples that go through the layers together */

  ODM_FIRST_UNITS = 64,
  ODM_SECOND_UNITS = 32,

  /* So many of each stay linear, so that an effect which only adds need not pass a rectifier. */
  ODM_FIRST_LINEAR = 4,
  ODM_SECOND_LINEAR = 8,

  /* The first outputs are the times. */
  ODM_OUTPUT_METRES = ODM_N_TIMES,
  ODM_N_OUTPUTS
};

/* The inputs come in three parts. A matrix works out the first layer's share of the first two once
 * for each place. */
typedef enum {
  ODM_PART_ORIGIN, /* and all that has nothing to do with the ends */
  ODM_PART_DESTINATION,
  ODM_PART_PAIR,
  ODM_N_PARTS
} OdmPart;

/* An input's row of W1. */
typedef struct {
  alignas (64) float at[ODM_FIRST_UNITS];
} OdmFirstRow;

/* What follows W1 in a member's weights. */
typedef struct {
  alignas (64) float second[ODM_FIRST_UNITS][ODM_SECOND_UNITS];
  float last[ODM_SECOND_UNITS][ODM_LANES];
  float second_bias[ODM_SECOND_UNITS], last_bias[ODM_LANES];
} OdmUpperLayers;

typedef struct {
  guint n_members, n_bags, n_numbers;
  guint32 n_rows;
  struct {
    guint bag, number;
  } parts[ODM_N_PARTS + 1]; /* where each begins, and the last ends; later numbers are zeros */

  /* From odm_alloc. */
  float *layers;     /* for each member W1 and its OdmUpperLayers */
  float *embeddings; /* for each row and member ODM_DIMS */
} OdmNetwork;

ODM_SHARED gsize
odm_network_count_inputs (const OdmNetwork *network)
{
  return (gsize) network->n_bags * ODM_DIMS + network->n_numbers;
}

/* Of one member. */
ODM_SHARED gsize
odm_network_count_weights (const OdmNetwork *network)
{
  return odm_network_count_inputs (network) * ODM_FIRST_UNITS
         + sizeof (OdmUpperLayers) / sizeof (float);
}

ODM_SHARED gsize
odm_network_count_embedded (const OdmNetwork *network)
{
  return (gsize) network->n_rows * network->n_members * ODM_DIMS;
}

/* One member's weights, or the gradients in them. */
typedef struct {
  OdmFirstRow *first;
  OdmUpperLayers *upper;
} OdmLayers;

ODM_SHARED OdmLayers
odm_layers_at (const OdmNetwork *network, const float *all, gsize member)
{
  OdmFirstRow *first = (OdmFirstRow *) (all + member * odm_network_count_weights (network));
  OdmLayers layers = { first, (OdmUpperLayers *) (first + odm_network_count_inputs (network)) };
  return layers;
}

/* A unit passes what is above this, and else gives 0. */
ODM_SHARED float
odm_unit_get_floor (int unit, int n_linear)
{
  return unit < n_linear ? -INFINITY : 0;
}

ODM_SHARED float
odm_rectify (float sum, int unit, int n_linear)
{
  return sum > odm_unit_get_floor (unit, n_linear) ? sum : 0;
}

typedef struct {
  alignas (8) guint32 row;
  float share;
} OdmTerm;

/* What the outputs should be. `metres` may be NaN. */
typedef struct {
  float time, metres;
} OdmGoal;

ODM_SHARED float
odm_goal_get (OdmGoal goal, int output)
{
  return output == ODM_OUTPUT_METRES ? goal.metres : goal.time;
}

/* Each sample has a start for each bag, and one more. A bag has the terms up to the next. */
typedef struct {
  gsize count;
  float *numbers;
  guint32 *starts;
  OdmTerm *terms;
  OdmGoal *goals; /* for learning */
} OdmSamples;

ODM_SHARED guint32 *
odm_samples_get_starts (const OdmSamples *samples, const OdmNetwork *network, gsize sample)
{
  return samples->starts + sample * (network->n_bags + 1);
}

/* The shares of one origin, and of a destination for each sample, which then need only their pair's
 * part. Each has a row for each member. */
typedef struct {
  const OdmFirstRow *origin, *destinations;
} OdmShares;

/* ---- On the CPU, for up to ODM_TILE samples, whose numbers have room for that many ---- */

/* `shares` may be NULL. */
void odm_network_run (const OdmNetwork *network, const OdmSamples *samples, const OdmShares *shares,
                      float (*outputs)[ODM_N_OUTPUTS]);

void odm_network_find_shares (const OdmNetwork *network, const OdmSamples *samples, OdmPart part,
                              OdmFirstRow *shares);

G_END_DECLS
