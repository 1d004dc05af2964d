/* Connections, their limits, and which route gets a request. libsoup speaks the protocol. */
#pragma once

#include "service.h"

typedef struct Http Http;

/* `timeout` is in seconds. */
Http *http_new (Service *service, GInetSocketAddress *address, double timeout, GError **error);

/* Like "127.0.0.1:8750". */
const char *http_get_address (const Http *http);

/* Takes no more connections. */
void http_close (Http *http);
