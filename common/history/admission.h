/* Decides which trips join a history, and so which it holds. */
#pragma once

#include "history/dedup-set.h"
#include "support/error.h"

typedef struct {
  guint64 most_trips;     /* G_MAXUINT64 for no limit */
  OdmDedupSet *dedup_set; /* NULL unless trips are unique */
  OdmListener listener;

  guint64 end; /* the number that the next trip gets */
  guint64 n_duplicates;
  double newest_finish;
  guint64 end_without_depart; /* the number after the last such trip */

  GArray *finishes; /* a ring of the held trips' times; NULL unless max-age is watched */
  double last_dropped_finish;
  gboolean has_warned_of_ids;
} OdmAdmission;

/* `max_trips` is 0 for no limit. */
void odm_admission_init (OdmAdmission *admission, guint64 max_trips, gboolean is_unique,
                         gboolean has_max_age, const OdmListener *listener);
void odm_admission_clear (OdmAdmission *admission);

static inline guint64
odm_admission_get_oldest (const OdmAdmission *admission)
{
  return admission->end - MIN (admission->end, admission->most_trips);
}

gsize odm_admission_count_bytes (const OdmAdmission *admission);

/* Fails unless what is kept about the trips has room to grow. Call it before each trip. */
gboolean odm_admission_check_memory (const OdmAdmission *admission, GError **error);

/* Whether the trip joins. If so, its number is end - 1. */
gboolean odm_admission_admit (OdmAdmission *admission, const OdmPastTrip *past);

/* Warns, once, if a query that departs then would have wanted a trip that was dropped. */
void odm_admission_watch_age (OdmAdmission *admission, double depart, double max_age);

/* Fails if a trip that is held lacks what the rule needs. */
gboolean odm_admission_check_rule (const OdmAdmission *admission, const OdmRule *rule,
                                   GError **error);
