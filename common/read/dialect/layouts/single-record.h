/* A short cut for the usual message: one record in MessagePack or JSON. It is scanned once, where
 * it lies, which takes less than half the time of finding its format and shape first. */
#pragma once

#include "read/rows.h"

/* Adds the message's row, or else nothing, if it may be anything but one whole record. */
gboolean odm_single_record_read (OdmRows *rows, const guint8 *bytes, gsize size);
