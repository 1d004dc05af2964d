/* Named tensors, one after another. The same calls write them and read them, so that a file's
 * layout is stated once. After a failure, further calls do nothing. */
#pragma once

#include "model/table.h"
#include "support/error.h"

typedef struct {
  OdmBytes *written;      /* NULL to read */
  const guint8 *at, *end; /* what is left to read */
  GError *error;          /* of the kind ODM_JOB_ERROR_FORMAT, it says what is damaged */
} OdmArchive;

/* Of the type 'f' for finite floats, 'd' for doubles, 'u' for 64-bit words or 't' for text, whose
 * strings each end in a zero byte. */
void odm_archive_bytes (OdmArchive *archive, const char *name, char type, OdmBytes *bytes);

/* One of a fixed size. */
void odm_archive_fixed (OdmArchive *archive, const char *name, char type, gpointer data,
                        gsize size);

/* So many floats, which it reads into memory from odm_alloc. */
void odm_archive_floats (OdmArchive *archive, const char *name, float **floats, gsize count);

/* A whole number up to `most`. */
guint64 odm_archive_number (OdmArchive *archive, const char *name, guint64 number, guint64 most);

/* Returns the strings, or those that it read; never NULL. */
GStrv odm_archive_strings (OdmArchive *archive, const char *name, const char *const *strings);

/* As NAME.keys, NAME.uses and NAME.values. To be read, it is empty but has its width. */
void odm_archive_table (OdmArchive *archive, const char *name, OdmTable *table);

/* Fails unless it holds. Returns whether all is well. */
gboolean odm_archive_require (OdmArchive *archive, gboolean holds, const char *name);
