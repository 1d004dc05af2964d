#include "queries.h"

#include <stdlib.h>

#include "batch/regrouper.h"
#include "read/reader.h"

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
  GError *error = NULL;
  g_autoptr (GPtrArray) inputs = odm_location_expand (location, &error);
  bench_check (error);
  g_autoptr (OdmReader) reader =
      odm_reader_new ((const OdmInput *const *) inputs->pdata, inputs->len,
                      &(OdmReadOptions){ .strict = TRUE }, &error);
  OdmRegrouper *regrouper = odm_regrouper_new (BENCH_BATCH_ROWS);
  GPtrArray *blocks = g_ptr_array_new_with_free_func ((GDestroyNotify) g_bytes_unref);
  for (OdmTrips trips; reader && odm_reader_next (reader, &trips, NULL, &error) && trips.block;) {
    odm_regrouper_push (regrouper, trips.block);
    for (GBytes *block; (block = odm_regrouper_pop (regrouper, FALSE));)
      g_ptr_array_add (blocks, block);
  }
  bench_check (error);
  GBytes *rest = odm_regrouper_pop (regrouper, TRUE);
  if (rest)
    g_ptr_array_add (blocks, rest);
  odm_regrouper_free (regrouper);
  return blocks;
}

double
bench_now (void)
{
  return (double) g_get_monotonic_time () / G_USEC_PER_SEC;
}
