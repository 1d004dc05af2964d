/* Finishes files in the background, so that the rows of the next need not wait. */
#pragma once

#include "write/writer.h"

typedef struct OdmFinisher OdmFinisher;

OdmFinisher *odm_finisher_new (guint threads);
void odm_finisher_free (OdmFinisher *finisher);

/* Takes a writer of a file that is not visible. Fails if an earlier one has. */
gboolean odm_finisher_add (OdmFinisher *finisher, OdmWriter *writer, GError **error);

/* Returns once every file is published or has failed, with the first error. */
gboolean odm_finisher_wait (OdmFinisher *finisher, GError **error);
