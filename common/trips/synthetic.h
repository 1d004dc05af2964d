/* Invented trips in a small grid city, for demos and load. */
#pragma once

#include "support/settings.h"

typedef struct OdmGenerator OdmGenerator;

/* The city is the same for every seed, so trips of two seeds match each other. */
OdmGenerator *odm_generator_new (guint32 seed, OdmEndsKind ends);
void odm_generator_free (OdmGenerator *generator);

/* A block of the next trips. They do not depend on how they are cut into blocks. */
GBytes *odm_generator_next (OdmGenerator *generator, gsize n_trips);
