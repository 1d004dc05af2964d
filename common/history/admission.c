#include "history/admission.h"

#include "support/memory.h"

#define TRIPS_A_CHECK 16384

/* A trip that seems to finish so long after the one that drops it has a wrong date. */
#define YEAR (366 * 86400.0)

void
odm_admission_init (OdmAdmission *admission, guint64 max_trips, gboolean is_unique,
                    gboolean has_max_age, const OdmListener *listener)
{
  *admission = (OdmAdmission){
    .most_trips = max_trips > 0 ? max_trips : G_MAXUINT64,
    .dedup_set = is_unique ? odm_dedup_set_new () : NULL,
    .listener = *listener,
    .finishes = max_trips > 0 && has_max_age ? g_array_new (FALSE, FALSE, sizeof (double)) : NULL,
    .last_dropped_finish = -INFINITY,
  };
}

void
odm_admission_clear (OdmAdmission *admission)
{
  g_clear_pointer (&admission->dedup_set, odm_dedup_set_free);
  g_clear_pointer (&admission->finishes, g_array_unref);
}

gsize
odm_admission_count_bytes (const OdmAdmission *admission)
{
  return (admission->dedup_set ? odm_dedup_set_count_bytes (admission->dedup_set) : 0)
         + (admission->finishes ? admission->finishes->len * sizeof (double) : 0);
}

gboolean
odm_admission_check_memory (const OdmAdmission *admission, GError **error)
{
  /* The ring doubles, and the dedup set's tables all split at about the same time. */
  return admission->end % TRIPS_A_CHECK != 0
         || odm_check_memory (odm_admission_count_bytes (admission), error);
}

static gboolean
is_duplicate (OdmAdmission *admission, const OdmPastTrip *past)
{
  if (past->trip.has_id || !isnan (past->label.depart))
    return !odm_dedup_set_insert (admission->dedup_set, past->trip.id | past->trip.detail,
                                  past->label.depart, admission->end,
                                  odm_admission_get_oldest (admission));
  if (!admission->has_warned_of_ids)
    odm_warn (&admission->listener,
              "trips with neither an order_id nor a depart cannot be told apart, so one that comes "
              "twice counts twice; if a key has another name, set fields");
  admission->has_warned_of_ids = TRUE;
  return FALSE;
}

static void
note_finish (OdmAdmission *admission, double finish)
{
  if (admission->end < admission->most_trips) {
    g_array_append_val (admission->finishes, finish);
    return;
  }
  double *oldest =
      &g_array_index (admission->finishes, double, admission->end % admission->most_trips);
  if (!(*oldest - finish > YEAR))
    admission->last_dropped_finish = fmax (admission->last_dropped_finish, *oldest);
  *oldest = finish;
}

gboolean
odm_admission_admit (OdmAdmission *admission, const OdmPastTrip *past)
{
  if (admission->dedup_set && is_duplicate (admission, past)) {
    admission->n_duplicates++;
    return FALSE;
  }
  if (admission->finishes)
    note_finish (admission, past->trip.finish);
  admission->end++;
  admission->newest_finish = MAX (past->trip.finish, admission->newest_finish);
  if (isnan (past->trip.finish))
    admission->end_without_depart = admission->end;
  return TRUE;
}

void
odm_admission_watch_age (OdmAdmission *admission, double depart, double max_age)
{
  if (!admission->finishes || isinf (max_age)
      || !(depart - admission->last_dropped_finish <= max_age))
    return;
  odm_warn (&admission->listener,
            "%s=%" G_GUINT64_FORMAT " has dropped a trip that %s still wanted, so "
            "answers may differ from those over the whole history; raise %s or lower %s",
            ODM_NAME ("max-trips"), admission->most_trips, ODM_NAME ("max-age"),
            ODM_NAME ("max-trips"), ODM_NAME ("max-age"));
  g_clear_pointer (&admission->finishes, g_array_unref);
}

gboolean
odm_admission_check_rule (const OdmAdmission *admission, const OdmRule *rule, GError **error)
{
  return rule->neighbours != ODM_NEIGHBOURS_PAST
         || admission->end_without_depart <= odm_admission_get_oldest (admission)
         || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                      "the history holds trips without depart, which %s needs; give it to "
                      "every trip, or open the history with %s to skip those that lack it",
                      ODM_ASSIGN ("neighbours", "past"), ODM_ASSIGN ("neighbours", "past"));
}
