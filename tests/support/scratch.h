/* Temporary files, which go when the tests have passed. */
#pragma once

#include <glib.h>

/* A name in a new, empty folder. The text lasts for ever. */
const char *scratch_path (const char *name);

/* The same, for a file that is made with these bytes. A size of -1 means a string. */
const char *scratch_file (const char *name, gconstpointer bytes, gssize size);

/* A named pipe that nobody has open. */
const char *scratch_pipe (void);

GBytes *read_file (const char *path);
void write_file (const char *path, gconstpointer bytes, gsize size);

/* How many files share the path's folder, hidden ones too. */
guint count_files_beside (const char *path);

/* Shows both texts on failure. */
#define assert_contains(text, part)                                                                \
  G_STMT_START                                                                                     \
  {                                                                                                \
    if (!strstr (text, part))                                                                      \
      g_assert_cmpstr (text, ==, part);                                                            \
  }                                                                                                \
  G_STMT_END
