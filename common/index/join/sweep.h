/* The bulk join on the CPU.
 *
 * It takes the queries of one start key together, sweeps that key's trips in order of finish, and
 * keeps running sums for each end key that is asked for. An answer is the running sums at one
 * moment less those at an earlier one. So a trip costs the same however many queries it matches,
 * and however many ages there are. */
#pragma once

#include "index/join/chunk.h"
#include "support/pool.h"

gboolean odm_join_sweep (const OdmJoinPass *pass, OdmPool *pool, OdmCancel *cancel, GError **error);
