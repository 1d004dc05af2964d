#include "peer-stream.h"

G_DECLARE_FINAL_TYPE (PeerInput, peer_input, PEER, INPUT, GFilterInputStream)

struct _PeerInput {
  GFilterInputStream parent;
  GSocketConnection *connection;
  Request *const *request;
  gboolean has_ended;
};

static GPollableInputStream *
get_base (GPollableInputStream *stream)
{
  return G_POLLABLE_INPUT_STREAM (G_FILTER_INPUT_STREAM (stream)->base_stream);
}

static gboolean
is_readable (GPollableInputStream *stream)
{
  return g_pollable_input_stream_is_readable (get_base (stream));
}

static GSource *
create_source (GPollableInputStream *stream, GCancellable *cancellable)
{
  g_autoptr (GSource) base = g_pollable_input_stream_create_source (get_base (stream), NULL);
  return g_pollable_source_new_full (stream, base, cancellable);
}

static gssize
read_nonblocking (GPollableInputStream *stream, void *buffer, gsize size, GError **error)
{
  PeerInput *self = PEER_INPUT (stream);
  GError *cause = NULL;
  gssize n_read =
      g_pollable_input_stream_read_nonblocking (get_base (stream), buffer, size, NULL, &cause);
  if (n_read > 0 || *self->request || self->has_ended
      || g_error_matches (cause, G_IO_ERROR, G_IO_ERROR_WOULD_BLOCK)) {
    if (cause)
      g_propagate_error (error, cause);
    return n_read;
  }
  g_clear_error (&cause);
  g_socket_shutdown (g_socket_connection_get_socket (self->connection), TRUE, TRUE, NULL);
  self->has_ended = TRUE;
  *(char *) buffer = '?';
  return 1;
}

static void
pollable_init (GPollableInputStreamInterface *interface)
{
  interface->is_readable = is_readable;
  interface->create_source = create_source;
  interface->read_nonblocking = read_nonblocking;
}

G_DEFINE_TYPE_WITH_CODE (PeerInput, peer_input, G_TYPE_FILTER_INPUT_STREAM,
                         G_IMPLEMENT_INTERFACE (G_TYPE_POLLABLE_INPUT_STREAM, pollable_init))

static void
finalize (GObject *object)
{
  g_object_unref (PEER_INPUT (object)->connection);
  G_OBJECT_CLASS (peer_input_parent_class)->finalize (object);
}

static void
peer_input_class_init (PeerInputClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = finalize;
}

static void
peer_input_init (G_GNUC_UNUSED PeerInput *self)
{
}

GIOStream *
peer_stream_new (GSocketConnection *connection, Request *const *request)
{
  g_autoptr (PeerInput) input =
      g_object_new (peer_input_get_type (), "base-stream",
                    g_io_stream_get_input_stream (G_IO_STREAM (connection)), NULL);
  input->connection = g_object_ref (connection);
  input->request = request;
  return g_simple_io_stream_new (G_INPUT_STREAM (input),
                                 g_io_stream_get_output_stream (G_IO_STREAM (connection)));
}
