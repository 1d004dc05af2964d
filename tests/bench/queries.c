#include "queries.h"

#include <stdlib.h>

#include "read/reader.h"
#include "trips/schema.h"

void
bench_check (const GError *error)
{
  if (!error)
    return;
  g_printerr ("%s\n", error->message);
  exit (1);
}

GPtrArray *
bench_read_queries (const char *location)
{
  return bench_read_queries_by (location, BENCH_BATCH_ROWS);
}

GPtrArray *
bench_read_queries_by (const char *location, gsize batch_rows)
{
  GError *error = NULL;
  g_autoptr (GPtrArray) inputs = odm_location_expand (location, &error);
  bench_check (error);
  g_autoptr (OdmSchema) schema = odm_trip_schema_new (NULL, NULL, NULL);
  g_autoptr (OdmReader) reader =
      odm_reader_new ((const OdmInput *const *) inputs->pdata, inputs->len,
                      &(OdmReadOptions){ schema, .strict = TRUE, .batch_size = batch_rows });
  GPtrArray *blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (GBytes *block; odm_reader_next (reader, &block, NULL, &error) && block;)
    g_ptr_array_add (blocks, block);
  bench_check (error);
  return blocks;
}

double
bench_now (void)
{
  return (double) g_get_monotonic_time () / G_USEC_PER_SEC;
}
