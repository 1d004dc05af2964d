#include "http.h"

#include "batch/text.h"
#include "engine.h"
#include "hosts.h"
#include "listener.h"

#define LARGEST_BODY ((gsize) 16 << 20)

/* ---- While a request arrives ---- */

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
refuse_size (Peer *peer)
{
  peer_refuse (peer, SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "TooBig",
               "a body may have 16 MiB; send the trips in parts");
}

/* Only bytes that have come count as held. libsoup would keep each chunk by itself, at a hundred
 * bytes for a chunk of one. */
static void
on_chunk (SoupServerMessage *message, GBytes *chunk, Request *request)
{
  gsize size = g_bytes_get_size (chunk);
  if (request->body.size + size > LARGEST_BODY)
    refuse_size (listener_find_peer (message));
  else if (!request_hold (request, size) && request->body.size + size > SMALL_BODY)
    peer_refuse (listener_find_peer (message), SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy",
                 TOO_MANY_LARGE);
  else
    odm_bytes_append (&request->body, g_bytes_get_data (chunk, NULL), size);
}

static void
on_finished (SoupServerMessage *message, Request *request)
{
  Peer *peer = listener_find_peer (message);
  request->is_gone = TRUE;
  if (peer && peer->request == request) {
    peer->request = NULL;
    peer->deadline = g_get_monotonic_time () + peer->service->timeout;
  }
}

/* libsoup takes "-1" for a length, and the last of several. */
static void
check_length (Peer *peer, SoupMessageHeaders *headers)
{
  const char *length = soup_message_headers_get_list (headers, "Content-Length");
  if (length && (!*length || length[strspn (length, "0123456789")]))
    peer_refuse (peer, SOUP_STATUS_BAD_REQUEST, "InvalidValue",
                 "Content-Length takes one number of bytes");
  else if (length && g_ascii_strtoull (length, NULL, 10) > LARGEST_BODY)
    refuse_size (peer);
}

static void
on_headers (SoupServerMessage *message, Service *service)
{
  Peer *peer = listener_find_peer (message);
  SoupMessageHeaders *headers = soup_server_message_get_request_headers (message);
  Request *request = peer->request = request_new (service, message);
  peer->unanswered.route = request->route = find_route (request->path);
  peer->unanswered.has_head = TRUE;
  peer->deadline = g_get_monotonic_time () + service->timeout;
  soup_message_body_set_accumulate (soup_server_message_get_request_body (message), FALSE);
  g_signal_connect (message, "got-chunk", G_CALLBACK (on_chunk), request);
  g_signal_connect (message, "finished", G_CALLBACK (on_finished), request);
  /* No reply is worth having in parts, and libsoup trusts their number and their bounds. */
  soup_message_headers_remove (headers, "Range");
  if (service->hosts && !hosts_allow (service->hosts, message))
    peer_refuse (peer, SOUP_STATUS_FORBIDDEN, "Forbidden",
                 "the Host header does not name this service; to call it by that name, start it "
                 "with --allow-host NAME");
  check_length (peer, headers);
  peer->unanswered.is_chunked =
      soup_message_headers_get_encoding (headers) == SOUP_ENCODING_CHUNKED;
  peer_check_chunks (peer);
  /* Or libsoup would go on to the body, with the length that it has taken. */
  if (peer->is_refused) {
    peer->request = NULL;
    g_object_unref (soup_server_message_steal_connection (message));
  }
}

/* An early handler would miss the requests that libsoup refuses, whose bodies it reads all the
 * same. */
static void
on_started (G_GNUC_UNUSED SoupServer *server, SoupServerMessage *message, Service *service)
{
  g_signal_connect (message, "got-headers", G_CALLBACK (on_headers), service);
}

/* ---- Once it has come whole ---- */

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
  Peer *peer = listener_find_peer (message);
  Request *request = peer->request;
  if (peer->is_refused)
    return;
  request_begin (request);
  if (check_request (request))
    routes[request->route](request);
  else
    request_finish (request);
}

SoupServer *
http_new_server (Service *service)
{
  SoupServer *server = soup_server_new ("raw-paths", TRUE, NULL);
  g_signal_connect (server, "request-started", G_CALLBACK (on_started), service);
  soup_server_add_handler (server, NULL, on_request, NULL, NULL);
  return server;
}
