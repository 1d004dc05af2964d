/* Which files the elements of a pipeline read and write, so that none destroys another's. */
#pragma once

#include <gst/gst.h>

#include "io/output.h"

/* `inputs` holds OdmInputs. Either may be NULL. Fails if another element of the same pipeline
 * writes one of these files, reads the output, or reads standard input too. */
gboolean gst_odm_register_files (gpointer element, const GPtrArray *inputs, const OdmOutput *output,
                                 GError **error);

void gst_odm_unregister_files (gpointer element);
