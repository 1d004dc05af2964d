/* Trips that have been cut, on their way into blocks. */
#pragma once

#include "cut/vehicle.h"

typedef struct OdmTripQueue OdmTripQueue;

OdmTripQueue *odm_trip_queue_new (void);
void odm_trip_queue_free (OdmTripQueue *queue);

/* Copies the trip, which then waits. */
void odm_trip_queue_add (const OdmCutTrip *trip, gpointer queue);

/* Makes rows of the waiting trips that departed before this time, in order of departure. */
void odm_trip_queue_release (OdmTripQueue *queue, double time);

gsize odm_trip_queue_count_rows (const OdmTripQueue *queue);

/* Hands over the rows so far, even if there are none. */
GBytes *odm_trip_queue_take (OdmTripQueue *queue, guint time_kinds);
