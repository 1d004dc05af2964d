#include "events.h"

#include <msgpack.h>

#include "batch/batch.h"
#include "queries.h"

#define TRIPS_ON_THE_ROAD 3000
#define SECONDS_A_TRIP 0.3
#define FIRST_ID ((guint64) 1 << 40)

/* A trip is packed once, as {order_id, depart, link_id, dist, simple_eta, eta}. An event is a copy
 * with new values in the places below, and without its last pair if it is a start. */
enum {
  ID_AT = sizeof "\x86\xa8order_id\xcf" - 1,
  DEPART_AT = ID_AT + 8
              + sizeof "\xa6"
                       "depart\xcb"
              - 1,
  LINKS_AT = DEPART_AT + 8 + sizeof "\xa7link_id" - 1,
  ETA_SIZE = sizeof "\xa3"
                    "eta\xcb"
             - 1 + 8,
  WIDE_LINK_SIZE = 9,
};

typedef struct {
  gsize start, size, n_links;
} Template;

struct BenchEvents {
  OdmBytes packed;
  GArray *templates;
  gboolean has_new_links;
  double first_depart;
  guint64 n_started, n_ended;
};

static int
append (void *bytes, const char *data, size_t size)
{
  odm_bytes_append (bytes, data, size);
  return 0;
}

static void
pack_key (msgpack_packer *packer, const char *key)
{
  msgpack_pack_str_with_body (packer, key, strlen (key));
}

static void
pack_number (msgpack_packer *packer, const OdmBatch *batch, const char *name, gsize row)
{
  pack_key (packer, name);
  msgpack_pack_double (packer, odm_column_get_number (odm_batch_find_column (batch, name), row));
}

static void
add_template (BenchEvents *events, const OdmBatch *batch, gsize row)
{
  msgpack_packer packer = { &events->packed, append };
  Template template = { .start = events->packed.size };
  gsize first;
  const gint64 *links = odm_column_get_int64s (odm_column_get_list (
      odm_batch_find_column (batch, "link_id"), row, &first, &template.n_links));
  msgpack_pack_map (&packer, 6);
  pack_key (&packer, "order_id");
  msgpack_pack_fix_uint64 (&packer, 0);
  pack_number (&packer, batch, "depart", row);
  pack_key (&packer, "link_id");
  msgpack_pack_array (&packer, template.n_links);
  for (gsize i = first; i < first + template.n_links; i++)
    (events->has_new_links ? msgpack_pack_fix_uint64 : msgpack_pack_uint64) (&packer,
                                                                             (guint64) links[i]);
  pack_number (&packer, batch, "dist", row);
  pack_number (&packer, batch, "simple_eta", row);
  pack_number (&packer, batch, "eta", row);
  template.size = events->packed.size - template.start;
  if (events->templates->len == 0)
    events->first_depart = odm_column_get_number (odm_batch_find_column (batch, "depart"), row);
  g_array_append_val (events->templates, template);
}

BenchEvents *
bench_events_new (const char *location, gboolean has_new_links)
{
  BenchEvents *events = g_new0 (BenchEvents, 1);
  events->templates = g_array_new (FALSE, FALSE, sizeof (Template));
  events->has_new_links = has_new_links;
  g_autoptr (GPtrArray) blocks = bench_read_queries (location);
  for (guint i = 0; i < blocks->len; i++) {
    g_autoptr (OdmBatch) batch = odm_batch_new_from_block (blocks->pdata[i], NULL);
    for (gsize row = 0; row < odm_batch_get_n_rows (batch); row++)
      add_template (events, batch, row);
  }
  return events;
}

void
bench_events_free (BenchEvents *events)
{
  odm_bytes_clear (&events->packed);
  g_array_unref (events->templates);
  g_free (events);
}

static void
put_bits (guint8 *place, guint64 bits)
{
  guint64 big_endian = GUINT64_TO_BE (bits);
  memcpy (place, &big_endian, sizeof big_endian);
}

void
bench_events_append_next (BenchEvents *events, OdmBytes *bytes)
{
  gboolean is_end = events->n_started - events->n_ended == TRIPS_ON_THE_ROAD;
  guint64 trip = is_end ? events->n_ended++ : events->n_started++;
  const Template *template =
      &g_array_index (events->templates, Template, trip % events->templates->len);
  gsize size = template->size - (is_end ? 0 : ETA_SIZE);
  guint8 *event =
      memcpy (odm_bytes_extend (bytes, size), events->packed.data + template->start, size);
  event[0] -= is_end ? 0 : 1;

  union {
    double seconds;
    guint64 bits;
  } depart = { events->first_depart + SECONDS_A_TRIP * (double) trip };
  put_bits (event + ID_AT, FIRST_ID + trip);
  put_bits (event + DEPART_AT, depart.bits);
  guint8 *links = event + LINKS_AT + (template->n_links < 16 ? 1 : 3);
  for (gsize i = 0; i < template->n_links && events->has_new_links; i++)
    put_bits (links + i * WIDE_LINK_SIZE + 1, (FIRST_ID + trip) << 16 | i);
}
