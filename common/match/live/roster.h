/* The order_id and depart of every trip held, for `unique`. */
#pragma once

#include "match/past-trip.h"

typedef struct OdmRoster OdmRoster;

OdmRoster *odm_roster_new (void);
void odm_roster_free (OdmRoster *roster);

gsize odm_roster_count_bytes (const OdmRoster *roster);

void odm_roster_prefetch (const OdmRoster *roster, gint64 id, double depart);

/* Enters the trip under its number, unless its like has one from `oldest` on. */
gboolean odm_roster_enter (OdmRoster *roster, const OdmLabel *label, guint64 number,
                           guint64 oldest);
