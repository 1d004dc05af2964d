#include "listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include "console.h"
#include "peer-stream.h"

#define MOST_CONNECTIONS 512

/* Closing a socket that has unread bytes resets it, and the caller may then miss our refusal. So
 * it stays open for a moment, and what comes is thrown away. */
#define LINGER (2 * G_TIME_SPAN_SECOND)

#define SWEEP_MILLISECONDS 50
#define BETWEEN_COMPLAINTS G_TIME_SPAN_MINUTE

struct Listener {
  Service *service;
  SoupServer *server;
  GSocket *socket;
  char *address;
  guint accepting; /* its source; 0 from a failure until the next sweep */
  gint64 next_complaint;
  guint most_served;
  GQueue served, lingering; /* Peers */
};

/* Calls `ready` with the socket and the data. */
static guint
watch (GSocket *socket, GSocketSourceFunc ready, gpointer data)
{
  g_autoptr (GSource) source = g_socket_create_source (socket, G_IO_IN, NULL);
  g_source_set_callback (source, G_SOURCE_FUNC (ready), data, NULL);
  return g_source_attach (source, NULL);
}

/* ---- The end of a connection ---- */

static void
free_peer (Peer *peer)
{
  g_socket_close (peer->socket, NULL);
  g_object_unref (peer->connection);
  g_free (peer);
}

static gboolean
drain (GSocket *socket, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
  static char waste[1 << 16];
  Peer *peer = data;
  if (g_socket_receive_with_blocking (socket, waste, sizeof waste, FALSE, NULL, NULL) > 0
      && g_get_monotonic_time () < peer->deadline)
    return G_SOURCE_CONTINUE;
  g_queue_unlink (&peer->service->listener->lingering, &peer->link);
  free_peer (peer);
  return G_SOURCE_REMOVE;
}

static void
close_peer (Listener *listener, Peer *peer)
{
  if (!peer->is_refused || listener->lingering.length >= listener->most_served / 4) {
    free_peer (peer);
    return;
  }
  g_socket_shutdown (peer->socket, FALSE, TRUE, NULL);
  peer->deadline = g_get_monotonic_time () + LINGER;
  g_queue_push_tail_link (&listener->lingering, &peer->link);
  watch (peer->socket, drain, peer);
}

static void
on_let_go (gpointer address, G_GNUC_UNUSED GObject *stream)
{
  Peer *peer = g_object_steal_data (address, "peer");
  Listener *listener = peer->service->listener;
  g_object_unref (address);
  g_queue_unlink (&listener->served, &peer->link);
  peer_explain_silence (peer);
  close_peer (listener, peer);
}

/* ---- Accepting ---- */

/* A message knows its caller's address, and so leads to its peer. */
Peer *
listener_find_peer (SoupServerMessage *message)
{
  GSocketAddress *address = soup_server_message_get_remote_address (message);
  return address ? g_object_get_data (G_OBJECT (address), "peer") : NULL;
}

static void
welcome (Listener *listener, GSocket *socket)
{
  g_autoptr (GSocketAddress) own = g_socket_get_local_address (socket, NULL),
                             remote = g_socket_get_remote_address (socket, NULL);
  if (!own || !remote)
    return;
  Peer *peer = g_new (Peer, 1);
  *peer = (Peer){ { .data = peer },
                  listener->service,
                  g_socket_connection_factory_create_connection (socket),
                  socket,
                  .deadline = g_get_monotonic_time () + listener->service->timeout };
  if (listener->served.length >= listener->most_served) {
    g_autofree char *message =
        g_strdup_printf ("there are %u connections already; try again soon", listener->most_served);
    peer_refuse (peer, SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy", message);
    close_peer (listener, peer);
    return;
  }
  g_autoptr (GIOStream) stream = peer_stream_new (peer);
  g_socket_set_option (socket, IPPROTO_TCP, TCP_NODELAY, TRUE, NULL);
  g_object_set_data (G_OBJECT (remote), "peer", peer);
  g_object_weak_ref (G_OBJECT (stream), on_let_go, g_object_ref (remote));
  g_queue_push_tail_link (&listener->served, &peer->link);
  soup_server_accept_iostream (listener->server, stream, own, remote, NULL);
}

/* After a failure the caller is still in the backlog, so trying again at once would spin. */
static gboolean
accept_next (GSocket *listening, G_GNUC_UNUSED GIOCondition condition, gpointer data)
{
  Listener *listener = data;
  g_autoptr (GError) error = NULL;
  g_autoptr (GSocket) socket = g_socket_accept (listening, NULL, &error);
  if (socket)
    welcome (listener, socket);
  if (socket || g_error_matches (error, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK))
    return G_SOURCE_CONTINUE;
  if (g_get_monotonic_time () >= listener->next_complaint) {
    cli_console_complain ("warning: new callers have to wait: %s", error->message);
    listener->next_complaint = g_get_monotonic_time () + BETWEEN_COMPLAINTS;
  }
  listener->accepting = 0;
  return G_SOURCE_REMOVE;
}

/* ---- Watching ---- */

/* The time that we take to answer does not count. Shutting a socket down wakes its reader. */
static void
look_at (Peer *peer, gint64 now)
{
  if (peer->request && peer->request->is_waiting) {
    peer->deadline = now + peer->service->timeout;
    if (peer_has_left (peer))
      odm_cancel_request (peer->request->abandoned);
  } else if (now > peer->deadline) {
    if (peer->unanswered.n_bytes > 0 && !(peer->request && peer->request->start))
      peer_refuse (peer, SOUP_STATUS_REQUEST_TIMEOUT, "Timeout",
                   "the request took longer to arrive than --timeout allows");
    g_socket_shutdown (peer->socket, TRUE, TRUE, NULL);
  }
}

static gboolean
sweep (gpointer data)
{
  Listener *listener = data;
  gint64 now = g_get_monotonic_time ();
  for (const GList *link = listener->served.head; link; link = link->next)
    look_at (link->data, now);
  for (const GList *link = listener->lingering.head; link; link = link->next)
    look_at (link->data, now);
  if (!listener->accepting && !g_socket_is_closed (listener->socket))
    listener->accepting = watch (listener->socket, accept_next, listener);
  return G_SOURCE_CONTINUE;
}

/* ---- Listening ---- */

static GSocket *
open_socket (GSocketAddress *address, GError **error)
{
  g_autoptr (GSocket) socket = g_socket_new (g_socket_address_get_family (address),
                                             G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
  if (socket)
    g_object_set (socket, "listen-backlog", MOST_CONNECTIONS, "blocking", FALSE, NULL);
  return socket && g_socket_bind (socket, address, TRUE, error) && g_socket_listen (socket, error)
             ? g_steal_pointer (&socket)
             : NULL;
}

/* libsoup keeps connections alive only while it listens, but we must accept them ourselves to count
 * and time them. So it listens in a context that never runs. */
static gboolean
listen_in_name_only (SoupServer *server, GSocket *socket, GError **error)
{
  GMainContext *idle = g_main_context_new ();
  g_main_context_push_thread_default (idle);
  gboolean listens = soup_server_listen_socket (server, socket, 0, error);
  g_main_context_pop_thread_default (idle);
  return listens;
}

Listener *
listener_new (Service *service, SoupServer *server, GInetSocketAddress *address, GError **error)
{
  g_autoptr (GSocket) socket = open_socket (G_SOCKET_ADDRESS (address), error);
  g_autoptr (GSocketAddress) bound = socket ? g_socket_get_local_address (socket, error) : NULL;
  if (!bound || !listen_in_name_only (server, socket, error))
    return NULL;
  /* Callers must not take the descriptors that a save or a reload needs. */
  struct rlimit descriptors;
  getrlimit (RLIMIT_NOFILE, &descriptors);
  Listener *listener = g_new (Listener, 1);
  *listener = (Listener){ service, g_object_ref (server), g_steal_pointer (&socket),
                          g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (bound)),
                          .most_served = (guint) MIN (MOST_CONNECTIONS, descriptors.rlim_cur / 2) };
  listener->accepting = watch (listener->socket, accept_next, listener);
  g_timeout_add (SWEEP_MILLISECONDS, sweep, listener);
  return listener;
}

const char *
listener_get_address (const Listener *listener)
{
  return listener->address;
}

void
listener_close (Listener *listener)
{
  g_clear_handle_id (&listener->accepting, g_source_remove);
  g_socket_close (listener->socket, NULL);
}
