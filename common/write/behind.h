/* Writes to a file on a thread of its own, so that the next rows are encoded meanwhile. */
#pragma once

#include "support/bytes.h"
#include "write/output.h"

typedef struct OdmBehind OdmBehind;

/* Borrows the output, which must not be a stream. Others may use it only after a wait. */
OdmBehind *odm_behind_new (OdmOutput *output);
void odm_behind_free (OdmBehind *behind);

/* Takes the bytes and leaves `bytes` empty. Fails if the write before this one did. */
gboolean odm_behind_write (OdmBehind *behind, OdmBytes *bytes, GError **error);

gboolean odm_behind_wait (OdmBehind *behind, GError **error);
