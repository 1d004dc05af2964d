/* odmatch-serve, which `odmatch serve` runs: its options, its signals, and its end. What lives as
 * long as the process is never freed. */
#include <glib-unix.h>
#include <stdio.h>

#include "adapt-state.h"
#include "batcher.h"
#include "console.h"
#include "engine.h"
#include "failure.h"
#include "hosts.h"
#include "http.h"
#include "listener.h"
#include "metrics.h"
#include "plugin.h"
#include "run.h"

#define USUAL_ADDRESS "127.0.0.1:8750"
#define USUAL_TIMEOUT 30
#define SHORTEST_TOKEN 16
#define SLOW_THREADS 4

/* How long the requests under way get to finish at a stop. */
#define GRACE (10 * G_TIME_SPAN_SECOND)

typedef struct {
  Service service;
  GError *failure;
  GstMessage *error_message; /* the pipeline's first; atomic */
  gboolean wants_reload;
  OdmPool *reloader;
  OdmTaskGroup *reloading;
} Program;

/* ---- Options ---- */

static GInetSocketAddress *
parse_address (const char *text, GError **error)
{
  const char *colon = strrchr (text, ':');
  g_autofree char *host = colon ? g_strndup (text, (gsize) (colon - text)) : NULL;
  guint64 port;
  GSocketAddress *address = NULL;
  if (colon && g_ascii_string_to_unsigned (colon + 1, 10, 0, G_MAXUINT16, &port, NULL))
    address = g_inet_socket_address_new_from_string (
        g_str_equal (host, "localhost") ? "127.0.0.1" : g_strstrip (g_strdelimit (host, "[]", ' ')),
        (guint) port);
  if (!address)
    odm_fail (error, ODM_JOB_ERROR_SETTINGS,
              "--listen takes an IP address and a port, like " USUAL_ADDRESS
              " or [::1]:8750, not '%s'",
              text);
  return (GInetSocketAddress *) address;
}

static gboolean
read_token (Service *service, const char *path, GError **error)
{
  g_autofree char *token = NULL;
  if (!g_file_get_contents (path, &token, NULL, error))
    return FALSE;
  service->token_digest = g_compute_checksum_for_string (G_CHECKSUM_SHA256, g_strstrip (token), -1);
  return strlen (token) >= SHORTEST_TOKEN
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s: a token needs %d characters or more; openssl rand -hex 16 makes one",
                      path, SHORTEST_TOKEN);
}

/* On another address, whoever can reach it may ask anyway. */
static gboolean
read_hosts (Service *service, const char *names, GInetSocketAddress *address, GError **error)
{
  return (!names && !g_inet_address_get_is_loopback (g_inet_socket_address_get_address (address)))
         || (service->hosts = hosts_parse (names, error));
}

static gboolean
check_arguments (const CliArguments *arguments, const OdmSettings *settings,
                 GInetSocketAddress *address, GError **error)
{
  const char *fault = NULL;
  if (arguments->files->len > 0)
    fault = "serve takes no files of its own; name them with --model or --history";
  else if (!settings->model && !settings->learn && arguments->histories->len == 0)
    fault = "there is nothing to answer from; give --model, --history or --learn";
  else if (!settings->learn && !settings->adapt && cli_arguments_get (arguments, "state"))
    fault = "--state keeps what --learn or --adapt learns; add one of them";
  else if (!settings->learn && settings->max_trips > 0)
    fault = "--max-trips is for the trips that --learn learns; add it";
  else if ((settings->learn || settings->adapt) && !cli_arguments_get (arguments, "token-file")
           && !g_inet_address_get_is_loopback (g_inet_socket_address_get_address (address)))
    fault = "on this address anyone could teach it wrong times; give --token-file";
  return !fault || odm_fail (error, ODM_JOB_ERROR_SETTINGS, "%s", fault);
}

/* ---- Events ---- */

/* On any thread, so that the warnings of the last save are not lost. */
static GstBusSyncReply
hear (G_GNUC_UNUSED GstBus *bus, GstMessage *message, gpointer data)
{
  Program *program = data;
  g_autoptr (GError) warning = NULL;
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
    g_atomic_pointer_compare_and_exchange (&program->error_message, NULL,
                                           gst_message_ref (message));
  if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning (message, &warning, NULL);
    cli_console_complain ("warning: %s", warning->message);
  }
  gst_message_unref (message);
  return GST_BUS_DROP;
}

static gboolean
set_flag (gpointer flag)
{
  *(gboolean *) flag = TRUE;
  return G_SOURCE_CONTINUE;
}

static gboolean
reload (G_GNUC_UNUSED gsize task, gpointer engine, G_GNUC_UNUSED GError **error)
{
  if (engine_reload (engine))
    cli_console_complain ("reloaded");
  return TRUE;
}

/* A SIGHUP during a reload asks for one more after it. */
static void
reload_if_due (Program *program)
{
  if (!program->wants_reload
      || (program->reloading && !odm_task_group_wait (program->reloading, 0)))
    return;
  odm_task_group_finish (program->reloading, NULL);
  program->reloading =
      odm_pool_start (program->reloader, 1, reload, program->service.engine, NULL, NULL);
  program->wants_reload = !program->reloading;
}

/* ---- Running ---- */

static gboolean
open_service (Program *program, const CliArguments *arguments, GError **error)
{
  Service *service = &program->service;
  const char *listen = cli_arguments_get (arguments, "listen"),
             *token = cli_arguments_get (arguments, "token-file"),
             *timeout = cli_arguments_get (arguments, "timeout");
  double seconds = USUAL_TIMEOUT;
  if (timeout && !(odm_parse_age (timeout, &seconds) && seconds > 0 && seconds <= ODM_DAY))
    return odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                     "--timeout takes seconds above 0, up to a day, not '%s'", timeout);
  g_autoptr (GInetSocketAddress) address = parse_address (listen ? listen : USUAL_ADDRESS, error);
  service->settings = cli_arguments_to_settings (arguments);
  service->timeout = (GTimeSpan) (seconds * G_TIME_SPAN_SECOND);
  service->metrics = metrics_new ();
  service->slow_pool = odm_pool_new ("odm-request", SLOW_THREADS);
  program->reloader = odm_pool_new ("odm-reload", 1);
  g_autoptr (SoupServer) server = http_new_server (service);
  return address && check_arguments (arguments, &service->settings, address, error)
         && read_hosts (service, cli_arguments_get (arguments, "allow-host"), address, error)
         && (!token || read_token (service, token, error)) && cli_plugin_load (error)
         && (service->listener = listener_new (service, server, address, error))
         && (service->batcher = batcher_new (service, error))
         && (service->engine =
                 engine_new (arguments, batcher_take_answers, service->batcher, error));
}

static void
run (Program *program, const CliArguments *arguments)
{
  Service *service = &program->service;
  /* It wakes the loop, which then looks at what other threads have done. */
  g_timeout_add (50, set_flag, &(gboolean){ FALSE });
  if (engine_start (service->engine, hear, program)) {
    service->adapt_state =
        adapt_state_start (service, cli_arguments_get (arguments, "state"), &program->failure);
    if (!program->failure)
      batcher_start (service->batcher, &program->failure);
  }
  for (gboolean was_ready = FALSE; !program->failure && !service->is_stopping;
       g_main_context_iteration (NULL, TRUE)) {
    if (!was_ready && (was_ready = engine_is_ready (service->engine)))
      cli_console_complain ("serving at http://%s/", listener_get_address (service->listener));
    if (g_atomic_pointer_get (&program->error_message))
      cli_take_error (program->error_message, &program->failure);
    if (was_ready)
      reload_if_due (program);
  }
  listener_close (service->listener);
  for (gint64 end = g_get_monotonic_time () + GRACE;
       !program->failure && service->n_open > 0 && g_get_monotonic_time () < end;)
    g_main_context_iteration (NULL, TRUE);
  gboolean is_saved = adapt_state_stop (service->adapt_state);
  is_saved = engine_stop (service->engine) && is_saved;
  if (!is_saved && !program->failure)
    odm_fail (&program->failure, ODM_JOB_ERROR_WRITE, "the state could not be saved");
}

int
main (int argc, char **argv)
{
  static Program program;
  g_unix_signal_add (SIGTERM, set_flag, &program.service.is_stopping);
  g_unix_signal_add (SIGINT, set_flag, &program.service.is_stopping);
  g_unix_signal_add (SIGHUP, set_flag, &program.wants_reload);
  const CliArguments *arguments = cli_arguments_parse (&cli_serve, argc, argv, &program.failure);
  if (arguments && open_service (&program, arguments, &program.failure))
    run (&program, arguments);
  /* Other threads may still be at work, and must not see the libraries wound up. */
  _exit (program.failure ? cli_report_failure (&cli_serve, program.failure) : EXIT_SUCCESS);
}
