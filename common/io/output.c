#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/cancel.h"
#include "support/error.h"

#define MOST_LINKS_FOLLOWED 40
#define READER_POLL_SECONDS 0.02
#define TEMPORARY_NAME(unique) ".odmatch-" unique ".tmp"

typedef enum {
  KIND_ATOMIC = ODM_OUTPUT_ATOMIC,
  KIND_IN_PLACE = ODM_OUTPUT_IN_PLACE,
  KIND_APPEND = ODM_OUTPUT_APPEND,
  KIND_STREAM
} Kind;

struct OdmOutput {
  Kind kind;
  char *name, *path;
  char *temporary_path; /* if the unpublished file has a name */
  int fd;               /* -1 for a named pipe that has no reader yet */
  gboolean has_begun, may_block;
  gboolean replaces_file;
  struct stat old;
  OdmFileVersion *expected; /* NULL if any may be replaced */
};

static gboolean
fail_to_write (const OdmOutput *output, int cause, GError **error)
{
  gboolean is_full = cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
  const char *way_out = is_full          ? "free some space or write elsewhere"
                        : cause == EPIPE ? "its reader has gone"
                                         : "check the path and its permissions";
  return odm_fail (error, is_full ? ODM_JOB_ERROR_NO_SPACE : ODM_JOB_ERROR_WRITE,
                   "%s: cannot be written: %s; %s", output->name, g_strerror (cause), way_out);
}

static char *
resolve (const char *folder, const char *path)
{
  return g_path_is_absolute (path) ? g_strdup (path) : g_build_filename (folder, path, NULL);
}

/* Renaming over a symbolic link would replace the link, not the file that it names. */
static char *
follow_links (const char *start)
{
  g_autofree char *here = g_get_current_dir ();
  char *path = resolve (here, start);
  for (int i = 0; i < MOST_LINKS_FOLLOWED; i++) {
    g_autofree char *target = g_file_read_link (path, NULL);
    if (!target)
      break;
    g_autofree char *link_folder = g_path_get_dirname (path);
    g_free (path);
    path = resolve (link_folder, target);
  }
  return path;
}

char *
odm_new_temporary_path (const char *beside)
{
  g_autofree char *folder = g_path_get_dirname (beside), *unique = g_uuid_string_random ();
  return g_strdup_printf ("%s/" TEMPORARY_NAME ("%s"), folder, unique);
}

void
odm_remove_temporaries (const char *folder)
{
  g_autoptr (GDir) names = g_dir_open (folder, 0, NULL);
  for (const char *name; names && (name = g_dir_read_name (names));) {
    g_autofree char *path = g_build_filename (folder, name, NULL);
    if (g_pattern_match_simple (TEMPORARY_NAME ("*"), name))
      unlink (path);
  }
}

/* Only root may give a file away, but others may keep its group. */
static void
copy_ownership (int fd, const struct stat *old)
{
  if (fchown (fd, old->st_uid, old->st_gid) != 0 && fchown (fd, (uid_t) -1, old->st_gid) != 0)
    g_debug ("the new file has another owner: %s", g_strerror (errno));
  fchmod (fd, old->st_mode & 0777);
}

/* A file without a name leaves nothing behind, unless a kill comes between naming it and renaming
 * it. Naming it needs /proc. */
static int
open_temporary (OdmOutput *output)
{
  g_autofree char *folder = g_path_get_dirname (output->path);
  int fd = access ("/proc/self/fd", F_OK) == 0
               ? open (folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
               : -1;
  if (fd < 0) {
    output->temporary_path = odm_new_temporary_path (output->path);
    fd = open (output->temporary_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (fd >= 0 && output->replaces_file)
    copy_ownership (fd, &output->old);
  return fd;
}

static int
open_in_place (OdmOutput *output, const char *path)
{
  int access_mode = output->kind == KIND_APPEND ? O_RDWR | O_APPEND : O_WRONLY;
  int fd = open (path, O_CREAT | O_CLOEXEC | access_mode, 0666);
  if (fd >= 0)
    output->replaces_file = fstat (fd, &output->old) == 0;
  return fd;
}

static int
open_stream (const OdmOutput *output)
{
  return open (output->path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
}

static gboolean
open_path (OdmOutput *output, const char *path, OdmOutputMode mode, GError **error)
{
  gboolean exists = stat (path, &output->old) == 0;
  if (!exists && errno != ENOENT)
    return fail_to_write (output, errno, error);
  output->replaces_file = exists && S_ISREG (output->old.st_mode);
  if (exists && !output->replaces_file) {
    output->kind = KIND_STREAM;
    output->path = g_strdup (path);
    output->fd = open_stream (output);
    return output->fd >= 0 || (errno == ENXIO && S_ISFIFO (output->old.st_mode))
           || fail_to_write (output, errno, error);
  }
  if (exists && access (path, W_OK) != 0)
    return fail_to_write (output, errno, error);
  output->kind = (Kind) mode;
  output->path =
      mode == ODM_OUTPUT_APPEND ? g_canonicalize_filename (path, NULL) : follow_links (path);
  output->fd = mode == ODM_OUTPUT_ATOMIC ? open_temporary (output) : open_in_place (output, path);
  return output->fd >= 0 || fail_to_write (output, errno, error);
}

static gboolean
open_descriptor (OdmOutput *output, int descriptor, GError **error)
{
  output->kind = KIND_STREAM;
  if ((output->fd = fcntl (descriptor, F_DUPFD_CLOEXEC, 0)) < 0
      || fstat (output->fd, &output->old) != 0)
    return fail_to_write (output, errno, error);
  output->replaces_file = S_ISREG (output->old.st_mode);
  output->may_block = !output->replaces_file;
  return TRUE;
}

/* The descriptor that a path such as /dev/fd/1 stands for, or -1. Replacing its file, or opening it
 * anew, would wipe a log that the shell has opened with >>. */
static int
find_descriptor (const char *path)
{
  if (g_str_equal (path, "-") || g_str_equal (path, "/dev/stdout"))
    return STDOUT_FILENO;
  if (g_str_equal (path, "/dev/stderr"))
    return STDERR_FILENO;
  guint64 number;
  if (!(g_str_has_prefix (path, "/dev/fd/") || g_str_has_prefix (path, "/proc/self/fd/"))
      || !g_ascii_string_to_unsigned (strrchr (path, '/') + 1, 10, 0, G_MAXINT, &number, NULL))
    return -1;
  return number <= STDERR_FILENO || fcntl ((int) number, F_GETFL) & O_APPEND ? (int) number : -1;
}

gboolean
odm_path_is_stream (const char *path)
{
  struct stat status;
  return find_descriptor (path) >= 0 || (stat (path, &status) == 0 && !S_ISREG (status.st_mode));
}

OdmOutput *
odm_output_new (const char *path, OdmOutputMode mode, GError **error)
{
  int descriptor = find_descriptor (path);
  g_autoptr (OdmOutput) output = g_new0 (OdmOutput, 1);
  output->fd = -1;
  output->name =
      descriptor == STDOUT_FILENO ? g_strdup ("standard output") : g_filename_display_name (path);
  return (descriptor >= 0 ? open_descriptor (output, descriptor, error)
                          : open_path (output, path, mode, error))
             ? g_steal_pointer (&output)
             : NULL;
}

void
odm_output_free (OdmOutput *output)
{
  if (output->fd >= 0)
    close (output->fd);
  if (output->temporary_path)
    unlink (output->temporary_path);
  g_free (output->temporary_path);
  g_free (output->path);
  g_free (output->name);
  g_free (output);
}

gboolean
odm_output_is_stream (const OdmOutput *output)
{
  return output->kind == KIND_STREAM;
}

gboolean
odm_output_is_visible (const OdmOutput *output)
{
  return output->kind != KIND_ATOMIC;
}

const char *
odm_output_get_name (const OdmOutput *output)
{
  return output->name;
}

gboolean
odm_output_get_target (const OdmOutput *output, OdmTarget *target)
{
  *target = (OdmTarget){ .id = { output->old.st_dev, output->old.st_ino } };
  if (output->replaces_file || output->kind == KIND_STREAM)
    return output->replaces_file;
  g_autofree char *folder = g_path_get_dirname (output->path),
                  *name = g_path_get_basename (output->path);
  struct stat status;
  if (stat (folder, &status) != 0)
    return FALSE;
  target->id = (OdmFileId){ status.st_dev, status.st_ino };
  g_strlcpy (target->new_name, name, sizeof target->new_name);
  return TRUE;
}

gboolean
odm_target_is_file (const OdmTarget *target, OdmFileId file)
{
  return !*target->new_name && odm_file_ids_are_equal (target->id, file);
}

gboolean
odm_targets_are_equal (const OdmTarget *one, const OdmTarget *other)
{
  return odm_file_ids_are_equal (one->id, other->id)
         && strcmp (one->new_name, other->new_name) == 0;
}

gboolean
odm_fail_output_is_input (const char *name, GError **error)
{
  return odm_fail (
      error, ODM_JOB_ERROR_SETTINGS,
      "%s: the output is also an input, and writing would destroy it; write to another file", name);
}

int
odm_output_follow_path (OdmOutput *output, GError **error)
{
  struct stat now;
  if (stat (output->path, &now) == 0 && now.st_dev == output->old.st_dev
      && now.st_ino == output->old.st_ino)
    return output->fd;
  int fd = open_in_place (output, output->path);
  if (fd < 0) {
    fail_to_write (output, errno, error);
    return -1;
  }
  close (output->fd);
  return output->fd = fd;
}

void
odm_output_expect_version (OdmOutput *output, OdmFileVersion *version)
{
  output->expected = version;
}

static gboolean
begin (OdmOutput *output, OdmCancel *cancel, GError **error)
{
  while (output->fd < 0 && (output->fd = open_stream (output)) < 0) {
    if (errno != ENXIO)
      return fail_to_write (output, errno, error);
    if (!odm_sleep (READER_POLL_SECONDS, cancel, error))
      return FALSE;
  }
  if (output->kind == KIND_IN_PLACE && ftruncate (output->fd, 0) != 0)
    return fail_to_write (output, errno, error);
  output->has_begun = TRUE;
  return TRUE;
}

static sigset_t
get_write_signals (void)
{
  sigset_t signals;
  sigemptyset (&signals);
  sigaddset (&signals, SIGPIPE);
  sigaddset (&signals, SIGXFSZ);
  return signals;
}

sigset_t
odm_hold_write_signals (void)
{
  sigset_t signals = get_write_signals (), before;
  pthread_sigmask (SIG_BLOCK, &signals, &before);
  return before;
}

void
odm_drop_write_signals (const sigset_t *before)
{
  sigset_t signals = get_write_signals ();
  int cause = errno;
  sigtimedwait (&signals, NULL, &(struct timespec){ 0 });
  pthread_sigmask (SIG_SETMASK, before, NULL);
  errno = cause;
}

static gssize
write_without_signals (int fd, gconstpointer bytes, gsize size)
{
  sigset_t before = odm_hold_write_signals ();
  gssize written = write (fd, bytes, size);
  if (written < (gssize) size)
    odm_drop_write_signals (&before);
  else
    pthread_sigmask (SIG_SETMASK, &before, NULL);
  return written;
}

/* Takes back the part of a write that had room, so that the file ends on a whole row. */
static gboolean
fail_in_mid_write (OdmOutput *output, gsize n_written, int cause, GError **error)
{
  off_t end = output->replaces_file && n_written > 0 ? lseek (output->fd, 0, SEEK_CUR) : -1;
  if (end >= 0 && ftruncate (output->fd, end - (off_t) n_written) == 0)
    lseek (output->fd, 0, SEEK_END);
  return fail_to_write (output, cause, error);
}

gboolean
odm_output_write (OdmOutput *output, OdmSpan *bytes, OdmCancel *cancel, GError **error)
{
  if (!output->has_begun && !begin (output, cancel, error))
    return FALSE;
  /* A file that somebody has emptied must not get a hole. */
  if (output->kind == KIND_IN_PLACE)
    lseek (output->fd, 0, SEEK_END);
  for (gsize size = bytes->size; bytes->size > 0;) {
    if (output->kind == KIND_STREAM && !odm_wait_for_fd (output->fd, G_IO_OUT, cancel, error))
      return FALSE;
    /* Standard output is shared, so it stays blocking, and gets only what surely fits. */
    gssize written = write_without_signals (
        output->fd, bytes->data, output->may_block ? MIN (bytes->size, PIPE_BUF) : bytes->size);
    if (written < 0 && errno != EINTR && errno != EAGAIN)
      return fail_in_mid_write (output, size - bytes->size, errno, error);
    if (written > 0)
      *bytes = (OdmSpan){ (const guint8 *) bytes->data + written, bytes->size - (gsize) written };
  }
  return TRUE;
}

gboolean
odm_output_overwrite_start (OdmOutput *output, gconstpointer bytes, gsize size, GError **error)
{
  gssize written = pwrite (output->fd, bytes, size, 0);
  return written == (gssize) size || fail_to_write (output, written < 0 ? errno : EIO, error);
}

static gboolean
name_temporary (OdmOutput *output)
{
  g_autofree char *unnamed = g_strdup_printf ("/proc/self/fd/%d", output->fd);
  output->temporary_path = odm_new_temporary_path (output->path);
  return linkat (AT_FDCWD, unnamed, AT_FDCWD, output->temporary_path, AT_SYMLINK_FOLLOW) == 0;
}

/* Makes the rename last through a power cut. Some file systems refuse, and the file is whole
 * anyway. */
static void
sync_folder (const OdmOutput *output)
{
  g_autofree char *folder = g_path_get_dirname (output->path);
  int fd = open (folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd >= 0) {
    fsync (fd);
    close (fd);
  }
}

static gboolean
replace (OdmOutput *output, GError **error)
{
  if ((!output->temporary_path && !name_temporary (output))
      || rename (output->temporary_path, output->path) != 0)
    return fail_to_write (output, errno, error);
  g_clear_pointer (&output->temporary_path, g_free);
  sync_folder (output);
  return TRUE;
}

/* The lock on the old file makes the check and the rename one step among such writers. */
static gboolean
replace_expected (OdmOutput *output, GError **error)
{
  int old = open (output->path, O_WRONLY | O_CLOEXEC);
  while (old >= 0 && fcntl (old, F_OFD_SETLKW, &(struct flock){ .l_type = F_WRLCK }) != 0
         && errno == EINTR)
    ;
  struct stat now;
  gboolean is_replaced =
      stat (output->path, &now) != 0 || odm_file_has_version (&now, *output->expected)
          ? replace (output, error)
          : odm_fail (
              error, ODM_JOB_ERROR_WRITE,
              "%s: another job has changed it since this one read it, and saving would undo "
              "that; run this job again, or save to another file",
              output->name);
  if (is_replaced && fstat (output->fd, &now) == 0)
    *output->expected = odm_file_version_of (&now);
  if (old >= 0)
    close (old);
  return is_replaced;
}

gboolean
odm_output_publish (OdmOutput *output, GError **error)
{
  if (output->kind == KIND_STREAM)
    return TRUE;
  if (fsync (output->fd) != 0)
    return fail_to_write (output, errno, error);
  return output->kind != KIND_ATOMIC
         || (output->expected ? replace_expected : replace) (output, error);
}
