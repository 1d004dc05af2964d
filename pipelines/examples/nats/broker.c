#include "broker.h"

#include <nats/nats.h>
#include <stdatomic.h>

#define MOST_REQUESTED 2048

/* A server cuts off a client that has 64 MiB waiting for it. */
#define MOST_REQUESTED_BYTES (8 << 20)
#define ROOM_FOR_SUBJECTS (64 << 10)

/* So many answers, or bytes of them, are confirmed before more are sent. */
#define MOST_PENDING 4096
#define MOST_PENDING_BYTES (8 << 20)

#define ANSWER_HEADERS "NATS/1.0\r\nOdmatch-Row: \r\nNats-Msg-Id: \r\n\r\n"

#define MOMENT_MS 100
#define IDLE_MOMENTS 10
#define PATIENCE_MS 10000

/* The server must never deliver a message again by itself, since that would be out of order. */
#define ACK_WAIT ((int64_t) 365 * 86400 * 1000 * 1000 * 1000)

#define ANSWER_WITHOUT_ROOM "{\"basis\":\"none\"}"

struct Broker {
  const BrokerSettings *settings;
  natsConnection *connection;
  jsCtx *jetstream;
  char *stream; /* of the trips */
  natsInbox *inbox;
  natsSubscription *subscription;
  gboolean shares_stream; /* with other subjects, whose messages leave gaps */
  gint64 most_requested, most_requested_bytes, largest_answer;
  guint64 n_awaited, n_delivered, last_sequence;
  guint n_idle_moments;
};

/* Why the server refused an answer, or NULL. It is static because libnats may still call back
 * after the broker has closed. */
static char *_Atomic refusal;

G_DEFINE_AUTOPTR_CLEANUP_FUNC (natsMsg, natsMsg_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (natsOptions, natsOptions_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (jsConsumerInfo, jsConsumerInfo_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (jsMsgMetaData, jsMsgMetaData_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (jsStreamInfo, jsStreamInfo_Destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (jsStreamNamesList, jsStreamNamesList_Destroy)

static gboolean
check (natsStatus status, const char *task, GError **error)
{
  if (status == NATS_OK)
    return TRUE;
  natsStatus last = NATS_OK;
  const char *details = nats_GetLastError (&last);
  /* They start with a place in libnats' source. */
  const char *cause = last == status && details ? strstr (details, "): ") : NULL;
  g_set_error (error, BROKER_ERROR, (int) status, "cannot %s: %s", task,
               cause ? cause + strlen ("): ") : natsStatus_GetText (status));
  return FALSE;
}

/* ---- Starting ---- */

static void
note_refusal (G_GNUC_UNUSED jsCtx *jetstream, jsPubAckErr *failure, G_GNUC_UNUSED void *data)
{
  char *cause = g_strdup (failure->ErrText ? failure->ErrText : natsStatus_GetText (failure->Err));
  g_free (atomic_exchange (&refusal, cause));
}

/* Messages may be lost while libnats reconnects, so the service starts afresh instead. */
static gboolean
connect_to_server (Broker *broker, GError **error)
{
  g_autoptr (natsOptions) options = NULL;
  jsOptions jetstream = { .PublishAsync.ErrHandler = note_refusal };
  return check (natsOptions_Create (&options), "start", error)
         && check (natsOptions_SetURL (options, broker->settings->url), "use the URL", error)
         && check (natsOptions_SetAllowReconnect (options, false), "start", error)
         && check (natsConnection_Connect (&broker->connection, options), "connect", error)
         && check (natsConnection_JetStream (&broker->jetstream, broker->connection, &jetstream),
                   "use JetStream", error);
}

static jsStreamInfo *
find_or_make_stream (Broker *broker, const char *subject, GError **error)
{
  g_autoptr (jsStreamNamesList) names = NULL;
  jsOptions filter = { .Stream.Info.SubjectsFilter = subject };
  jsStreamInfo *info = NULL;
  natsStatus status = js_StreamNames (&names, broker->jetstream, &filter, NULL);
  if (status == NATS_OK) {
    status = js_GetStreamInfo (&info, broker->jetstream, names->List[0], NULL, NULL);
  } else if (status == NATS_NOT_FOUND) {
    g_autofree char *name = g_strdelimit (g_strdup (subject), ".*>/\\", '_');
    jsStreamConfig config;
    jsStreamConfig_Init (&config);
    config.Name = name;
    config.Subjects = &subject;
    config.SubjectsLen = 1;
    status = js_AddStream (&info, broker->jetstream, &config, NULL, NULL);
  }
  g_autofree char *task = g_strdup_printf ("find or make a JetStream stream for '%s'", subject);
  return check (status, task, error) ? info : NULL;
}

static void
warn_of_dropped (const char *stream, guint64 first, guint64 last)
{
  g_printerr ("warning: the stream '%s' has dropped messages %" G_GUINT64_FORMAT
              " to %" G_GUINT64_FORMAT ", which no checkpoint covers\n",
              stream, first, last);
}

static gboolean
check_can_resume (const jsStreamInfo *stream, guint64 sequence, gint64 time, GError **error)
{
  const char *name = stream->Config->Name;
  if (stream->Config->Retention != js_LimitsPolicy) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
                 "the stream '%s' cannot be read again after a crash; give it the retention "
                 "policy 'limits'",
                 name);
    return FALSE;
  }
  if (stream->State.LastSeq < sequence) {
    g_set_error (
        error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
        "the checkpoint covers message %" G_GUINT64_FORMAT ", which the stream '%s' has "
        "not reached; for a new stream, use a new folder and name the checkpoint in history=",
        sequence, name);
    return FALSE;
  }
  if (time > 0 && stream->State.Msgs > 0 && stream->State.FirstSeq <= sequence
      && stream->State.FirstTime > time) {
    g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS,
                 "the stream '%s' has been made anew since the checkpoint; use a new folder and "
                 "name the checkpoint in history=",
                 name);
    return FALSE;
  }
  if (sequence > 0 && stream->State.FirstSeq > sequence + 1)
    warn_of_dropped (name, sequence + 1, stream->State.FirstSeq - 1);
  return TRUE;
}

static gint64
limit_to (gint64 own, gint64 servers)
{
  return servers > 0 ? MIN (own, servers) : own;
}

/* The server may give a consumer limits that it did not ask for. */
static gboolean
add_consumer (Broker *broker, const char *stream, jsConsumerConfig *config, GError **error)
{
  g_autoptr (jsConsumerInfo) made = NULL;
  if (!check (js_AddConsumer (&made, broker->jetstream, stream, config, NULL, NULL),
              "make the consumer", error))
    return FALSE;
  gint64 largest = natsConnection_GetMaxPayload (broker->connection) + ROOM_FOR_SUBJECTS;
  broker->most_requested = limit_to (MOST_REQUESTED, made->Config->MaxRequestBatch);
  broker->most_requested_bytes =
      limit_to (MAX (MOST_REQUESTED_BYTES, largest), made->Config->MaxRequestMaxBytes);
  return TRUE;
}

/* The old consumer would go on from what was acknowledged, which may be less than what was saved,
 * and would deliver the rest out of order. A new one starts exactly after the checkpoint. */
static gboolean
subscribe (Broker *broker, const char *stream, guint64 sequence, GError **error)
{
  const BrokerSettings *settings = broker->settings;
  jsConsumerConfig config;
  jsConsumerConfig_Init (&config);
  config.Durable = settings->consumer;
  config.FilterSubject = settings->trips;
  config.DeliverPolicy = js_DeliverByStartSequence;
  config.OptStartSeq = sequence + 1;
  config.AckPolicy = js_AckAll;
  config.AckWait = ACK_WAIT;
  config.MaxAckPending = settings->most_unacknowledged;
  natsStatus deleted = js_DeleteConsumer (broker->jetstream, stream, config.Durable, NULL, NULL);
  return (deleted == NATS_NOT_FOUND || check (deleted, "replace the consumer", error))
         && add_consumer (broker, stream, &config, error)
         && check (natsInbox_Create (&broker->inbox), "subscribe", error)
         && check (natsConnection_SubscribeSync (&broker->subscription, broker->connection,
                                                 broker->inbox),
                   "subscribe", error)
         /* No more can wait there than were requested. */
         && check (natsSubscription_SetPendingLimits (broker->subscription, -1, -1), "subscribe",
                   error);
}

Broker *
broker_open (const BrokerSettings *settings, guint64 sequence, gint64 time, GError **error)
{
  g_autoptr (Broker) broker = g_new0 (Broker, 1);
  g_autoptr (jsStreamInfo) trips = NULL, answers = NULL;
  broker->settings = settings;
  g_free (atomic_exchange (&refusal, NULL));
  if (!connect_to_server (broker, error)
      || !(trips = find_or_make_stream (broker, settings->trips, error))
      || !(answers = find_or_make_stream (broker, settings->answers, error))
      || !check_can_resume (trips, sequence, time, error)
      || !subscribe (broker, trips->Config->Name, sequence, error))
    return NULL;
  broker->stream = g_strdup (trips->Config->Name);
  broker->shares_stream =
      trips->Config->SubjectsLen != 1 || !g_str_equal (trips->Config->Subjects[0], settings->trips);
  broker->last_sequence = MAX (sequence + 1, trips->State.FirstSeq) - 1;
  broker->largest_answer = limit_to (G_MAXINT, answers->Config->MaxMsgSize);
  return g_steal_pointer (&broker);
}

void
broker_close (Broker *broker)
{
  natsConnection_Close (broker->connection);
  natsSubscription_Destroy (broker->subscription);
  jsCtx_Destroy (broker->jetstream);
  natsConnection_Destroy (broker->connection);
  natsInbox_Destroy (broker->inbox);
  g_free (broker->stream);
  g_free (broker);
}

static gboolean
check_connected (Broker *broker, GError **error)
{
  if (natsConnection_Status (broker->connection) == NATS_CONN_STATUS_CONNECTED)
    return TRUE;
  g_set_error (error, BROKER_ERROR, NATS_CONNECTION_CLOSED, "the connection to the server is lost");
  return FALSE;
}

/* ---- Trips ---- */

void
receipt_free (Receipt *receipt)
{
  g_free (receipt->subject);
  g_free (receipt);
}

/* A request ends with one of these when its bytes, or on newer servers its messages, are used up.
 */
static gboolean
take_status (Broker *broker, natsMsg *message, GError **error)
{
  const char *status = "it sent a status";
  natsMsgHeader_Get (message, "Description", &status);
  if (g_str_equal (status, "Message Size Exceeds MaxBytes")) {
    broker->n_awaited = 0;
  } else if (!g_str_equal (status, "Batch Completed")) {
    g_set_error (error, BROKER_ERROR, NATS_ERR, "the server gives no trips: %s", status);
    return FALSE;
  }
  return TRUE;
}

static gboolean
take_message (Broker *broker, natsMsg *message, GstBufferList *messages, GQueue *receipts,
              GError **error)
{
  g_autoptr (jsMsgMetaData) about = NULL;
  if (!natsMsg_GetReply (message))
    return take_status (broker, message, error);
  if (!check (natsMsg_GetMetaData (&about, message), "place a message", error))
    return FALSE;
  if (about->Sequence.Consumer != ++broker->n_delivered || about->NumDelivered != 1) {
    g_set_error (error, BROKER_ERROR, NATS_MISMATCH,
                 "a message came out of order; is another service using the consumer '%s'?",
                 broker->settings->consumer);
    return FALSE;
  }
  broker->n_awaited -= MIN (broker->n_awaited, 1);
  Receipt receipt = { about->Sequence.Stream, about->Timestamp,
                      g_strdup (natsMsg_GetReply (message)) };
  g_queue_push_tail (receipts, g_memdup2 (&receipt, sizeof receipt));
  gsize size = (gsize) natsMsg_GetDataLength (message);
  gst_buffer_list_add (messages, size > 0 ? gst_buffer_new_memdup (natsMsg_GetData (message), size)
                                          : gst_buffer_new ());
  return TRUE;
}

/* A consumer that is gone, or a server that hangs, may look like a quiet stream. So does a request
 * whose bytes were used up exactly, which the server ends without a word. */
static gboolean
check_silence (Broker *broker, GError **error)
{
  g_autoptr (jsConsumerInfo) consumer = NULL;
  if (++broker->n_idle_moments % IDLE_MOMENTS != 0)
    return TRUE;
  if (!check (js_GetConsumerInfo (&consumer, broker->jetstream, broker->stream,
                                  broker->settings->consumer, NULL, NULL),
              "find the consumer", error))
    return FALSE;
  if (consumer->NumWaiting == 0 && consumer->Delivered.Consumer == broker->n_delivered)
    broker->n_awaited = 0;
  return TRUE;
}

/* These requests never expire, so the server sends each message as it comes. natsSubscription_Fetch
 * waits to fill its batch, and in libnats 3.4 overruns its array after a fetch that timed out. */
static gboolean
request_more (Broker *broker, guint most, GError **error)
{
  if (broker->n_awaited > 0)
    return TRUE;
  broker->n_awaited = (guint64) MIN (most, broker->most_requested);
  g_autofree char *subject = g_strdup_printf ("$JS.API.CONSUMER.MSG.NEXT.%s.%s", broker->stream,
                                              broker->settings->consumer);
  g_autofree char *request =
      g_strdup_printf ("{\"batch\": %d, \"max_bytes\": %d}", (int) broker->n_awaited,
                       (int) broker->most_requested_bytes);
  return check (
      natsConnection_PublishRequestString (broker->connection, subject, broker->inbox, request),
      "ask for trips", error);
}

/* In a shared stream, a gap counts only as far as the stream has lost its start. */
static gboolean
check_gaps (Broker *broker, const GQueue *receipts, GError **error)
{
  g_autoptr (jsStreamInfo) stream = NULL;
  for (const GList *link = receipts->head; link; link = link->next) {
    guint64 first = broker->last_sequence + 1, end = ((const Receipt *) link->data)->sequence;
    broker->last_sequence = end;
    if (first < end && broker->shares_stream) {
      if (!stream
          && !check (js_GetStreamInfo (&stream, broker->jetstream, broker->stream, NULL, NULL),
                     "find the stream", error))
        return FALSE;
      end = MIN (end, stream->State.FirstSeq);
    }
    if (first < end)
      warn_of_dropped (broker->stream, first, end - 1);
  }
  return TRUE;
}

gboolean
broker_fetch (Broker *broker, guint most, GstBufferList *messages, GQueue *receipts, GError **error)
{
  if (!check_connected (broker, error) || !request_more (broker, most, error))
    return FALSE;
  for (int wait = MOMENT_MS;; wait = 0) {
    g_autoptr (natsMsg) message = NULL;
    natsStatus status = natsSubscription_NextMsg (&message, broker->subscription, wait);
    if (status == NATS_TIMEOUT)
      return wait == 0 ? check_gaps (broker, receipts, error) : check_silence (broker, error);
    if (!check (status, "fetch trips", error)
        || !take_message (broker, message, messages, receipts, error))
      return FALSE;
  }
}

gboolean
broker_acknowledge (Broker *broker, const Receipt *receipt, GError **error)
{
  g_autoptr (natsMsg) reply = NULL;
  return check (natsConnection_RequestString (&reply, broker->connection, receipt->subject, "+ACK",
                                              PATIENCE_MS),
                "acknowledge", error);
}

/* ---- Answers ---- */

/* An answer that is given again after a crash has the same id, so the server drops it if it comes
 * within the stream's duplicate window. The hash keeps that from ever hiding another answer. */
static natsStatus
send_answer (Broker *broker, const char *text, gsize size, guint64 row)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static (text, size);
  g_autofree char *number = g_strdup_printf ("%" G_GUINT64_FORMAT, row);
  g_autofree char *id =
      g_strdup_printf ("%s-%s-%08x", broker->settings->consumer, number, g_bytes_hash (bytes));
  if (strlen (ANSWER_HEADERS) + strlen (number) + strlen (id) + size
      > (gsize) broker->largest_answer)
    return NATS_MAX_PAYLOAD;
  g_autoptr (natsMsg) message = NULL;
  natsStatus status = natsMsg_Create (&message, broker->settings->answers, NULL, text, (int) size);
  if (status == NATS_OK)
    status = natsMsgHeader_Set (message, "Odmatch-Row", number);
  if (status == NATS_OK)
    status = js_PublishMsgAsync (broker->jetstream, &message, &(jsPubOptions){ .MsgId = id });
  return status;
}

static gboolean
wait_until_stored (Broker *broker, GError **error)
{
  natsStatus status = NATS_TIMEOUT;
  for (int waited = 0; status == NATS_TIMEOUT && waited < PATIENCE_MS; waited += MOMENT_MS) {
    if (!check_connected (broker, error))
      return FALSE;
    status = js_PublishAsyncComplete (broker->jetstream, &(jsPubOptions){ .MaxWait = MOMENT_MS });
  }
  g_autofree char *cause = atomic_exchange (&refusal, NULL);
  if (cause)
    g_set_error (error, BROKER_ERROR, NATS_ERR, "the server refused an answer: %s", cause);
  return !cause && check (status, "have answers confirmed", error);
}

gboolean
broker_publish (Broker *broker, const char *lines, gsize size, guint64 first_row, GError **error)
{
  const char *end = lines + size, *confirmed = lines;
  guint n_pending = 0;
  for (const char *newline; (newline = memchr (lines, '\n', (gsize) (end - lines)));
       lines = newline + 1, first_row++) {
    natsStatus status = send_answer (broker, lines, (gsize) (newline - lines), first_row);
    /* Or one trip with a huge id would stop the service for ever. */
    if (status == NATS_MAX_PAYLOAD) {
      g_printerr ("warning: the answer in row %" G_GUINT64_FORMAT " is too large to publish\n",
                  first_row);
      status = send_answer (broker, ANSWER_WITHOUT_ROOM, strlen (ANSWER_WITHOUT_ROOM), first_row);
    }
    if (!check (status, "publish an answer", error))
      return FALSE;
    if (++n_pending < MOST_PENDING && newline - confirmed < MOST_PENDING_BYTES)
      continue;
    if (!wait_until_stored (broker, error))
      return FALSE;
    n_pending = 0;
    confirmed = newline;
  }
  return wait_until_stored (broker, error);
}
