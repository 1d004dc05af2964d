/* The id and depart of every trip held, to tell one that comes again. */
#pragma once

#include "index/past-trip.h"

typedef struct OdmDedupSet OdmDedupSet;

OdmDedupSet *odm_dedup_set_new (void);
void odm_dedup_set_free (OdmDedupSet *dedup_set);

gsize odm_dedup_set_count_bytes (const OdmDedupSet *dedup_set);

void odm_dedup_set_prefetch (const OdmDedupSet *dedup_set, gint64 id, double depart);

/* Enters the trip under its number, unless its like has one from `oldest` on. */
gboolean odm_dedup_set_insert (OdmDedupSet *dedup_set, gint64 id, double depart, guint64 number,
                               guint64 oldest);
