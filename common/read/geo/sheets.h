/* An xlsx workbook is read as the CSV of the sheets that hold a job's records. */
#pragma once

#include "io/location.h"
#include "read/schema.h"

/* Gives that as a file in memory, or NULL if this is no workbook. The error does not name it. */
gboolean odm_file_unpack_workbook (const OdmFile *file, const OdmSchema *schema, OdmFile **unpacked,
                                   GError **error);
