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
  ODM_JOB_ERROR_NO_USABLE_RECORD, /* an input has records, but none that a history can use */
  ODM_JOB_ERROR_NO_DEVICE,        /* there is no such GPU, as opposed to one that fails */
  ODM_JOB_ERROR_TOO_LARGE,        /* a table unpacks to more than it may */
  ODM_JOB_ERROR_DATE_ORDER,       /* nothing so far tells the day from the month */
} OdmJobError;

/* Sets the error and returns FALSE. */
gboolean odm_fail (GError **error, OdmJobError code, const char *format, ...) G_GNUC_PRINTF (3, 4);

/* Where a long job reports. Either function may be NULL. */
typedef struct {
  void (*warn) (const char *message, gpointer data);
  void (*progress) (guint64 bytes_done, guint64 bytes_total, gpointer data);
  gpointer data;
} OdmListener;

void odm_warn (const OdmListener *listener, const char *format, ...) G_GNUC_PRINTF (2, 3);

typedef struct {
  char text[64];
} OdmShortText;

OdmShortText odm_count_text (guint64 count);

/* "1,204" in any locale. The text lasts until the end of the statement. */
#define ODM_COUNT(count) (odm_count_text (count).text)

/* ---- Front ends ----
 *
 * A message is worded for its reader when it is made, and nobody searches or rewrites it later, as
 * it may hold a user's path. The plugin and the Python module each link their own copy of the core,
 * so each copy has one front end. support/settings.h spells the settings for it. */

typedef enum {
  ODM_FRONT_END_GSTREAMER, /* the default; the command runs the elements, and shows their messages
                            */
  ODM_FRONT_END_PYTHON,
  ODM_N_FRONT_ENDS
} OdmFrontEnd;

/* Before any other call. */
void odm_set_front_end (OdmFrontEnd front_end);
OdmFrontEnd odm_get_front_end (void);

/* The ways out that differ by front end. */
typedef enum {
  ODM_ADVICE_QUERY_FIELDS,
  ODM_ADVICE_SAVED_HISTORY,
  ODM_ADVICE_CUT_FIXES,

  /* For a missing column. These are NULL where the user can do nothing to get it. */
  ODM_ADVICE_ADD_SOURCE,
  ODM_ADVICE_ADD_MATCHER,
  ODM_ADVICE_ADD_MATCH_LIST,
  ODM_ADVICE_ADD_REDUCER,
  ODM_ADVICE_ADD_MATCHER_AND_REDUCER,
  ODM_ADVICE_ADD_MODEL,
} OdmAdvice;

const char *odm_advice (OdmAdvice advice);

G_END_DECLS
