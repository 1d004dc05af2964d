/* Stops long work from another thread, and waits that it ends at once.
 *
 * A function that takes an OdmCancel also takes NULL, which is never cancelled. */
#pragma once

#include "support/error.h"

G_BEGIN_DECLS

typedef struct OdmCancel OdmCancel;

OdmCancel *odm_cancel_new (void);
void odm_cancel_free (OdmCancel *cancel);

void odm_cancel_request (OdmCancel *cancel);
void odm_cancel_reset (OdmCancel *cancel);
gboolean odm_is_cancelled (OdmCancel *cancel);

/* Fails with ODM_JOB_ERROR_CANCELLED after a request. */
gboolean odm_cancel_check (OdmCancel *cancel, GError **error);

/* Lets a request wake a wait. Add the watch, and only then look at odm_is_cancelled. `wake` runs on
 * the requesting thread, so add and remove the watch without any lock that `wake` takes. */
typedef struct {
  void (*wake) (gpointer data);
  gpointer data;
  GList link; /* private */
} OdmCancelWatch;

void odm_cancel_add_watch (OdmCancel *cancel, OdmCancelWatch *watch);
void odm_cancel_remove_watch (OdmCancel *cancel, OdmCancelWatch *watch);

/* Also returns when the other end has gone. Fails only if it is cancelled. */
gboolean odm_wait_for_fd (int fd, GIOCondition condition, OdmCancel *cancel, GError **error);

/* Sleeps for about that long, or for a second if that is less. Fails only if it is cancelled. */
gboolean odm_sleep (double seconds, OdmCancel *cancel, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmCancel, odm_cancel_free)

G_END_DECLS
