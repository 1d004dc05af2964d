#include "peer-stream.h"

#include "service.h"

#define BYTES_A_TURN ((gsize) 128 << 10)

static gssize
fail (GError **error, GIOErrorEnum code)
{
  g_set_error_literal (error, G_IO_ERROR, (gint) code, "the connection has no more");
  return -1;
}

/* ---- Reading ---- */

G_DECLARE_FINAL_TYPE (PeerInput, peer_input, PEER, INPUT, GFilterInputStream)

struct _PeerInput {
  GFilterInputStream parent;
  Peer *peer;
  gsize n_bytes_this_turn;
};

static GPollableInputStream *
get_input (GPollableInputStream *stream)
{
  return G_POLLABLE_INPUT_STREAM (G_FILTER_INPUT_STREAM (stream)->base_stream);
}

static gboolean
is_readable (GPollableInputStream *stream)
{
  return g_pollable_input_stream_is_readable (get_input (stream));
}

static GSource *
create_input_source (GPollableInputStream *stream, GCancellable *cancellable)
{
  g_autoptr (GSource) base = g_pollable_input_stream_create_source (get_input (stream), NULL);
  return g_pollable_source_new_full (stream, base, cancellable);
}

/* Empty lines may come between requests. The time for one starts with its first byte. */
static void
count_unanswered (Peer *peer, const char *bytes, gsize size)
{
  struct Unanswered *unanswered = &peer->unanswered;
  if (unanswered->n_bytes == 0 && !unanswered->has_head) {
    for (; size > 0 && (*bytes == '\r' || *bytes == '\n'); size--)
      bytes++;
    if (size > 0)
      peer->deadline = g_get_monotonic_time () + peer->service->timeout;
  }
  if (unanswered->n_first_line_bytes == unanswered->n_bytes) {
    const char *end = memchr (bytes, '\n', size);
    unanswered->n_first_line_bytes += end ? (gsize) (end - bytes) : size;
  }
  unanswered->n_bytes += size;
  chunks_follow (&unanswered->chunks, bytes, size);
}

static gssize
read_nonblocking (GPollableInputStream *stream, void *buffer, gsize size, GError **error)
{
  PeerInput *self = PEER_INPUT (stream);
  Peer *peer = self->peer;
  if (peer->request && (peer->has_ended || peer->is_refused))
    return fail (error, G_IO_ERROR_CONNECTION_CLOSED);
  if (peer->has_ended)
    return 0;
  if (self->n_bytes_this_turn >= BYTES_A_TURN) {
    self->n_bytes_this_turn = 0;
    return fail (error, G_IO_ERROR_WOULD_BLOCK);
  }
  g_autoptr (GError) cause = NULL;
  gssize n_read = g_socket_receive_with_blocking (peer->socket, buffer, size, FALSE, NULL, &cause);
  if (n_read > 0) {
    self->n_bytes_this_turn += (gsize) n_read;
    count_unanswered (peer, buffer, (gsize) n_read);
    peer_check_chunks (peer);
    return peer->is_refused && peer->request ? fail (error, G_IO_ERROR_CONNECTION_CLOSED) : n_read;
  }
  if (g_error_matches (cause, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK))
    return fail (error, G_IO_ERROR_WOULD_BLOCK);
  peer->has_ended = TRUE;
  if (peer->request)
    return fail (error, G_IO_ERROR_CONNECTION_CLOSED);
  /* The start of a request, which then breaks off. */
  *(char *) buffer = '?';
  return 1;
}

static void
input_interface_init (GPollableInputStreamInterface *interface)
{
  interface->is_readable = is_readable;
  interface->create_source = create_input_source;
  interface->read_nonblocking = read_nonblocking;
}

G_DEFINE_TYPE_WITH_CODE (PeerInput, peer_input, G_TYPE_FILTER_INPUT_STREAM,
                         G_IMPLEMENT_INTERFACE (G_TYPE_POLLABLE_INPUT_STREAM, input_interface_init))

static void
peer_input_class_init (G_GNUC_UNUSED PeerInputClass *klass)
{
}

static void
peer_input_init (G_GNUC_UNUSED PeerInput *self)
{
}

/* ---- Writing ---- */

G_DECLARE_FINAL_TYPE (PeerOutput, peer_output, PEER, OUTPUT, GFilterOutputStream)

struct _PeerOutput {
  GFilterOutputStream parent;
  Peer *peer;
};

static GPollableOutputStream *
get_output (GPollableOutputStream *stream)
{
  return G_POLLABLE_OUTPUT_STREAM (G_FILTER_OUTPUT_STREAM (stream)->base_stream);
}

static gboolean
is_writable (GPollableOutputStream *stream)
{
  return g_pollable_output_stream_is_writable (get_output (stream));
}

static GSource *
create_output_source (GPollableOutputStream *stream, GCancellable *cancellable)
{
  g_autoptr (GSource) base = g_pollable_output_stream_create_source (get_output (stream), NULL);
  return g_pollable_source_new_full (stream, base, cancellable);
}

static gssize
write_nonblocking (GPollableOutputStream *stream, const void *buffer, gsize size, GError **error)
{
  Peer *peer = PEER_OUTPUT (stream)->peer;
  /* Without a request, it would be a refusal that gives no reason. */
  if (peer->is_refused || !peer->request)
    return fail (error, G_IO_ERROR_CONNECTION_CLOSED);
  if (soup_server_message_get_status (peer->request->message) != SOUP_STATUS_CONTINUE)
    peer->unanswered = (struct Unanswered){ 0 };
  if (peer->has_first_byte) {
    peer->has_first_byte = FALSE;
    return 1;
  }
  return g_socket_send_with_blocking (peer->socket, buffer, size, FALSE, NULL, error);
}

static void
output_interface_init (GPollableOutputStreamInterface *interface)
{
  interface->is_writable = is_writable;
  interface->create_source = create_output_source;
  interface->write_nonblocking = write_nonblocking;
}

G_DEFINE_TYPE_WITH_CODE (PeerOutput, peer_output, G_TYPE_FILTER_OUTPUT_STREAM,
                         G_IMPLEMENT_INTERFACE (G_TYPE_POLLABLE_OUTPUT_STREAM,
                                                output_interface_init))

static void
peer_output_class_init (G_GNUC_UNUSED PeerOutputClass *klass)
{
}

static void
peer_output_init (G_GNUC_UNUSED PeerOutput *self)
{
}

GIOStream *
peer_stream_new (Peer *peer)
{
  GIOStream *base = G_IO_STREAM (peer->connection);
  g_autoptr (PeerInput) input = g_object_new (peer_input_get_type (), "base-stream",
                                              g_io_stream_get_input_stream (base), NULL);
  g_autoptr (PeerOutput) output = g_object_new (peer_output_get_type (), "base-stream",
                                                g_io_stream_get_output_stream (base), NULL);
  input->peer = output->peer = peer;
  return g_simple_io_stream_new (G_INPUT_STREAM (input), G_OUTPUT_STREAM (output));
}
