/* POST /trips: a body in any input format -> blocks for the batcher. */
#include <sys/mman.h>
#include <unistd.h>

#include "batch/batch.h"
#include "batcher.h"
#include "engine.h"
#include "io/arrow-loader.h"
#include "io/filter.h"
#include "metrics.h"
#include "read/reader.h"

#define MOST_TRIPS 100000
#define MOST_BLOCK_BYTES ((gsize) 128 << 20)
#define MOST_ECHOED_BYTES ((gsize) 32 << 20) /* JSON may spell a byte with six */
#define FEW_BLOCK_BYTES ((gsize) 1 << 20)

typedef struct {
  gboolean is_from_page, has_etas;
  GPtrArray *blocks; /* NULL unless it was read well */
} Body;

static void
keep_warning (const char *message, gpointer data)
{
  Request *request = data;
  if (!request->warning)
    request->warning = g_strdup (message);
}

static gboolean
can_learn (const Service *service)
{
  return service->settings.learn || service->settings.adapt;
}

static gboolean
check_may_teach (Request *request, GBytes *block)
{
  Body *body = request->data;
  if (!can_learn (request->service))
    return TRUE;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
  const OdmColumn *etas = odm_batch_find_column (batch, "eta");
  for (gsize row = 0; row < etas->length && !body->has_etas; row++)
    body->has_etas = odm_has_value (etas, row);
  if (!body->has_etas || request->may_teach)
    return TRUE;
  return body->is_from_page
             ? request_fail (request, SOUP_STATUS_FORBIDDEN, "Forbidden",
                             "trips with an eta would be learnt, which a web page may not ask for")
             : request_fail (request, SOUP_STATUS_UNAUTHORIZED, "Unauthorized",
                             "trips with an eta would be learnt; send the header Authorization: "
                             "Bearer TOKEN");
}

static GPtrArray *
refuse_as_too_big (Request *request)
{
  request_fail (request, SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "TooBig",
                "a request may have %s trips, and 128 MiB of values, of which 32 MiB besides "
                "routes; send them in parts",
                ODM_COUNT (MOST_TRIPS));
  return NULL;
}

/* All but the routes may come back in the reply. */
static gsize
count_echoed_bytes (GBytes *block)
{
  if (g_bytes_get_size (block) <= SMALL_BODY)
    return 0;
  g_autoptr (OdmBatch) batch = odm_batch_new_from_block (block, NULL);
  return g_bytes_get_size (block)
         - odm_column_count_bytes (odm_batch_find_column (batch, "link_id"));
}

static GPtrArray *
take_blocks (Request *request, OdmReader *reader)
{
  g_autoptr (GPtrArray) blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  gsize n_bytes = 0, n_echoed = 0;
  while (TRUE) {
    g_autoptr (GError) error = NULL;
    GBytes *block;
    if (!odm_cancel_check (request_get_cancel (request), &error)
        || !odm_reader_next (reader, &block, request_get_cancel (request), &error)) {
      if (g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_TOO_LARGE))
        return refuse_as_too_big (request);
      request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidValue", "%s", error->message);
      return NULL;
    }
    if (!block)
      break;
    g_ptr_array_add (blocks, block);
    if (odm_reader_get_counts (reader).n_records > MOST_TRIPS
        || (n_bytes += g_bytes_get_size (block)) > MOST_BLOCK_BYTES
        || (n_echoed += count_echoed_bytes (block)) > MOST_ECHOED_BYTES)
      return refuse_as_too_big (request);
    if (!check_may_teach (request, block))
      return NULL;
  }
  /* The values take the body's place, and a packed body may have many. */
  if (n_bytes > MAX (request->n_bytes_held, FEW_BLOCK_BYTES)
      && !request_hold (request, n_bytes - request->n_bytes_held)) {
    request_fail (request, SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy", TOO_MANY_LARGE);
    return NULL;
  }
  metrics_count_bad_records (request->service->metrics,
                             odm_reader_get_counts (reader).n_bad_records);
  return g_steal_pointer (&blocks);
}

/* Parquet and Arrow files are read by their path. */
static GPtrArray *
read_table_file (Request *request, OdmSpan bytes, const OdmReadOptions *options)
{
  int fd = memfd_create ("body", MFD_CLOEXEC);
  g_autofree char *path = g_strdup_printf ("/proc/self/fd/%d", fd);
  GPtrArray *blocks = NULL;
  if (write (fd, bytes.data, bytes.size) == (gssize) bytes.size) {
    const OdmInput input = { path, "the body", TRUE, .size = bytes.size }, *inputs[] = { &input };
    g_autoptr (OdmReader) reader = odm_reader_new (inputs, 1, options);
    blocks = take_blocks (request, reader);
  } else {
    request_fail (request, SOUP_STATUS_SERVICE_UNAVAILABLE, "Busy",
                  "there is no room for the body; try again soon");
  }
  close (fd);
  return blocks;
}

static OdmSpan
get_span (const Request *request)
{
  return (OdmSpan){ request->body.data, request->body.size };
}

static gboolean
is_small (OdmSpan bytes)
{
  return bytes.size <= SMALL_BODY
         && odm_table_kind_detect (bytes.data, bytes.size) == ODM_TABLE_NONE
         && !odm_filter_is_needed (bytes.data, bytes.size);
}

static GPtrArray *
read_body (Request *request)
{
  OdmSpan bytes = get_span (request);
  OdmSchema schema = *engine_get_schema (request->service->engine);
  schema.most_bytes = MOST_BLOCK_BYTES;
  if (engine_uses_times (request->service->engine))
    schema.now = floor ((double) g_get_real_time () / G_USEC_PER_SEC);
  OdmReadOptions options = { &schema, .threads = 1,
                             .batch_size = is_small (bytes) ? 0 : ROWS_A_BATCH,
                             .listener = { .warn = keep_warning, .data = request } };
  if (odm_table_kind_detect (bytes.data, bytes.size) != ODM_TABLE_NONE)
    return read_table_file (request, bytes, &options);
  options.is_framed = options.refuses_messages = TRUE;
  g_autoptr (OdmReader) reader = odm_reader_new_pushed (NULL, &options);
  odm_reader_set_path (reader, "the body");
  odm_reader_push (reader, &bytes, 1);
  return take_blocks (request, reader);
}

static GPtrArray *
take_read (Request *request)
{
  g_autofree Body *body = request->data;
  odm_bytes_clear (&request->body);
  request->may_teach &= body->has_etas;
  return body->blocks;
}

static GPtrArray *
read_and_take (Request *request)
{
  ((Body *) request->data)->blocks = read_body (request);
  return take_read (request);
}

static void
read_slowly (Request *request)
{
  ((Body *) request->data)->blocks = read_body (request);
  batcher_add (request->service->batcher, request, take_read);
}

/* Digests are compared, so the time that it takes says nothing of the token. */
static gboolean
has_token (const Service *service, SoupMessageHeaders *headers)
{
  const char *given = soup_message_headers_get_one (headers, "Authorization");
  if (!given || g_ascii_strncasecmp (given, "Bearer ", strlen ("Bearer ")) != 0)
    return FALSE;
  g_autofree char *digest =
      g_compute_checksum_for_string (G_CHECKSUM_SHA256, given + strlen ("Bearer "), -1);
  return g_str_equal (digest, service->token_digest);
}

/* A browser names the origin of every POST, and our own page makes none. */
void
serve_trips (Request *request)
{
  const Service *service = request->service;
  SoupMessageHeaders *headers = soup_server_message_get_request_headers (request->message);
  Body *body = request->data = g_new0 (Body, 1);
  body->is_from_page = soup_message_headers_get_one (headers, "Origin") != NULL;
  request->may_teach = can_learn (service) && !body->is_from_page
                       && (!service->token_digest || has_token (service, headers));
  if (request->body.size == 0) {
    request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidValue",
                  "the body is empty; send trips as JSON, CSV, MessagePack, Arrow or Parquet");
    batcher_add (service->batcher, request, take_read);
  } else if (is_small (get_span (request))) {
    batcher_add (service->batcher, request, read_and_take);
  } else if (!request_run_slowly (request, read_slowly)) {
    batcher_add (service->batcher, request, take_read);
  }
}
