#include "adapt-state.h"

#include <sys/stat.h>

#include "console.h"
#include "engine.h"

struct AdaptState {
  const Service *service;
  char *path;
  OdmCancel *stop;
  OdmPool *pool;
  OdmTaskGroup *timer;
};

/* A failure is only a warning, since the service is as good as before, and so is the old file. */
static gboolean
save (const AdaptState *state)
{
  g_auto (GstOdmSharedModel) shared = engine_share_model (state->service->engine);
  g_autoptr (GError) error = NULL;
  if (!odm_adapter_save (shared.adapter, shared.model, state->path, &error))
    cli_console_complain ("warning: the state of --adapt was not saved: %s", error->message);
  return !error;
}

static gboolean
save_on_timer (G_GNUC_UNUSED gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const AdaptState *state = data;
  double interval = state->service->settings.save_every;
  g_autoptr (GTimer) timer = g_timer_new ();
  while (interval > 0
         && odm_sleep (MAX (interval - g_timer_elapsed (timer, NULL), 0), state->stop, NULL)) {
    if (g_timer_elapsed (timer, NULL) >= interval) {
      save (state);
      g_timer_start (timer);
    }
  }
  return TRUE;
}

AdaptState *
adapt_state_start (const Service *service, const char *folder, GError **error)
{
  if (!folder || !service->settings.adapt)
    return NULL;
  AdaptState *state = g_new (AdaptState, 1);
  *state = (AdaptState){ service, g_build_filename (folder, "adapt.state", NULL), odm_cancel_new (),
                         odm_pool_new ("odm-save", 1), NULL };
  g_auto (GstOdmSharedModel) shared = engine_share_model (service->engine);
  g_autoptr (GError) cause = NULL;
  if (!odm_adapter_load (shared.adapter, shared.model, state->path, &cause)
      && !g_error_matches (cause, G_FILE_ERROR, G_FILE_ERROR_NOENT))
    cli_console_complain ("warning: %s, so --adapt starts afresh", cause->message);
  state->timer = odm_pool_start (state->pool, 1, save_on_timer, state, NULL, error);
  return state;
}

gboolean
adapt_state_stop (AdaptState *state)
{
  if (!state)
    return TRUE;
  odm_cancel_request (state->stop);
  odm_task_group_finish (state->timer, NULL);
  return save (state);
}

gint64
adapt_state_get_last_save (const AdaptState *state)
{
  struct stat status;
  return state && stat (state->path, &status) == 0 ? status.st_mtime : 0;
}
