/* Inputs -> blocks of trips, in order, in constant memory. */
#pragma once

#include "io/location.h"
#include "read/rows.h"
#include "support/cancel.h"
#include "support/error.h"
#include "trips/schema.h"

typedef struct {
  const char *fields;
  gboolean strict;
  guint threads;                  /* 0: all */
  gsize piece_size;               /* bytes a thread takes at a time; 0: the usual */
  const OdmHistoryNeeds *history; /* NULL for queries */
  guint64 first_record;           /* the row number to start from */
  OdmListener listener;           /* called from odm_reader_next; progress is not */
} OdmReadOptions;

typedef struct {
  GBytes *block;     /* NULL after the last */
  gboolean is_quiet; /* a live input has no more for now */
} OdmTrips;

typedef struct {
  guint64 n_records, n_bad_records;
  guint64 position; /* in bytes, over all inputs as they are stored */
} OdmReadCounts;

typedef struct OdmReader OdmReader;

/* Starts parsing at once. Borrows the inputs. */
OdmReader *odm_reader_new (const OdmInput *const *inputs, gsize n_inputs,
                           const OdmReadOptions *options, GError **error);
void odm_reader_free (OdmReader *reader);

/* After a cancelled call the next one carries on. After any other failure, only free the reader. */
gboolean odm_reader_next (OdmReader *reader, OdmTrips *trips, OdmCancel *cancel, GError **error);

OdmReadCounts odm_reader_get_counts (const OdmReader *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmReader, odm_reader_free)
