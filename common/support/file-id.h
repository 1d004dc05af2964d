/* Tells one file from another, whatever their paths. */
#pragma once

#include <glib.h>

typedef struct {
  guint64 device, inode;
} OdmFileId;
