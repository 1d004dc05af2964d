/* A connection as libsoup gets to see it, which makes up for these habits of libsoup 3.2:
 *
 * - It lets go of a connection only at the end of a request, so one that closes between two would
 *   stay open for ever.
 * - It takes a connection that ends between two chunks for the end of the body.
 * - It reads for as long as there are bytes, while every other caller waits. */
#pragma once

#include "peer.h"

/* The peer must last as long as the stream. */
GIOStream *peer_stream_new (Peer *peer);
