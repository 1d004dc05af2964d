/* Drives self-joins as odfeatures does, without GStreamer. */
#pragma once

#include "matchers.h"

#define N_AGES 3

/* In seconds. */
extern const double join_ages[N_AGES];

typedef struct {
  GPtrArray *by_age[N_AGES]; /* the batches, with the totals that a matcher would have added */
  OdmPlacement placement;
  GError *error;
} Joined;

Joined try_self_join (OdmSettings settings, const Trips *trips, gsize batch_size);

/* Asserts that it succeeds, on the device that was asked for unless that is auto. */
Joined run_self_join (OdmSettings settings, const Trips *trips, gsize batch_size);

void joined_clear (Joined *joined);

void assert_same_totals (const GPtrArray *batches, const GPtrArray *expected_batches);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Joined, joined_clear)
