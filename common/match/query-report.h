/* Says what is wrong with a stream of queries: a leak, missing keys, or the wrong city. */
#pragma once

#include "index/query-columns.h"
#include "support/settings.h"

/* For the thread that finishes jobs. It starts as zeros, but for the first three. */
typedef struct {
  const OdmSettings *settings;
  gboolean learns, has_loaded_trips;

  guint flags; /* of all searches; atomic */
  guint64 n_finished, n_asked, first_lacking, n_lacking, n_lacking_reported;
  const char *key_lack; /* of the first that lacks something */
  gboolean has_judged_keys;
} OdmQueryReport;

void odm_query_report_add_flags (OdmQueryReport *report, guint flags);

/* After each batch. Fails only under strict. */
gboolean odm_query_report_add (OdmQueryReport *report, const OdmQueryColumns *asked,
                               OdmEndsKind ends, GError **error);

/* Fails if no query could be asked, unless they only lack keys and a model answers them. */
gboolean odm_query_report_end (OdmQueryReport *report, OdmEndsKind ends, gboolean has_model,
                               GError **error);
