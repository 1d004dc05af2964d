#include "request.h"

#include <stdatomic.h>

#include "batch/text.h"
#include "metrics.h"

#define MOST_SLOW 16
#define LONGEST_WARNING 1000

/* As nginx counts them. */
#define STATUS_CALLER_LEFT 499

static void
request_free (gpointer data)
{
  Request *request = data;
  request->service->n_open -= request->start ? 1 : 0;
  request->service->n_bytes_held -= request->n_bytes_held;
  g_free (request->path);
  g_hash_table_unref (request->query);
  odm_cancel_free (request->abandoned);
  odm_bytes_clear (&request->body);
  odm_bytes_clear (&request->reply);
  g_free (request->warning);
  g_free (request);
}

Request *
request_new (Service *service, SoupServerMessage *message)
{
  GUri *uri = soup_server_message_get_uri (message);
  Request *request = g_new (Request, 1);
  *request = (Request){ service,
                        message,
                        ROUTE_OTHER,
                        g_strdup (g_uri_get_path (uri)),
                        soup_form_decode (g_uri_get_query (uri) ? g_uri_get_query (uri) : ""),
                        .abandoned = odm_cancel_new (),
                        .status = SOUP_STATUS_OK,
                        .type = "application/json" };
  g_object_set_data_full (G_OBJECT (message), "request", request, request_free);
  return request;
}

gboolean
request_hold (Request *request, gsize n_bytes)
{
  request->n_bytes_held += n_bytes;
  return atomic_fetch_add (&request->service->n_bytes_held, n_bytes) + n_bytes <= MOST_BYTES_HELD;
}

void
request_begin (Request *request)
{
  request->start = g_get_monotonic_time ();
  request->is_waiting = TRUE;
  request->service->n_open++;
  request->service->n_waiting++;
  soup_server_message_pause (g_object_ref (request->message));
}

OdmCancel *
request_get_cancel (const Request *request)
{
  return request->may_teach ? NULL : request->abandoned;
}

/* ---- The reply ---- */

void
print_json_string (OdmBytes *json, const char *text)
{
  odm_print_json_name (json, text);
  json->size--;
}

void
print_formatted (OdmBytes *bytes, const char *format, ...)
{
  va_list values;
  va_start (values, format);
  g_autofree char *text = g_strdup_vprintf (format, values);
  va_end (values);
  odm_print_word (bytes, text);
}

gboolean
request_fail (Request *request, guint status, const char *code, const char *format, ...)
{
  va_list values;
  va_start (values, format);
  g_autofree char *message = g_strdup_vprintf (format, values);
  va_end (values);
  request->status = status;
  request->reply.size = 0;
  print_formatted (&request->reply, "{\"code\":\"%s\",\"message\":", code);
  print_json_string (&request->reply, message);
  odm_print_word (&request->reply, "}\n");
  return FALSE;
}

static void
set_headers (const Request *request)
{
  SoupMessageHeaders *headers = soup_server_message_get_response_headers (request->message);
  soup_message_headers_append (headers, "X-Content-Type-Options", "nosniff");
  if (request->route == ROUTE_MAP)
    soup_message_headers_append (headers, "Content-Security-Policy",
                                 "default-src 'self'; img-src data:");
  if (request->status == SOUP_STATUS_SERVICE_UNAVAILABLE)
    soup_message_headers_append (headers, "Retry-After", "1");
  if (request->status == SOUP_STATUS_UNAUTHORIZED)
    soup_message_headers_append (headers, "WWW-Authenticate", "Bearer");
  if (request->status == SOUP_STATUS_METHOD_NOT_ALLOWED)
    soup_message_headers_append (headers, "Allow",
                                 request->route == ROUTE_TRIPS ? "POST" : "GET, HEAD");
  if (request->warning) {
    g_autofree char *start = g_strndup (request->warning, LONGEST_WARNING);
    g_autofree char *plain = g_strescape (start, "\"");
    soup_message_headers_append (headers, "Odmatch-Warning", plain);
  }
}

static gboolean
send_reply (gpointer data)
{
  Request *request = data;
  Service *service = request->service;
  g_autoptr (SoupServerMessage) message = request->message;
  service->n_waiting--;
  service->n_slow -= request->task ? 1 : 0;
  odm_task_group_finish (g_steal_pointer (&request->task), NULL);
  if (odm_is_cancelled (request->abandoned))
    request_fail (request, STATUS_CALLER_LEFT, "Gone", "the caller has left");
  metrics_count_request (service->metrics, request);
  request->is_waiting = FALSE;
  if (request->is_gone)
    return G_SOURCE_REMOVE;
  request_hold (request, request->reply.capacity);
  set_headers (request);
  soup_server_message_set_status (message, request->status, NULL);
  soup_server_message_set_response (message, request->type, SOUP_MEMORY_TAKE,
                                    g_steal_pointer ((char **) &request->reply.data),
                                    request->reply.size);
  soup_server_message_unpause (message);
  return G_SOURCE_REMOVE;
}

void
request_finish (Request *request)
{
  g_idle_add_full (G_PRIORITY_DEFAULT, send_reply, request, NULL);
}

/* ---- Slow work ---- */

static gboolean
run_task (G_GNUC_UNUSED gsize task, gpointer request, G_GNUC_UNUSED GError **error)
{
  ((Request *) request)->run (request);
  return TRUE;
}

gboolean
request_run_slowly (Request *request, void (*run) (Request *request))
{
  Service *service = request->service;
  request->run = run;
  if (service->n_slow >= MOST_SLOW || service->n_bytes_held > MOST_BYTES_HELD
      || !(request->task = odm_pool_start (service->slow_pool, 1, run_task, request, NULL, NULL)))
    return request_fail (request, SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy", TOO_MANY_LARGE);
  service->n_slow++;
  return TRUE;
}
