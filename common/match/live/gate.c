#include "match/live/gate.h"

void
odm_gate_init (OdmGate *gate, guint64 max_trips, gboolean is_unique, gboolean has_max_age,
               const OdmListener *listener)
{
  *gate = (OdmGate){
    .most_trips = max_trips > 0 ? max_trips : G_MAXUINT64,
    .roster = is_unique ? odm_roster_new () : NULL,
    .listener = *listener,
    .finishes = max_trips > 0 && has_max_age ? g_array_new (FALSE, FALSE, sizeof (double)) : NULL,
    .last_dropped_finish = -INFINITY,
  };
}

void
odm_gate_clear (OdmGate *gate)
{
  g_clear_pointer (&gate->roster, odm_roster_free);
  g_clear_pointer (&gate->finishes, g_array_unref);
}

gsize
odm_gate_count_bytes (const OdmGate *gate)
{
  return (gate->roster ? odm_roster_count_bytes (gate->roster) : 0)
         + (gate->finishes ? gate->finishes->len * sizeof (double) : 0);
}

static gboolean
is_duplicate (OdmGate *gate, const OdmPastTrip *past)
{
  if (past->trip.has_id)
    return !odm_roster_enter (gate->roster, &past->label, gate->end, odm_gate_get_oldest (gate));
  if (!gate->has_warned_of_ids)
    odm_warn (&gate->listener,
              "unique cannot tell trips without an order_id apart, so each of them "
              "is added; if its key has another name, set fields");
  gate->has_warned_of_ids = TRUE;
  return FALSE;
}

static void
note_finish (OdmGate *gate, double finish)
{
  if (gate->end < gate->most_trips) {
    g_array_append_val (gate->finishes, finish);
    return;
  }
  double *oldest = &g_array_index (gate->finishes, double, gate->end % gate->most_trips);
  gate->last_dropped_finish = fmax (gate->last_dropped_finish, *oldest);
  *oldest = finish;
}

gboolean
odm_gate_admit (OdmGate *gate, const OdmPastTrip *past)
{
  if (gate->roster && is_duplicate (gate, past)) {
    gate->n_duplicates++;
    return FALSE;
  }
  if (gate->finishes)
    note_finish (gate, past->trip.finish);
  gate->end++;
  if (isnan (past->trip.finish))
    gate->end_without_depart = gate->end;
  if (!past->trip.has_id)
    gate->end_without_id = gate->end;
  return TRUE;
}

void
odm_gate_watch_age (OdmGate *gate, double depart, double max_age)
{
  if (!gate->finishes || isinf (max_age) || !(depart - gate->last_dropped_finish <= max_age))
    return;
  odm_warn (
      &gate->listener,
      "max-trips=%" G_GUINT64_FORMAT " has dropped a trip that max-age still wanted, so "
      "answers may differ from those over the whole history; raise max-trips or lower max-age",
      gate->most_trips);
  g_clear_pointer (&gate->finishes, g_array_unref);
}

gboolean
odm_gate_check_rule (const OdmGate *gate, const OdmRule *rule, GError **error)
{
  gboolean is_past = rule->neighbours == ODM_NEIGHBOURS_PAST;
  guint64 end_lacking = is_past ? gate->end_without_depart : gate->end_without_id;
  const char *name = is_past ? "past" : "others";
  return rule->neighbours == ODM_NEIGHBOURS_ALL || end_lacking <= odm_gate_get_oldest (gate)
         || odm_fail (
             error, ODM_JOB_ERROR_FORMAT,
             "the history holds trips without %s, which neighbours=%s needs; give it to "
             "every trip, or open the history with neighbours=%s to skip those that lack it",
             is_past ? "depart" : "order_id", name, name);
}
