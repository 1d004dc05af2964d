/* The stored models of format 3 give their stored answers to the bit, on any processor. */
#include "batch/batch.h"
#include "jobs/needs.h"
#include "model/model.h"
#include "read/reader.h"

#define N_QUERIES 10

/* As a job with this model reads them. */
static GBytes *
read_queries (const char *path, const OdmModel *model)
{
  g_auto (OdmNeeds) needs = { 0 };
  odm_needs_add_model (&needs, odm_model_get_facts (model));
  g_autoptr (OdmSchema) schema = odm_needs_new_schema (&needs, &(OdmSettings){ 0 }, NULL, NULL);
  g_autoptr (GPtrArray) inputs = odm_location_expand (path, NULL);
  g_autoptr (OdmReader) reader =
      odm_reader_new ((const OdmInput *const *) inputs->pdata, 1,
                      &(OdmReadOptions){ schema, .batch_size = N_QUERIES });
  GBytes *block;
  g_assert_true (odm_reader_next (reader, &block, NULL, NULL));
  return block;
}

static double
find_number (const char *line, const char *name)
{
  g_autofree char *key = g_strdup_printf ("\"%s\": ", name);
  const char *at = strstr (line, key);
  return at ? g_ascii_strtod (at + strlen (key), NULL) : NAN;
}

static void
test_answers (gconstpointer name)
{
  g_autofree char *path = g_strdup_printf ("%s%s.model", DATA_FOLDER, (const char *) name),
                  *queries_path = g_strdup_printf ("%s%s.jsonl", DATA_FOLDER, (const char *) name);
  g_autoptr (GError) error = NULL;
  g_autoptr (OdmModel) model = odm_model_open (path, &error);
  g_assert_no_error (error);
  const OdmModelFacts *facts = odm_model_get_facts (model);
  g_autoptr (GBytes) block = read_queries (queries_path, model);
  g_autoptr (OdmBatch) queries = odm_batch_new_from_block (block, NULL);
  g_assert_cmpuint (odm_batch_get_n_rows (queries), ==, N_QUERIES);
  OdmDepartures departures;
  g_assert_true (odm_departures_init (&departures, queries, facts->columns, NULL));
  g_auto (OdmSlabs) slabs = { 0 };
  g_autofree char *text = NULL;
  g_assert_true (g_file_get_contents (queries_path, &text, NULL, NULL));
  g_auto (GStrv) lines = g_strsplit (text, "\n", 0);
  for (gsize row = 0; row < N_QUERIES; row++) {
    OdmDeparture departure = odm_departures_get (&departures, row, facts->ends, &slabs);
    odm_model_put_in_zones (model, &departure, 1);
    OdmLogTimes answer;
    odm_model_estimate (model, &departure, 1, &answer, &(OdmModelFit){ 0 });
    for (OdmTime time = 0; time < ODM_N_TIMES; time++)
      g_assert_cmpfloat (odm_log_to_seconds (answer.times[time]), ==,
                         find_number (lines[row], odm_time_name (time)));
    if (facts->ends == ODM_ENDS_POINTS)
      g_assert_cmpfloat (answer.metres, ==, find_number (lines[row], "metres"));
  }
}

int
main (int argc, char **argv)
{
  static const char *const names[] = { "/model-v3", "/model-v3-routes", "/model-v3-zones",
                                       "/model-v3-shapes" };
  g_test_init (&argc, &argv, NULL);
  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    g_test_add_data_func (names[i], names[i], test_answers);
  return g_test_run ();
}
