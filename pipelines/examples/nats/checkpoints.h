/* The saved histories in the service's folder.
 *
 * Each is named SEQUENCE-ROWS.odmh, after the last message that it covers and the rows up to there.
 * So one rename moves the history and its place in the stream together. */
#pragma once

#include <glib.h>

typedef struct {
  guint64 sequence, n_rows; /* both 0 before the first */
} Place;

typedef struct {
  char *folder;
  int folder_fd;    /* locked */
  char *draft_path; /* for odmatchgpu to save to */
  char *path;       /* of the newest, or NULL */
  Place place;
  char *time_path;
  gint64 time; /* by which its last message was stored, to tell a new stream by; 0 if unknown */
} Checkpoints;

/* Makes the folder if it is missing, and keeps other processes out of it. */
Checkpoints *checkpoints_open (const char *folder, GError **error);
void checkpoints_close (Checkpoints *checkpoints);

/* Makes the draft the newest checkpoint, durably, and removes the one before. */
gboolean checkpoints_commit (Checkpoints *checkpoints, Place place, gint64 time, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Checkpoints, checkpoints_close)
