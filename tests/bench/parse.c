/* Times one thread parsing a file that is already in memory: ours to finished, checked columns,
 * and, for one MessagePack array, msgpack-c's unpacker to its objects, record by record.
 *
 *   bench-parse FILE
 *
 * Prints JSON, with rates in bytes a second. */
#include <msgpack.h>

#include "queries.h"
#include "read/parser.h"
#include "trips/schema.h"

#define N_ROUNDS 5
#define PIECE_SIZE ((gsize) 4 << 20)

/* Both return the number of records. */

static guint64
parse_ours (const char *bytes, gsize size)
{
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (NULL, NULL, NULL);
  g_autoptr (OdmParser) parser = odm_parser_new (schema);
  /* In place, as msgpack-c does. */
  parser->source.has_ended = TRUE;
  odm_source_open_memory (&parser->source, (OdmSpan){ bytes, size }, 0);
  guint64 n_records = 0;
  while (!parser->is_last) {
    OdmPiece piece = odm_parser_read (parser, PIECE_SIZE, G_MAXSIZE);
    bench_check (piece.error);
    n_records += piece.parsed.n_records - piece.parsed.bad_records.count;
    g_clear_pointer (&piece.parsed.block, g_bytes_unref);
  }
  return n_records;
}

static gsize
array_header_size (guint8 tag)
{
  return tag == 0xdd ? 5 : tag == 0xdc ? 3 : (tag & 0xf0) == 0x90;
}

/* One zone serves every record, which is the fastest way to use it. */
static guint64
parse_msgpack_c (const char *bytes, gsize size)
{
  msgpack_zone zone;
  msgpack_object record;
  msgpack_zone_init (&zone, 1 << 16);
  guint64 n_records = 0;
  for (gsize at = array_header_size ((guint8) bytes[0]);
       at < size && msgpack_unpack (bytes, size, &at, &zone, &record) > MSGPACK_UNPACK_CONTINUE;) {
    n_records += record.type == MSGPACK_OBJECT_MAP ? 1 : 0;
    msgpack_zone_clear (&zone);
  }
  msgpack_zone_destroy (&zone);
  return n_records;
}

static void
print_best_rate (const char *name, guint64 (*parse) (const char *, gsize), const char *bytes,
                 gsize size)
{
  double best = G_MAXDOUBLE;
  guint64 n_records = 0;
  for (int round = 0; round < N_ROUNDS; round++) {
    double start = bench_now ();
    n_records = parse (bytes, size);
    double seconds = bench_now () - start;
    best = MIN (best, seconds);
  }
  g_print ("\"%s\": {\"records\": %" G_GUINT64_FORMAT ", \"rate\": %.0f}", name, n_records,
           (double) size / best);
}

int
main (int argc, char **argv)
{
  if (argc != 2) {
    g_printerr ("usage: bench-parse FILE\n");
    return 2;
  }
  GError *error = NULL;
  g_autofree char *bytes = NULL;
  gsize size = 0;
  g_file_get_contents (argv[1], &bytes, &size, &error);
  bench_check (error);
  g_print ("{");
  print_best_rate ("odmatch", parse_ours, bytes, size);
  if (array_header_size ((guint8) bytes[0]) > 0) {
    g_print (", ");
    print_best_rate ("msgpack-c", parse_msgpack_c, bytes, size);
  }
  g_print ("}\n");
  return 0;
}
