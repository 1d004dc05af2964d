/* Tells one file from another, whatever their paths. */
#pragma once

#include <glib.h>

typedef struct {
  guint64 device, inode;
} OdmFileId;

static inline gboolean
odm_file_ids_are_equal (OdmFileId one, OdmFileId other)
{
  return one.device == other.device && one.inode == other.inode;
}
