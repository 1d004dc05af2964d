/* How much a table may unpack to. With dictionaries, runs and views, a few bytes can stand for any
 * amount, so cells are measured before they are copied. docs/input.md states these limits. */
#pragma once

#include <stdatomic.h>

#include "read/formats/arrow-view.h"
#include "read/schema.h"

/* Of one input, whose parts may be read side by side. */
typedef struct {
  guint64 n_stored;
  _Atomic guint64 n_charged;
} OdmArrowTally;

/* The bytes that may be in memory at once, for so many that are stored. */
gint64 odm_arrow_limit_at_once (const OdmSchema *schema, guint64 n_stored);

/* About the bytes that rows first .. end - 1 of a record batch become. It stops counting past
 * `enough`. */
double odm_arrow_measure (const OdmArrowView *batch, const OdmSchema *schema, gsize first,
                          gsize end, double enough);

/* The end of the rows to read next, which are few and small, or else one. If that is past a limit,
 * it sets the error and returns `first`. */
gsize odm_arrow_cut_slice (const OdmArrowView *batch, const OdmSchema *schema, gsize first,
                           gsize n_rows, OdmArrowTally *tally, GError **error);
