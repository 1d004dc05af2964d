/* Where bytes are written: a file that appears whole or not at all, a file in place, or a pipe. */
#pragma once

#include "odmatch.h"
#include "support/cancel.h"
#include "support/file-id.h"

typedef struct OdmOutput OdmOutput;

/* `path` may be "-". An old file is untouched until publishing, or, if not `atomic`, until the
 * first write. Pipes and devices are written directly. */
OdmOutput *odm_output_new (const char *path, gboolean atomic, GError **error);

/* Discards an atomic file that was not published. */
void odm_output_free (OdmOutput *output);

/* A stream cannot be overwritten. */
gboolean odm_path_is_stream (const char *path);
gboolean odm_output_is_stream (const OdmOutput *output);

/* Whether others see the bytes as they are written. */
gboolean odm_output_is_visible (const OdmOutput *output);

const char *odm_output_get_name (const OdmOutput *output);

/* The file that an output makes or replaces, whatever its path. */
typedef struct {
  OdmFileId id;       /* of the file, or of its folder if it is new */
  char new_name[256]; /* "" unless it is new */
} OdmTarget;

/* FALSE for a pipe or a device. */
gboolean odm_output_get_target (const OdmOutput *output, OdmTarget *target);

gboolean odm_target_is_file (const OdmTarget *target, OdmFileId file);
gboolean odm_targets_are_equal (const OdmTarget *one, const OdmTarget *other);
gboolean odm_fail_output_is_input (const char *name, GError **error);

/* Leaves in `bytes` what it has not written. Only waiting on a stream can be cancelled. */
gboolean odm_output_write (OdmOutput *output, OdmSpan *bytes, OdmCancel *cancel, GError **error);
gboolean odm_output_overwrite_start (OdmOutput *output, gconstpointer bytes, gsize size,
                                     GError **error);

/* Call once, after at least one write, which may be empty. */
gboolean odm_output_publish (OdmOutput *output, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmOutput, odm_output_free)
