/* Adds rows to a file that may hold some already, and that others may move away or empty. */
#pragma once

#include "io/output.h"
#include "write/encoder.h"

/* Call it before each write. An empty file gets the header, which may be empty. With `is_first`,
 * it also fails unless the rows that the file has are of the same kind. */
gboolean odm_log_prepare (OdmOutput *output, const OdmEncoder *encoder, OdmSpan header,
                          gboolean is_first, GError **error);
