/* Accepts connections for libsoup, and keeps them within their number and their time. */
#pragma once

#include "peer.h"
#include "service.h"

Listener *listener_new (Service *service, SoupServer *server, GInetSocketAddress *address,
                        GError **error);

/* Like "127.0.0.1:8750". */
const char *listener_get_address (const Listener *listener);

/* Takes no more connections. */
void listener_close (Listener *listener);

/* NULL once libsoup has let go of the message's connection. */
Peer *listener_find_peer (SoupServerMessage *message);
