#include "hosts.h"

#include "support/error.h"

static char *
normalise (const char *host)
{
  return g_ascii_strdown (host, (gssize) strlen (host) - (g_str_has_suffix (host, ".") ? 1 : 0));
}

GStrv
hosts_parse (const char *names, GError **error)
{
  g_auto (GStrv) given = g_strsplit (names ? names : "", ",", -1);
  g_autoptr (GStrvBuilder) hosts = g_strv_builder_new ();
  g_strv_builder_add (hosts, "localhost");
  for (char **name = given; *name; name++) {
    if (!g_hostname_is_ip_address (g_strstrip (*name))
        && !g_regex_match_simple ("^[\\w.-]+$", *name, G_REGEX_RAW, 0)) {
      odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                "--allow-host takes names without a port, like eta.example.org, not '%s'", *name);
      return NULL;
    }
    g_autofree char *host = normalise (*name);
    g_strv_builder_add (hosts, host);
  }
  return g_strv_builder_end (hosts);
}

/* The port may be any, since a tunnel changes it. */
gboolean
hosts_allow (GStrv hosts, SoupServerMessage *message)
{
  g_autofree char *host = normalise (g_uri_get_host (soup_server_message_get_uri (message)));
  if (g_strv_contains ((const char *const *) hosts, host))
    return TRUE;
  g_autoptr (GInetAddress) address = g_inet_address_new_from_string (host);
  GSocketAddress *own = soup_server_message_get_local_address (message);
  return address
         && (g_inet_address_get_is_loopback (address)
             || g_inet_address_equal (
                 address, g_inet_socket_address_get_address (G_INET_SOCKET_ADDRESS (own))));
}
