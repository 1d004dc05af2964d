/* A connection as libsoup gets to see it.
 *
 * libsoup 3.2 lets go of a connection only at the end of a request, so one that closes between two
 * would stay open for ever. This stream makes such an end look like a broken request. */
#pragma once

#include "request.h"

/* It holds the connection. `request` is NULL between requests, and must last as long as that. */
GIOStream *peer_stream_new (GSocketConnection *connection, Request *const *request);
