/* What a network's outputs are, to the bit. The GPU runs this with a thread for each sample, and
 * the CPU's routines are tested against it. */
#pragma once

#include "model/engine/engine.h"

typedef struct {
  alignas (16) float at[ODM_DIMS];
} OdmEmbedding;

/* In a block of code as long as a layer's, nvcc would read each weight by a load of its own. */
ODM_SHARED void
odm_load_four (float to[4], const float *from)
{
#ifdef __CUDA_ARCH__
  if (__isShared (from))
    asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(to[0]), "=f"(to[1]), "=f"(to[2]), "=f"(to[3])
                 : "r"((unsigned) __cvta_generic_to_shared (from)));
  else
    asm volatile("ld.v4.f32 {%0, %1, %2, %3}, [%4];"
                 : "=f"(to[0]), "=f"(to[1]), "=f"(to[2]), "=f"(to[3])
                 : "l"(from));
#else
  for (int i = 0; i < 4; i++)
    to[i] = from[i];
#endif
}

ODM_SHARED void
odm_add_multiple (float *sums, float factor, const float *weights, int count)
{
  ODM_UNROLL
  for (int first = 0; first < count; first += 4) {
    float four[4];
    odm_load_four (four, weights + first);
    ODM_UNROLL
    for (int i = first; i < MIN (first + 4, count); i++)
      sums[i] = fmaf (factor, four[i - first], sums[i]);
  }
}

/* Of one sample, from the part's first number and first bag. */
typedef struct {
  const float *numbers;
  const guint32 *starts;
  const OdmTerm *terms;
} OdmPartInputs;

ODM_SHARED OdmPartInputs
odm_samples_get_part (const OdmSamples *samples, const OdmNetwork *network, gsize sample,
                      OdmPart part)
{
  OdmPartInputs own = {
    samples->numbers + sample * network->n_numbers + network->parts[part].number,
    odm_samples_get_starts (samples, network, sample) + network->parts[part].bag, samples->terms
  };
  return own;
}

/* Adds a part's inputs, times W1. */
ODM_SHARED void
odm_add_part (const OdmNetwork *network, guint member, OdmPart part, OdmPartInputs own,
              float sums[ODM_FIRST_UNITS])
{
  const OdmFirstRow *first = odm_layers_at (network, network->layers, member).first;
  for (guint bag = network->parts[part].bag; bag < network->parts[part + 1].bag;
       bag++, own.starts++) {
    float inputs[ODM_DIMS] = { 0 };
    for (guint32 i = own.starts[0]; i < own.starts[1]; i++) {
      OdmTerm term = own.terms[i];
      OdmEmbedding row = ((const OdmEmbedding *)
                              network->embeddings)[(gsize) term.row * network->n_members + member];
      ODM_UNROLL
      for (int dim = 0; dim < ODM_DIMS; dim++)
        inputs[dim] += term.share * row.at[dim];
    }
    ODM_UNROLL
    for (int dim = 0; dim < ODM_DIMS; dim++)
      odm_add_multiple (sums, inputs[dim], first[bag * ODM_DIMS + dim].at, ODM_FIRST_UNITS);
  }
  for (guint i = network->parts[part].number; i < network->parts[part + 1].number; i++)
    odm_add_multiple (sums, *own.numbers++, first[network->n_bags * ODM_DIMS + i].at,
                      ODM_FIRST_UNITS);
}

/* Goes on from the first layer's sums, and adds the member's share of the average. */
ODM_SHARED void
odm_add_outputs (const OdmNetwork *network, guint member, const float first[ODM_FIRST_UNITS],
                 float outputs[ODM_N_OUTPUTS])
{
  const OdmUpperLayers *upper = odm_layers_at (network, network->layers, member).upper;
  float second[ODM_SECOND_UNITS] = { 0 }, own[ODM_N_OUTPUTS] = { 0 };
  ODM_UNROLL
  for (int i = 0; i < ODM_FIRST_UNITS; i++)
    odm_add_multiple (second, odm_rectify (first[i], i, ODM_FIRST_LINEAR), upper->second[i],
                      ODM_SECOND_UNITS);
  ODM_UNROLL
  for (int i = 0; i < ODM_SECOND_UNITS; i++)
    odm_add_multiple (own, odm_rectify (second[i] + upper->second_bias[i], i, ODM_SECOND_LINEAR),
                      upper->last[i], ODM_N_OUTPUTS);
  ODM_UNROLL
  for (int i = 0; i < ODM_N_OUTPUTS; i++)
    outputs[i] += (own[i] + upper->last_bias[i]) * (1 / (float) network->n_members);
}

/* The origin's part and the destination's are each summed from 0, and the pair's goes on from the
 * sum of those. */
ODM_SHARED void
odm_run_sample (const OdmNetwork *network, const OdmSamples *samples, gsize sample,
                float outputs[ODM_N_OUTPUTS])
{
  for (int i = 0; i < ODM_N_OUTPUTS; i++)
    outputs[i] = 0;
  for (guint member = 0; member < network->n_members; member++) {
    float first[ODM_FIRST_UNITS] = { 0 }, destination[ODM_FIRST_UNITS] = { 0 };
    odm_add_part (network, member, ODM_PART_ORIGIN,
                  odm_samples_get_part (samples, network, sample, ODM_PART_ORIGIN), first);
    odm_add_part (network, member, ODM_PART_DESTINATION,
                  odm_samples_get_part (samples, network, sample, ODM_PART_DESTINATION),
                  destination);
    ODM_UNROLL
    for (int i = 0; i < ODM_FIRST_UNITS; i++)
      first[i] += destination[i];
    odm_add_part (network, member, ODM_PART_PAIR,
                  odm_samples_get_part (samples, network, sample, ODM_PART_PAIR), first);
    odm_add_outputs (network, member, first, outputs);
  }
}
