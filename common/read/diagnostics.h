/* Keeps count of what was read, and turns the faults in it into few warnings, or an error. */
#pragma once

#include "read/reader.h"
#include "read/rows.h"

typedef struct {
  const OdmSchema *schema;
  OdmListener listener;
  gboolean is_strict, has_checked_keys;
  guint64 n_records, n_bad_records; /* in all inputs */
  OdmKeysSeen seen;

  /* Among several inputs, one without a usable record is skipped. The first such is remembered. */
  gboolean has_several, has_usable;
  const char *skipped_name;
  OdmFaults skipped_records;

  struct {
    guint64 n_records, n_faults_reported;
    guint32 fields; /* that any record named */
    OdmFaults bad_records, bad_values;
    OdmColumnStats stats;
    gboolean has_checked_stats;
  } input;
} OdmDiagnostics;

OdmDiagnostics odm_diagnostics_start (const OdmReadOptions *options);

/* Counts the next piece of an input, and numbers its rows. */
gboolean odm_diagnostics_add (OdmDiagnostics *self, const char *name, OdmParsed *parsed,
                              GError **error);

/* For an input that may never end: warns at the first fault, and whenever they grow tenfold. */
void odm_diagnostics_warn_early (OdmDiagnostics *self, const char *name);

/* Fails if no record had a key that was chosen, or that is to be kept. */
gboolean odm_diagnostics_check_keys (const OdmDiagnostics *self, GError **error);

/* That is an error at the end, which a live stream never reaches. */
void odm_diagnostics_warn_of_unseen_keys (OdmDiagnostics *self, const char *name);

/* Unlike an empty file, an empty table is nothing to wonder at. */
gboolean odm_diagnostics_end_input (OdmDiagnostics *self, const char *name, gboolean is_table,
                                    GError **error);

/* After the last input. Fails if some were skipped, and no other had a usable record. */
gboolean odm_diagnostics_check_usable (const OdmDiagnostics *self, GError **error);

/* Puts the input's name and the next record's place before an error's message. */
void odm_diagnostics_place_error (const OdmDiagnostics *self, const char *name, guint64 byte,
                                  GError **error);
