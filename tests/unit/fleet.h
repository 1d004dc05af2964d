/* Invented trips of each kind of ends, with the columns and some of the places that the models of
 * tests/data know. Each trip follows from its number. */
#pragma once

#include "model/trainer.h"

/* Its clocks change while the trips run. */
#define FLEET_ZONE "America/New_York"

typedef struct {
  OdmEndsKind kind;
  gsize count;
  gboolean is_bare; /* without inputs and tracks */
  gboolean is_odd;  /* some lack ends or values, lie far off, or have thousands of links */
  gboolean is_shuffled;
} Fleet;

/* The trips first .. first + count - 1. */
GBytes *fleet_to_block (Fleet fleet, gsize first, gsize count);

/* Sets the inputs and the zone. */
OdmTrainer *fleet_new_trainer (Fleet fleet, OdmSettings settings, gsize batch_size);
