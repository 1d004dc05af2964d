/* The service's use of NATS JetStream: trips in stream order, and answers that are confirmed. */
#pragma once

#include <gst/gst.h>

/* Whatever fails in this domain may work after connecting again. */
#define BROKER_ERROR (g_quark_from_static_string ("broker-error"))

typedef struct {
  const char *url;
  const char *trips, *answers; /* subjects */
  const char *consumer;
  int most_unacknowledged;
} BrokerSettings;

/* What it takes to acknowledge a message, and with it all those before. */
typedef struct {
  guint64 sequence;
  gint64 time; /* when the server stored it, in nanoseconds */
  char *subject;
} Receipt;

void receipt_free (Receipt *receipt);

typedef struct Broker Broker;

/* Connects, makes a stream for each subject that lacks one, and starts after `sequence`. That
 * message was stored by `time`, which is 0 if unknown. Fetching, publishing and acknowledging may
 * each have a thread. */
Broker *broker_open (const BrokerSettings *settings, guint64 sequence, gint64 time, GError **error);
void broker_close (Broker *broker);

/* Adds a buffer and a receipt for each message that is there. Waits a moment if none is. `most`
 * is above 0, and falls only by as many as were fetched. */
gboolean broker_fetch (Broker *broker, guint most, GstBufferList *messages, GQueue *receipts,
                       GError **error);

/* Publishes a message for each line, and returns once the server has stored them all. */
gboolean broker_publish (Broker *broker, const char *lines, gsize size, guint64 first_row,
                         GError **error);

gboolean broker_acknowledge (Broker *broker, const Receipt *receipt, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Broker, broker_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Receipt, receipt_free)
