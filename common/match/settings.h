/* What a matcher is asked to do. */
#pragma once

#include "device/backend.h"

typedef struct {
  /* As the properties of odmatchgpu. */
  char *history, *device, *fields, *save_history;
  int window, list_matches, threads;
  OdmNeighbours neighbours;
  double min_age, max_age;
  gint64 max_trips;
  gboolean strict, learn, unique;

  gboolean takes_trips; /* from odm_matcher_add, so `history` may be NULL */

  /* For tests: a back end in the place of CUDA, and the size of a live history's segments. */
  const OdmBackend *gpu;
  gsize memtable_trips;
} OdmMatchSettings;

gboolean odm_match_settings_check (const OdmMatchSettings *settings, GError **error);

/* Only what may differ from one job to the next. */
gboolean odm_match_settings_check_rule (const OdmMatchSettings *settings, GError **error);

/* Whether the history is anything but all trips of its files, for good. */
gboolean odm_match_settings_are_live (const OdmMatchSettings *settings);

/* What must be equal in a chain of matchers. */
char *odm_match_settings_describe_rule (const OdmMatchSettings *settings);

static inline gboolean
odm_is_set (const char *setting)
{
  return setting && *setting;
}
