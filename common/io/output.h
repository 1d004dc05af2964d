/* Where bytes are written: a file that appears whole or not at all, a file in place, or a pipe. */
#pragma once

#include <signal.h>

#include "odmatch.h"
#include "support/cancel.h"
#include "support/file-id.h"

typedef struct OdmOutput OdmOutput;

typedef enum {
  ODM_OUTPUT_ATOMIC,   /* an old file is untouched until publishing */
  ODM_OUTPUT_IN_PLACE, /* it is emptied at the first write */
  ODM_OUTPUT_APPEND,
} OdmOutputMode;

/* `path` may be "-". Pipes and devices are written directly, in any mode. */
OdmOutput *odm_output_new (const char *path, OdmOutputMode mode, GError **error);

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

/* For a file that is appended to: opens the path anew if the file has been moved away, and gives
 * its descriptor, which may be read. -1 on failure. */
int odm_output_follow_path (OdmOutput *output, GError **error);

/* Publishing then fails if the old file is no longer of this version, and else updates it. */
void odm_output_expect_version (OdmOutput *output, OdmFileVersion *version);

/* Leaves in `bytes` what it has not written. Only waiting on a stream can be cancelled. A file gets
 * all of the bytes or none. */
gboolean odm_output_write (OdmOutput *output, OdmSpan *bytes, OdmCancel *cancel, GError **error);
gboolean odm_output_overwrite_start (OdmOutput *output, gconstpointer bytes, gsize size,
                                     GError **error);

/* Call once, after at least one write, which may be empty. */
gboolean odm_output_publish (OdmOutput *output, GError **error);

/* Hidden and ending in .tmp, so that reading the folder passes over it. */
char *odm_new_temporary_path (const char *beside);

/* Those that killed writers have left. Only for a folder that nobody else writes to. */
void odm_remove_temporaries (const char *folder);

/* Until the end of the block, a closed pipe or a file size limit is an error, and not a signal that
 * kills the application. */
#define ODM_HOLD_WRITE_SIGNALS                                                                     \
  G_GNUC_UNUSED __attribute__ ((cleanup (odm_drop_write_signals))) sigset_t signals_before =       \
      odm_hold_write_signals ()

sigset_t odm_hold_write_signals (void);
void odm_drop_write_signals (const sigset_t *before);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmOutput, odm_output_free)
