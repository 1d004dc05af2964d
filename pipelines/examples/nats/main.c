/* An ingest service on NATS JetStream. It answers each trip on one subject with a message on
 * another, learns those that have finished, and goes on after a crash as if there had been none.
 *
 *   nats-ingest nats://HOST:PORT FOLDER neighbours=past max-trips=1000000
 *
 * Outside this tree: cc *.c $(pkg-config --cflags --libs gstreamer-app-1.0 libnats)
 */
#include <signal.h>
#include <stdlib.h>

#include "service.h"

#define ARGUMENTS "URL FOLDER [PROPERTY=VALUE...]"
#define RETRY_PAUSE (500 * G_TIME_SPAN_MILLISECOND)
#define MOST_SECONDS 1e6

static Settings settings = {
  .broker = { .trips = "trips",
              .answers = "answers",
              .consumer = "odmatch",
              .most_unacknowledged = 100000 },
  .columns = "order_id,depart,eta,estimate,basis,matches",
  .save_seconds = 10,
};
static double retry_seconds = 60;
static int must_stop; /* atomic */

static const GOptionEntry options[] = {
  { "trips", 0, 0, G_OPTION_ARG_STRING, &settings.broker.trips, "Read this (trips)", "SUBJECT" },
  { "answers", 0, 0, G_OPTION_ARG_STRING, &settings.broker.answers, "Publish on this (answers)",
    "SUBJECT" },
  { "consumer", 0, 0, G_OPTION_ARG_STRING, &settings.broker.consumer,
    "The durable consumer, which each start replaces (odmatch)", "NAME" },
  { "columns", 0, 0, G_OPTION_ARG_STRING, &settings.columns, "What an answer holds", "LIST" },
  { "save-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &settings.save_seconds,
    "Save and acknowledge this long after a message (10)", "S" },
  { "max-ack-pending", 0, 0, G_OPTION_ARG_INT, &settings.broker.most_unacknowledged,
    "Pause at so many unsaved messages, and save at half (100000)", "N" },
  { "retry-seconds", 0, 0, G_OPTION_ARG_DOUBLE, &retry_seconds,
    "Give up on a server that keeps failing for so long (60)", "S" },
  { 0 },
};

static gboolean
is_duration (double seconds)
{
  return seconds >= 0 && seconds <= MOST_SECONDS;
}

/* In a NATS subject, * stands for one word, and > for all that remain. */
static gboolean
covers (const char *pattern, const char *subject)
{
  g_auto (GStrv) wanted = g_strsplit (pattern, ".", -1), words = g_strsplit (subject, ".", -1);
  gsize i = 0;
  for (; wanted[i] && words[i] && !g_str_equal (wanted[i], ">"); i++)
    if (!g_str_equal (wanted[i], "*") && !g_str_equal (wanted[i], words[i]))
      return FALSE;
  return !wanted[i] == !words[i];
}

static const char *
find_mistake (int argc, char **argv)
{
  /* libnats would take an empty URL for a server on this machine. */
  if (argc < 3 || !*argv[1] || !*argv[2])
    return "the server's URL and a folder for checkpoints are required";
  for (int i = 3; i < argc; i++)
    if (!g_regex_match_simple ("^[a-z-]+=", argv[i], 0, 0))
      return "what follows the folder must be properties of odmatchgpu, such as max-trips=1000";
  if (covers (settings.broker.trips, settings.broker.answers))
    return "--trips and --answers must differ, or the service would answer its own answers";
  if (!is_duration (settings.save_seconds) || !is_duration (retry_seconds))
    return "seconds must be from 0 to 1000000";
  return settings.broker.most_unacknowledged < 1 ? "--max-ack-pending must be 1 or more" : NULL;
}

static gboolean
read_arguments (int *argc, char ***argv)
{
  g_autoptr (GOptionContext) context = g_option_context_new (ARGUMENTS);
  g_autoptr (GError) error = NULL;
  g_option_context_add_main_entries (context, options, NULL);
  const char *mistake = g_option_context_parse (context, argc, argv, &error)
                            ? find_mistake (*argc, *argv)
                            : error->message;
  if (mistake)
    g_printerr ("usage: nats-ingest [OPTION...] " ARGUMENTS "\n%s\n", mistake);
  return !mistake;
}

static void
request_stop (G_GNUC_UNUSED int number)
{
  g_atomic_int_set (&must_stop, TRUE);
}

/* A second signal of a kind ends the process at once, which is as safe as any crash. */
static void
handle_signals (void)
{
  struct sigaction stop = { .sa_handler = request_stop, .sa_flags = SA_RESTART | SA_RESETHAND };
  sigaction (SIGINT, &stop, NULL);
  sigaction (SIGTERM, &stop, NULL);
  sigaction (SIGPIPE, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
}

static gboolean
run_once (Checkpoints *checkpoints, gboolean *has_connected, GError **error)
{
  g_autoptr (Broker) broker =
      broker_open (&settings.broker, checkpoints->place.sequence, checkpoints->time, error);
  if (!broker)
    return FALSE;
  *has_connected = TRUE;
  g_printerr ("serving after message %" G_GUINT64_FORMAT "\n", checkpoints->place.sequence);
  return service_run (&settings, broker, checkpoints, &must_stop, error);
}

/* Trouble with the server is met like a crash: by starting again from the checkpoint. */
static gboolean
run (Checkpoints *checkpoints, GError **error)
{
  gboolean has_connected = FALSE;
  g_autoptr (GTimer) trouble = g_timer_new ();
  for (gboolean is_first = TRUE;; is_first = FALSE) {
    guint64 sequence = checkpoints->place.sequence;
    double start = g_timer_elapsed (trouble, NULL);
    if (run_once (checkpoints, &has_connected, error))
      return TRUE;
    if (is_first || checkpoints->place.sequence > sequence
        || g_timer_elapsed (trouble, NULL) - start > retry_seconds)
      g_timer_start (trouble);
    if (!has_connected || (*error)->domain != BROKER_ERROR || g_atomic_int_get (&must_stop)
        || g_timer_elapsed (trouble, NULL) >= retry_seconds)
      return FALSE;
    g_printerr ("warning: %s; trying again\n", (*error)->message);
    g_clear_error (error);
    g_usleep (RETRY_PAUSE);
  }
}

int
main (int argc, char **argv)
{
  if (!read_arguments (&argc, &argv))
    return 2;
  settings.broker.url = argv[1];
  settings.properties = argv + 3;
  handle_signals ();
  gst_init (NULL, NULL);
  g_autoptr (GError) error = NULL;
  g_autoptr (Checkpoints) checkpoints = checkpoints_open (argv[2], &error);
  if (!checkpoints || !run (checkpoints, &error)) {
    g_printerr ("nats-ingest: %s\n", error->message);
    return EXIT_FAILURE;
  }
  g_printerr ("stopped after message %" G_GUINT64_FORMAT "\n", checkpoints->place.sequence);
  return EXIT_SUCCESS;
}
