#include "peer.h"

#include <poll.h>

#include "metrics.h"

#define STATUS_HEADERS_TOO_LARGE 431

/* libsoup takes 64 KiB, of which it may have read some with the request before. */
#define LONG_HEAD ((gsize) 48 << 10)

void
peer_refuse (Peer *peer, guint status, const char *code, const char *message)
{
  if (peer->is_refused)
    return;
  Request refusal = { .route = peer->unanswered.has_head ? peer->unanswered.route : ROUTE_OTHER };
  request_fail (&refusal, status, code, "%s", message);
  g_auto (OdmBytes) body = refusal.reply, reply = { 0 };
  print_formatted (&reply,
                   "HTTP/1.1 %u %s\r\nConnection: close\r\n%sContent-Type: application/json\r\n"
                   "Content-Length: %zu\r\n\r\n",
                   status,
                   status == STATUS_HEADERS_TOO_LARGE ? "Request Header Fields Too Large"
                                                      : soup_status_get_phrase (status),
                   status == SOUP_STATUS_SERVICE_UNAVAILABLE ? "Retry-After: 1\r\n" : "",
                   body.size);
  odm_bytes_append (&reply, body.data, body.size);
  g_socket_send_with_blocking (peer->socket, (const char *) reply.data, reply.size, FALSE, NULL,
                               NULL);
  peer->is_refused = TRUE;
  metrics_count_request (peer->service->metrics, &refusal);
}

void
peer_check_chunks (Peer *peer)
{
  if (peer->unanswered.is_chunked && peer->unanswered.chunks.place == CHUNKS_BROKEN)
    peer_refuse (peer, SOUP_STATUS_BAD_REQUEST, "InvalidValue",
                 "a chunk does not start with its size in bytes, so none of the body was used");
}

void
peer_explain_silence (Peer *peer)
{
  const struct Unanswered *unanswered = &peer->unanswered;
  if (unanswered->n_bytes == 0)
    return;
  if (peer->has_ended)
    peer_refuse (peer, SOUP_STATUS_BAD_REQUEST, "InvalidValue",
                 "the request broke off, so none of it was used; send it again");
  else if (unanswered->has_head || unanswered->n_bytes < LONG_HEAD)
    peer_refuse (peer, SOUP_STATUS_BAD_REQUEST, "InvalidValue",
                 "the request's URL, headers or chunks are not those of HTTP/1.1");
  else if (unanswered->n_first_line_bytes > unanswered->n_bytes / 2)
    peer_refuse (peer, SOUP_STATUS_REQUEST_URI_TOO_LONG, "TooBig",
                 "a URL and its headers may have 64 KiB; give fewer places or digits, or a "
                 "polyline, or use odmatch matrix");
  else
    peer_refuse (peer, STATUS_HEADERS_TOO_LARGE, "TooBig",
                 "a URL and its headers may have 64 KiB; send fewer headers");
}

/* A caller that has closed looks like one that has only stopped sending and still waits, until we
 * write: then the first resets the connection. Every reply starts alike, so one byte can go ahead.
 */
gboolean
peer_has_left (Peer *peer)
{
  struct pollfd state = { g_socket_get_fd (peer->socket), POLLRDHUP, 0 };
  if (poll (&state, 1, 0) == 1 && state.revents == POLLRDHUP && !peer->has_first_byte) {
    peer->has_first_byte =
        g_socket_send_with_blocking (peer->socket, "H", 1, FALSE, NULL, NULL) == 1;
    poll (&state, 1, 0);
  }
  return (state.revents & (POLLHUP | POLLERR)) != 0;
}
