/* Invented trips in a small grid city, for demos and load. */
#pragma once

#include <glib.h>

typedef struct OdmInventor OdmInventor;

/* The city is the same for every seed, so trips of two seeds match each other. */
OdmInventor *odm_inventor_new (guint32 seed);
void odm_inventor_free (OdmInventor *inventor);

/* A block of the next trips. They do not depend on how they are cut into blocks. */
GBytes *odm_inventor_next (OdmInventor *inventor, gsize n_trips);
