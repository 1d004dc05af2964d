/* Posts each line of a file to /trips on loopback, over and over, from many connections.
 *
 *   http-load PORT FILE SECONDS CONNECTIONS RATE
 *
 * A RATE of 0 asks as fast as answers come. Otherwise requests are due at even steps, and a latency
 * counts from when its request was due. Prints: requests a second, median ms, 99th percentile ms.
 */
#include <arpa/inet.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
  gint64 due; /* 0 if it is idle */
  gsize size;
  char reply[4096];
} Client;

static int
connect_to (guint16 port)
{
  struct sockaddr_in address = { AF_INET, htons (port), .sin_addr = { htonl (INADDR_LOOPBACK) } };
  int fd = socket (AF_INET, SOCK_STREAM, 0);
  if (connect (fd, (struct sockaddr *) &address, sizeof address) < 0)
    g_error ("nothing listens on port %u", port);
  setsockopt (fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof (int));
  return fd;
}

static void
post (int fd, const char *trip)
{
  g_autofree char *request =
      g_strdup_printf ("POST /trips HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s",
                       strlen (trip), trip);
  if (write (fd, request, strlen (request)) != (gssize) strlen (request))
    g_error ("a request was not sent");
}

/* Returns whether the reply is whole. */
static gboolean
receive (int fd, Client *client)
{
  gssize size = read (fd, client->reply + client->size, sizeof client->reply - 1 - client->size);
  if (size <= 0)
    g_error ("a connection was closed");
  client->reply[client->size += (gsize) size] = 0;
  if (!g_str_has_suffix (client->reply, "]\n") && !g_str_has_suffix (client->reply, "}\n"))
    return FALSE;
  if (!g_str_has_prefix (client->reply, "HTTP/1.1 200") || !strstr (client->reply, "\"p90\":")
      || strstr (client->reply, "\"basis\":\"none\""))
    g_error ("a wrong reply: %s", client->reply);
  return TRUE;
}

static int
compare_latencies (gconstpointer one, gconstpointer other)
{
  return (*(const double *) one > *(const double *) other)
         - (*(const double *) one < *(const double *) other);
}

int
main (int argc, char **argv)
{
  g_autofree char *text = NULL;
  if (argc != 6 || !g_file_get_contents (argv[2], &text, NULL, NULL))
    g_error ("usage: http-load PORT FILE SECONDS CONNECTIONS RATE");
  g_auto (GStrv) trips = g_strsplit (g_strchomp (text), "\n", -1);
  gsize n_trips = g_strv_length (trips), n_clients = g_ascii_strtoull (argv[4], NULL, 10),
        n_sent = 0;
  double seconds = g_ascii_strtod (argv[3], NULL), rate = g_ascii_strtod (argv[5], NULL);
  g_autofree Client *clients = g_new0 (Client, n_clients);
  g_autofree struct pollfd *sockets = g_new (struct pollfd, n_clients);
  g_autoptr (GArray) latencies = g_array_new (FALSE, FALSE, sizeof (double));
  prctl (PR_SET_TIMERSLACK, 1);
  for (gsize i = 0; i < n_clients; i++)
    sockets[i] =
        (struct pollfd){ connect_to ((guint16) g_ascii_strtoull (argv[1], NULL, 10)), POLLIN, 0 };
  gint64 start = g_get_monotonic_time (), due = start;
  for (gint64 now = start; (double) (now - start) < seconds * G_USEC_PER_SEC;
       now = g_get_monotonic_time ()) {
    for (gsize i = 0; i < n_clients; i++) {
      if (sockets[i].revents && receive (sockets[i].fd, &clients[i])) {
        g_array_append_vals (
            latencies, &(double){ (double) (g_get_monotonic_time () - clients[i].due) / 1000 }, 1);
        clients[i].due = 0;
      }
      if (clients[i].due == 0 && due <= now) {
        clients[i] = (Client){ .due = rate > 0 ? due : now };
        post (sockets[i].fd, trips[n_sent++ % n_trips]);
        due = rate > 0 ? start + (gint64) ((double) n_sent * G_USEC_PER_SEC / rate) : start;
      }
    }
    gint64 wait = due > now ? MAX (due - g_get_monotonic_time (), 0) : 100000;
    ppoll (sockets, n_clients, &(struct timespec){ 0, MIN (wait, 100000) * 1000 }, NULL);
  }
  g_array_sort (latencies, compare_latencies);
  printf ("%.0f %.3f %.3f\n", latencies->len / seconds,
          g_array_index (latencies, double, latencies->len / 2),
          g_array_index (latencies, double, (gsize) latencies->len * 99 / 100));
  return 0;
}
