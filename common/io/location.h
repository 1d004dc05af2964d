/* A location -> the files that it names, in order. */
#pragma once

#include <sys/stat.h>

#include "support/file-id.h"

typedef struct {
  char *path; /* NULL for standard input */
  char *name; /* for messages: always UTF-8 */
  gboolean is_regular;
  guint64 size; /* 0 unless it is a regular file */
  OdmFileId id;
} OdmInput;

/* Returns OdmInputs: at least one. */
GPtrArray *odm_location_expand (const char *location, GError **error);

/* For outputs that are named after them: each input's file name without its folder and extension.
 * Fails if two are alike, or one has none. */
GStrv odm_inputs_list_stems (const GPtrArray *inputs, GError **error);

/* Never blocks, even on a pipe that has no writer yet. Returns -1 on failure. */
int odm_input_open (const OdmInput *input, GError **error);

/* Reads exactly `size` bytes of a regular file. The error does not name the file. */
gboolean odm_read_at (int fd, gpointer buffer, gsize size, guint64 offset, GError **error);

/* Whether a regular file starts with these bytes. Anything else does not, and is left unread. */
#define ODM_MAGIC_SIZE 8
gboolean odm_file_has_magic (int fd, const char magic[ODM_MAGIC_SIZE]);
gboolean odm_input_has_magic (const OdmInput *input, const char magic[ODM_MAGIC_SIZE]);

/* An open input. It is a GAtomicRcBox. */
typedef struct {
  const OdmInput *input;
  int fd;
  struct stat status; /* of a regular file, when it was opened */
} OdmFile;

OdmFile *odm_file_open (const OdmInput *input, GError **error);
void odm_file_unref (OdmFile *file);

gboolean odm_file_is_unchanged (const OdmFile *file, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmFile, odm_file_unref)
