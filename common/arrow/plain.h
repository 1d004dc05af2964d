/* Copies rows in which rows.c would find nothing wrong a column at a time, which is far faster. */
#pragma once

#include "arrow/table.h"

#define ODM_MOST_PLAIN_ROWS 256

/* As odm_arrow_table_read. Returns FALSE, and adds nothing, if any row needs a closer look. */
gboolean odm_arrow_copy_plain_rows (const OdmArrowTable *table, gsize first, gsize count,
                                    gsize reach, OdmRows *rows);
