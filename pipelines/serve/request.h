/* One HTTP request, from its headers to its reply. It belongs to one thread at a time. */
#pragma once

#include <libsoup/soup.h>

#include "support/bytes.h"
#include "support/pool.h"

typedef struct Service Service;

typedef enum {
  ROUTE_TRIPS,
  ROUTE_TABLE,
  ROUTE_METRICS,
  ROUTE_HEALTH,
  ROUTE_MAP,
  ROUTE_OTHER,
  N_ROUTES
} Route;

/* It lives as long as its message, which only the main thread may touch. */
typedef struct Request Request;

struct Request {
  Service *service;
  SoupServerMessage *message;
  Route route;
  char *path;        /* still percent-encoded */
  GHashTable *query; /* never NULL */
  OdmBytes body;
  gint64 start;         /* monotonic; 0 until it has come whole */
  OdmCancel *abandoned; /* requested once its caller has left */
  gboolean may_teach;   /* so it is seen through even then, and never learnt in part */

  guint status;     /* 200 unless it is set */
  const char *type; /* JSON unless it is set */
  OdmBytes reply;
  char *warning;
  gsize n_bytes_held;

  /* For the main thread. */
  gboolean is_waiting, is_gone;
  OdmTaskGroup *task;

  void (*run) (Request *request);
  gpointer data; /* the route's */
};

#define MOST_BYTES_HELD ((gsize) 256 << 20)
#define TOO_MANY_LARGE "too many large requests are under way; try again soon"

/* A body of up to this size is let in however much is held, and needs no thread of its own. */
#define SMALL_BODY 16384

/* The message owns it. */
Request *request_new (Service *service, SoupServerMessage *message);

/* Counts so many more bytes against the service's limit. Returns whether that still holds. */
gboolean request_hold (Request *request, gsize n_bytes);

/* Once it has come whole. */
void request_begin (Request *request);

/* NULL while it may teach. */
OdmCancel *request_get_cancel (const Request *request);

/* Makes the reply {"code": ..., "message": ...}, and returns FALSE. */
gboolean request_fail (Request *request, guint status, const char *code, const char *format, ...)
    G_GNUC_PRINTF (4, 5);

/* Sends the reply. From any thread, which must then leave the request alone. */
void request_finish (Request *request);

/* Calls `run` on another thread; or, if too many such are under way, fails without finishing. */
gboolean request_run_slowly (Request *request, void (*run) (Request *request));

void print_json_string (OdmBytes *json, const char *text);
void print_formatted (OdmBytes *bytes, const char *format, ...) G_GNUC_PRINTF (2, 3);
