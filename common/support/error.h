/* What can go wrong in a job, and the words for it. */
#pragma once

#include <glib.h>

G_BEGIN_DECLS

#define ODM_JOB_ERROR (odm_job_error_quark ())
GQuark odm_job_error_quark (void);

typedef enum {
  ODM_JOB_ERROR_SETTINGS,
  ODM_JOB_ERROR_NOT_FOUND,
  ODM_JOB_ERROR_READ,
  ODM_JOB_ERROR_FORMAT,
  ODM_JOB_ERROR_WRITE,
  ODM_JOB_ERROR_NO_SPACE,
  ODM_JOB_ERROR_DEVICE,
  ODM_JOB_ERROR_NO_MEMORY,
  ODM_JOB_ERROR_CANCELLED,
} OdmJobError;

/* Sets the error and returns FALSE. */
gboolean odm_fail (GError **error, OdmJobError code, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* Refuses a setting outside low .. high by name. */
gboolean odm_check_range (const char *setting, gint64 value, gint64 low, gint64 high,
                          GError **error);

/* Where a long job reports. Either function may be NULL. */
typedef struct {
  void (*warn) (const char *message, gpointer data);
  void (*progress) (guint64 bytes_done, guint64 bytes_total, gpointer data);
  gpointer data;
} OdmListener;

void odm_warn (const OdmListener *listener, const char *format, ...) G_GNUC_PRINTF (2, 3);

typedef struct {
  char text[32];
} OdmCountText;

OdmCountText odm_count_text (guint64 count);

/* "1,204" in any locale. The text lasts until the end of the statement. */
#define ODM_COUNT(count) (odm_count_text (count).text)

G_END_DECLS
