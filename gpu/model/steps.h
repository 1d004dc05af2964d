/* A step of all members of a network, as engine/learning.h defines it. */
#pragma once

#include "model/engine/learning.h"
#include "runtime.h"

namespace odm
{

/* All arrays are the GPU's. */
struct Learner {
  OdmNetwork network;
  guint n_tiles;          /* of a member's step */
  guint threads_a_sample; /* that update the rows of its terms; a multiple of 4 */
  const OdmRowRule *rules;

  /* For each member. These start as zeros, and so do the next two. */
  float *means, *squares;

  /* For each row and member: what the step's terms ask of it, and how many they are. */
  guint32 *sums, *visits;

  /* For each member and tile. */
  float *inputs, *gradients;
};

/* Once on each GPU, before the next. */
bool load_step_kernels (GError **error);

/* The step's samples begin at `first`, and lie by member and tile. */
bool take_step (const Learner &learner, const OdmSamples &samples, gsize first, OdmStep step,
                cudaStream_t stream, GError **error);

}
