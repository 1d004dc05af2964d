/* The names that the service may be called by. A web page can have its own name resolve to
 * loopback, and the browser then lets it read our replies; only the Host header tells. */
#pragma once

#include <libsoup/soup.h>

/* `names` is NULL, or parted by commas. */
GStrv hosts_parse (const char *names, GError **error);

/* Whether the request is for one of them, for loopback, or for the address that it came to. */
gboolean hosts_allow (GStrv hosts, SoupServerMessage *message);
