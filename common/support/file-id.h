/* Tells one file from another, whatever their paths. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

typedef struct {
  guint64 device, inode;
} OdmFileId;

static inline gboolean
odm_file_ids_are_equal (OdmFileId one, OdmFileId other)
{
  return one.device == other.device && one.inode == other.inode;
}

/* Changes when a file is written or replaced. */
typedef struct {
  OdmFileId id;
  gint64 size, seconds, nanoseconds;
} OdmFileVersion;

static inline OdmFileVersion
odm_file_version_of (const struct stat *status)
{
  return (OdmFileVersion){ { status->st_dev, status->st_ino },
                           status->st_size,
                           status->st_mtim.tv_sec,
                           status->st_mtim.tv_nsec };
}

static inline gboolean
odm_file_has_version (const struct stat *status, OdmFileVersion version)
{
  OdmFileVersion own = odm_file_version_of (status);
  return odm_file_ids_are_equal (own.id, version.id) && own.size == version.size
         && own.seconds == version.seconds && own.nanoseconds == version.nanoseconds;
}
