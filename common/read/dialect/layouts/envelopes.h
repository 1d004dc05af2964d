/* An envelope is a map that holds one record among facts about it, as message brokers and change
 * feeds send: {"payload": RECORD}, or {"before": RECORD, "after": RECORD}. */
#pragma once

#include "read/syntax.h"

/* The scanner is at a map that is no record itself. If that is an envelope, this moves past it and
 * gives where its content starts, which is nil after a deletion. If not, that is NULL. Uses the
 * current record as scratch. */
OdmScanResult odm_open_envelope (OdmScanner *scanner, const guint8 **content);
