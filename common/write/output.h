/* Where bytes are written: a file that appears whole or not at all, a file in place, or a pipe. */
#pragma once

#include <gio/gio.h>

#include "odmatch.h"
#include "support/file-id.h"

typedef struct OdmOutput OdmOutput;

/* `path` may be "-". An old file is untouched until publishing, or, if not `atomic`, until the
 * first write. Pipes and devices are written directly. */
OdmOutput *odm_output_new (const char *path, gboolean atomic, GError **error);

/* Discards an atomic file that was not published. */
void odm_output_free (OdmOutput *output);

/* A stream cannot be overwritten. */
gboolean odm_output_is_stream (const OdmOutput *output);

/* Whether others see the bytes as they are written. */
gboolean odm_output_is_visible (const OdmOutput *output);

const char *odm_output_get_name (const OdmOutput *output);

/* Fails if writing would destroy that input. */
gboolean odm_output_check_not_input (const OdmOutput *output, OdmFileId input, GError **error);

/* Leaves in `bytes` what it has not written. Only waiting on a stream can be cancelled. */
gboolean odm_output_write (OdmOutput *output, OdmSpan *bytes, GCancellable *cancellable,
                           GError **error);
gboolean odm_output_overwrite_start (OdmOutput *output, gconstpointer bytes, gsize size,
                                     GError **error);

/* Call once, after at least one write, which may be empty. */
gboolean odm_output_publish (OdmOutput *output, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmOutput, odm_output_free)
