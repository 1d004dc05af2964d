/* Finishes files in the background, so that the rows of the next need not wait. They are published
 * in order, and none after one that has failed. */
#pragma once

#include "write/writer.h"

typedef struct OdmFinisher OdmFinisher;

/* Is called once at most, on any thread. */
typedef void (*OdmFailureFunc) (gpointer data, const GError *error);

OdmFinisher *odm_finisher_new (guint threads, OdmFailureFunc report, gpointer data);

/* Waits first. */
void odm_finisher_free (OdmFinisher *finisher);

/* Takes a writer of a file that is not visible. */
void odm_finisher_add (OdmFinisher *finisher, OdmWriter *writer);

/* Returns once every file is published or discarded. */
void odm_finisher_wait (OdmFinisher *finisher);
