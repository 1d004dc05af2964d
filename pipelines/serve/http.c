#include "http.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "batch/text.h"
#include "engine.h"
#include "metrics.h"
#include "peer-stream.h"

#define LARGEST_BODY ((gsize) 16 << 20)
#define MOST_CONNECTIONS 512

/* Closing a socket that has unread bytes resets it, and the caller may then miss our refusal. So up
 * to this many stay open for a moment. */
#define MOST_LINGERING 256
#define LINGER (2 * G_TIME_SPAN_SECOND)

#define SWEEP_MILLISECONDS 250

struct Http {
  Service *service;
  GSocketService *listener;
  SoupServer *server;
  char *address;
  GTimeSpan timeout;
  GQueue connections;
  guint n_lingering;
};

/* It lives as long as its stream. */
typedef struct {
  GList link;
  Http *http;
  GSocketConnection *stream;
  Request *request; /* NULL between requests */
  gint64 deadline;
  gboolean is_ours; /* libsoup never got it */
  gboolean is_refused;
} Connection;

/* ---- Refusing ---- */

/* libsoup would first read the whole body. */
static void
refuse (Connection *connection, guint status, const char *code, const char *message)
{
  GSocket *socket = g_socket_connection_get_socket (connection->stream);
  g_autofree char *body = g_strdup_printf ("{\"code\":\"%s\",\"message\":\"%s\"}\n", code, message);
  g_autofree char *reply =
      g_strdup_printf ("HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: "
                       "application/json\r\nContent-Length: %zu\r\n\r\n%s",
                       status, soup_status_get_phrase (status), strlen (body), body);
  g_socket_send_with_blocking (socket, reply, strlen (reply), FALSE, NULL, NULL);
  g_socket_shutdown (socket, FALSE, TRUE, NULL);
  connection->is_refused = TRUE;
  connection->deadline = g_get_monotonic_time () + LINGER;
  metrics_count_request (
      connection->http->service->metrics,
      &(Request){ .route = connection->request ? connection->request->route : ROUTE_OTHER,
                  .status = status });
  if (connection->request) {
    SoupMessageBody *rest = soup_server_message_get_request_body (connection->request->message);
    soup_message_body_set_accumulate (rest, FALSE);
    soup_server_message_set_status (connection->request->message, status, NULL);
  }
}

static void
hold_body (Connection *connection, gsize n_bytes)
{
  if (connection->is_refused)
    return;
  if (n_bytes > LARGEST_BODY - connection->request->n_bytes_held)
    refuse (connection, SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "TooBig",
            "a body may have 16 MiB; send the trips in parts");
  else if (!request_hold (connection->request, n_bytes)
           && connection->request->n_bytes_held > LARGEST_BODY / 1024)
    refuse (connection, SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy",
            "too many large requests are under way; try again soon");
}

/* ---- A request ---- */

/* NULL once it has closed. */
static Connection *
find_connection (SoupServerMessage *message)
{
  GSocketAddress *peer = soup_server_message_get_remote_address (message);
  return peer ? g_object_get_data (G_OBJECT (peer), "connection") : NULL;
}

static Route
find_route (const char *path)
{
  if (g_str_equal (path, "/") || g_str_has_prefix (path, "/map/"))
    return ROUTE_MAP;
  return g_str_equal (path, "/trips")        ? ROUTE_TRIPS
         : g_str_has_prefix (path, "/table") ? ROUTE_TABLE
         : g_str_equal (path, "/metrics")    ? ROUTE_METRICS
         : g_str_equal (path, "/health")     ? ROUTE_HEALTH
                                             : ROUTE_OTHER;
}

static void
on_chunk (SoupServerMessage *message, GBytes *chunk, G_GNUC_UNUSED gpointer data)
{
  hold_body (find_connection (message), g_bytes_get_size (chunk));
}

static void
on_finished (SoupServerMessage *message, Request *request)
{
  Connection *connection = find_connection (message);
  request->is_gone = TRUE;
  if (connection && connection->request == request) {
    connection->request = NULL;
    connection->deadline = g_get_monotonic_time () + connection->http->timeout;
  }
}

static void
on_headers (G_GNUC_UNUSED SoupServer *server, SoupServerMessage *message,
            G_GNUC_UNUSED const char *path, G_GNUC_UNUSED GHashTable *query, gpointer data)
{
  const Http *http = data;
  Connection *connection = find_connection (message);
  SoupMessageHeaders *headers = soup_server_message_get_request_headers (message);
  Request *request = connection->request = request_new (http->service, message);
  request->route = find_route (request->path);
  connection->deadline = g_get_monotonic_time () + http->timeout;
  g_signal_connect (message, "finished", G_CALLBACK (on_finished), request);
  if (soup_message_headers_get_encoding (headers) == SOUP_ENCODING_CONTENT_LENGTH)
    hold_body (connection, (gsize) soup_message_headers_get_content_length (headers));
  else if (soup_message_headers_get_encoding (headers) != SOUP_ENCODING_NONE)
    g_signal_connect (message, "got-chunk", G_CALLBACK (on_chunk), NULL);
}

static gboolean
check_request (Request *request)
{
  const char *method = soup_server_message_get_method (request->message);
  gboolean is_post = request->route == ROUTE_TRIPS;
  if (request->route == ROUTE_OTHER && g_regex_match_simple ("^/\\w+/v\\d+/", request->path, 0, 0))
    return request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidService",
                         "of OSRM's services there is only table");
  if (request->route == ROUTE_OTHER)
    return request_fail (request, SOUP_STATUS_NOT_FOUND, "InvalidUrl",
                         "there are /trips, /table/v1, /metrics, /health, and the map at /");
  if (is_post ? method != SOUP_METHOD_POST
              : method != SOUP_METHOD_GET && method != SOUP_METHOD_HEAD)
    return request_fail (request, SOUP_STATUS_METHOD_NOT_ALLOWED, "InvalidMethod",
                         "this route takes %s", is_post ? "POST" : "GET");
  if (request->route != ROUTE_METRICS
      && (request->service->is_stopping || !engine_is_ready (request->service->engine)))
    return request_fail (request, SOUP_STATUS_SERVICE_UNAVAILABLE, "NotReady", "the service is %s",
                         request->service->is_stopping ? "stopping" : "still loading");
  return TRUE;
}

static void
serve_health (Request *request)
{
  odm_print_word (&request->reply, "{\"code\":\"Ok\"}\n");
  request_finish (request);
}

static void
on_request (G_GNUC_UNUSED SoupServer *server, SoupServerMessage *message,
            G_GNUC_UNUSED const char *path, G_GNUC_UNUSED GHashTable *query,
            G_GNUC_UNUSED gpointer data)
{
  static void (*const routes[]) (Request *) = { serve_trips, serve_table, serve_metrics,
                                                serve_health, serve_map };
  Request *request = find_connection (message)->request;
  request_begin (request);
  if (check_request (request))
    routes[request->route](request);
  else
    request_finish (request);
}

/* ---- Connections ---- */

static void
on_closed (gpointer peer, G_GNUC_UNUSED GObject *stream)
{
  Connection *connection = g_object_steal_data (peer, "connection");
  g_queue_unlink (&connection->http->connections, &connection->link);
  g_free (connection);
  g_object_unref (peer);
}

/* A message knows its peer's address, and so leads to its connection. */
static gboolean
on_incoming (G_GNUC_UNUSED GSocketService *listener, GSocketConnection *stream,
             G_GNUC_UNUSED GObject *source, Http *http)
{
  g_autoptr (GSocketAddress) own = g_socket_connection_get_local_address (stream, NULL);
  GSocketAddress *peer =
      g_socket_get_remote_address (g_socket_connection_get_socket (stream), NULL);
  if (!peer)
    return TRUE;
  Connection *connection = g_new (Connection, 1);
  *connection = (Connection){
    { .data = connection }, http, stream, .deadline = g_get_monotonic_time () + http->timeout
  };
  g_object_set_data (G_OBJECT (peer), "connection", connection);
  g_object_weak_ref (G_OBJECT (stream), on_closed, peer);
  g_queue_push_tail_link (&http->connections, &connection->link);
  g_socket_set_option (g_socket_connection_get_socket (stream), IPPROTO_TCP, TCP_NODELAY, TRUE,
                       NULL);
  if (http->connections.length - http->n_lingering <= MOST_CONNECTIONS) {
    g_autoptr (GIOStream) seen = peer_stream_new (stream, &connection->request);
    soup_server_accept_iostream (http->server, seen, own, peer, NULL);
    return TRUE;
  }
  refuse (connection, SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy",
          "there are " G_STRINGIFY (MOST_CONNECTIONS) " connections already; try again soon");
  if ((connection->is_ours = http->n_lingering < MOST_LINGERING)) {
    http->n_lingering++;
    g_object_ref (stream);
  }
  return TRUE;
}

/* The time that we take to answer does not count. */
static gboolean
close_overdue (gpointer data)
{
  Http *http = data;
  gint64 now = g_get_monotonic_time ();
  for (GList *link = http->connections.head, *next; link; link = next) {
    Connection *connection = link->data;
    next = link->next;
    if (connection->request && connection->request->is_waiting) {
      connection->deadline = now + http->timeout;
    } else if (now > connection->deadline && connection->is_ours) {
      http->n_lingering--;
      g_object_unref (connection->stream);
    } else if (now > connection->deadline) {
      g_socket_shutdown (g_socket_connection_get_socket (connection->stream), TRUE, TRUE, NULL);
    }
  }
  return G_SOURCE_CONTINUE;
}

static GSocket *
open_socket (GSocketAddress *address, GError **error)
{
  g_autoptr (GSocket) socket = g_socket_new (g_socket_address_get_family (address),
                                             G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);
  if (socket)
    g_socket_set_listen_backlog (socket, MOST_CONNECTIONS);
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

Http *
http_new (Service *service, GInetSocketAddress *address, double timeout, GError **error)
{
  g_autoptr (GSocket) socket = open_socket (G_SOCKET_ADDRESS (address), error);
  g_autoptr (GSocketAddress) bound = socket ? g_socket_get_local_address (socket, error) : NULL;
  g_autoptr (GSocketService) listener = g_socket_service_new ();
  g_autoptr (SoupServer) server = soup_server_new ("raw-paths", TRUE, NULL);
  if (!bound || !listen_in_name_only (server, socket, error)
      || !g_socket_listener_add_socket (G_SOCKET_LISTENER (listener), socket, NULL, error))
    return NULL;
  Http *http = g_new (Http, 1);
  *http = (Http){ service, g_steal_pointer (&listener), g_steal_pointer (&server),
                  g_socket_connectable_to_string (G_SOCKET_CONNECTABLE (bound)),
                  .timeout = (GTimeSpan) (timeout * G_TIME_SPAN_SECOND) };
  soup_server_add_early_handler (http->server, NULL, on_headers, http, NULL);
  soup_server_add_handler (http->server, NULL, on_request, NULL, NULL);
  g_signal_connect (http->listener, "incoming", G_CALLBACK (on_incoming), http);
  g_timeout_add (SWEEP_MILLISECONDS, close_overdue, http);
  return http;
}

const char *
http_get_address (const Http *http)
{
  return http->address;
}

void
http_close (Http *http)
{
  g_socket_service_stop (http->listener);
  g_socket_listener_close (G_SOCKET_LISTENER (http->listener));
}
