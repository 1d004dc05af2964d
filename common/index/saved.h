/* Saved histories, as docs/saved-histories.md specifies them. */
#pragma once

#include "index/labels.h"
#include "index/layout.h"
#include "io/location.h"
#include "io/output.h"
#include "support/cancel.h"
#include "trips/keys.h"

/* Trips that were learnt from a stream may be in no other file. */
enum {
  ODM_HAS_LEARNT = 1,
  ODM_MAY_HAVE_LEARNT = 2 /* some are from a format that does not say */
};

/* How a history came by its trips. */
typedef struct {
  guint64 n_records; /* bad ones too, so that row numbers carry on */
  guint time_kinds, learnt;
} OdmProvenance;

typedef struct {
  OdmKeyRule keys; /* its window is that of the index, whatever the ends */
  guint64 n_trips;
  OdmProvenance provenance;
  guint64 n_without_depart, n_without_id;
} OdmSavedFacts;

typedef struct {
  OdmSavedFacts facts;
  OdmIndex *index;
  OdmLabels labels;
} OdmSaved;

/* Told by content. An input that cannot be read is not one; its reader will say why. */
gboolean odm_saved_recognise (const OdmInput *input);

gboolean odm_saved_read_facts (const OdmInput *input, OdmSavedFacts *facts, GError **error);

/* Checks the whole file. Keeps the windows and the labels only `with_details`. */
gboolean odm_saved_read (const OdmInput *input, gboolean with_details, guint threads,
                         OdmSaved *saved, OdmCancel *cancel, GError **error);
void odm_saved_clear (OdmSaved *saved);

/* Writes and publishes. The index must have its windows. */
gboolean odm_saved_write (OdmOutput *output, const OdmIndex *index, const OdmLabels *labels,
                          const OdmKeyRule *keys, OdmProvenance provenance, OdmCancel *cancel,
                          GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmSaved, odm_saved_clear)
