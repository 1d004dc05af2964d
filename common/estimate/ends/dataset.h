/* The finished trips that a model of two ends learns from. */
#pragma once

#include "estimate/ends/inputs.h"
#include "estimate/model/dataset.h"

typedef struct {
  OdmGivenEnd ends[2];
  const OdmExample *route; /* NULL unless the ends are its first and last link */
  double depart;
  guint64 tie_break;
  float log_eta, hour, guesses[ODM_N_GUESSES];
} OdmEndsTrip;

typedef struct {
  OdmEndsKind kind;
  const OdmEndsTrip *trips; /* oldest first */
  gsize n_trips;
  const OdmToken *tokens; /* of the routes */
} OdmEndsDataset;

/* The key of a route's link. */
static inline guint64
odm_example_get_link_key (const OdmExample *route, const OdmToken *tokens, gsize place)
{
  const OdmToken *step = &tokens[route->steps[place]];
  return (step->is_turn ? tokens[step->link].key : step->key) | 1;
}

/* The simplest generator that will do, and far faster than GRand. */
static inline guint32
odm_random_below (guint64 *state, guint64 faces)
{
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (guint32) ((*state >> 32) * faces >> 32);
}

/* From -1 to 1. */
static inline float
odm_random_signed (guint64 *state)
{
  return (float) odm_random_below (state, 2001) / 1000 - 1;
}

static inline void
odm_shuffle (guint64 *state, guint32 *numbers, gsize count)
{
  for (gsize i = 1; i < count; i++) {
    guint32 other = odm_random_below (state, i + 1), moved = numbers[i];
    numbers[i] = numbers[other];
    numbers[other] = moved;
  }
}
