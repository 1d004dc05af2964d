/* One caller's connection. Only the main thread may touch it. */
#pragma once

#include "chunks.h"
#include "request.h"

typedef struct {
  GList link;
  Service *service;
  GSocketConnection *connection;
  GSocket *socket;  /* the connection's */
  Request *request; /* NULL between requests */
  gint64 deadline;

  /* What has come since the last reply. */
  struct Unanswered {
    gsize n_bytes, n_first_line_bytes;
    gboolean has_head, is_chunked;
    Route route;
    Chunks chunks;
  } unanswered;

  gboolean has_ended;      /* the caller sends no more */
  gboolean is_refused;     /* it has had its last reply, and libsoup gets only errors */
  gboolean has_first_byte; /* of the reply that is being made */
} Peer;

/* Replies at once, and ends the connection. libsoup would first read the whole body. */
void peer_refuse (Peer *peer, guint status, const char *code, const char *message);

/* Refuses a wrong chunk at once, or libsoup might wait for bytes that never come. */
void peer_check_chunks (Peer *peer);

/* For when libsoup has let go. Refuses what it could not read, if there is any. */
void peer_explain_silence (Peer *peer);

/* Whether the caller of a waiting request has gone. It may take a few calls to find out. */
gboolean peer_has_left (Peer *peer);
