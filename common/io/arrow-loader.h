/* Loads the Arrow module when it is first needed, since Arrow is large and may be absent. */
#pragma once

#include "io/arrow-library.h"
#include "support/error.h"

/* Fails with how to get it. */
const OdmArrowLibrary *odm_arrow_library_get (GError **error);

/* Takes the place of the module. Before any other call. */
void odm_arrow_library_set (const OdmArrowLibrary *library);

/* What a file is that starts with these bytes. */
OdmTableKind odm_table_kind_detect (const guint8 *bytes, gsize size);
const char *odm_table_kind_name (OdmTableKind kind);

/* For a fault in decoding. Returns FALSE. */
gboolean odm_fail_to_decode (const OdmArrowFault *fault, GError **error);

/* For a table that is past a limit of read/formats/arrow-limits.h. */
gboolean odm_fail_to_unpack (GError **error);
