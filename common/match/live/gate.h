/* Decides which trips join a live history, and so which it holds. */
#pragma once

#include "match/live/roster.h"
#include "support/error.h"

typedef struct {
  guint64 most_trips; /* G_MAXUINT64 for no limit */
  OdmRoster *roster;  /* NULL unless trips are unique */
  OdmListener listener;

  guint64 end; /* the number that the next trip gets */
  guint64 n_duplicates;
  guint64 end_without_depart, end_without_id; /* the numbers after the last such trips */

  GArray *finishes; /* a ring of the held trips' times; NULL unless max-age is watched */
  double last_dropped_finish;
  gboolean has_warned_of_ids;
} OdmGate;

/* `max_trips` is 0 for no limit. */
void odm_gate_init (OdmGate *gate, guint64 max_trips, gboolean is_unique, gboolean has_max_age,
                    const OdmListener *listener);
void odm_gate_clear (OdmGate *gate);

static inline guint64
odm_gate_get_oldest (const OdmGate *gate)
{
  return gate->end - MIN (gate->end, gate->most_trips);
}

gsize odm_gate_count_bytes (const OdmGate *gate);

/* Whether the trip joins. If so, its number is end - 1. */
gboolean odm_gate_admit (OdmGate *gate, const OdmPastTrip *past);

/* Warns, once, if a query that departs then would have wanted a trip that was dropped. */
void odm_gate_watch_age (OdmGate *gate, double depart, double max_age);

/* Fails if a trip that is held lacks what the rule needs. */
gboolean odm_gate_check_rule (const OdmGate *gate, const OdmRule *rule, GError **error);
