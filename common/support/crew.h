/* Threads that stay, for loops that come too often to start their own. */
#pragma once

#include <glib.h>

typedef struct OdmCrew OdmCrew;
typedef void (*OdmCrewFunc) (gsize task, gpointer data);

/* The caller counts as one of the threads. */
OdmCrew *odm_crew_new (const char *name, guint threads);
void odm_crew_free (OdmCrew *crew);

guint odm_crew_count_threads (const OdmCrew *crew);

/* Runs tasks 0 .. n_tasks - 1. A single task wakes nobody. One loop at a time. */
void odm_crew_run (OdmCrew *crew, gsize n_tasks, OdmCrewFunc run, gpointer data);
