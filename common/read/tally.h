/* Keeps count of what was read, and turns the faults in it into few warnings, or an error. */
#pragma once

#include "read/rows.h"
#include "support/error.h"

typedef struct {
  OdmListener listener;
  gboolean is_strict, is_history;
  guint64 n_records, n_bad_records; /* in all inputs */
  guint fields_seen;

  struct {
    guint64 n_records, n_rows, n_faults_reported;
    OdmFaults bad_records, bad_values;
  } input;
} OdmTally;

/* Counts the next piece of an input, and numbers its rows. */
gboolean odm_tally_add (OdmTally *tally, const char *name, OdmParsed *parsed, GError **error);

/* For an input that may never end: warns at its first fault, and whenever they have grown tenfold.
 */
void odm_tally_warn_early (OdmTally *tally, const char *name);

gboolean odm_tally_end_input (OdmTally *tally, const char *name, GError **error);

/* Puts the input's name and the next record's place before an error's message. */
void odm_tally_place_error (const OdmTally *tally, const char *name, guint64 byte, GError **error);
