/* GET / and /map/...: the page, and the numbers that it draws. They show a usual week, so adapt has
 * no part in them. */
#include "batch/batch.h"
#include "batch/text.h"
#include "engine.h"
#include "places.h"

/* Any will do that has no change of the clocks in its week. */
#define A_MONDAY 1704672000.0

#define ZONES_IN_HEAT_MAP 24

static gboolean
read_number (Request *request, const char *name, guint64 most, guint64 *number)
{
  const char *text = g_hash_table_lookup (request->query, name);
  return (text && g_ascii_string_to_unsigned (text, 10, 0, most, number, NULL))
         || request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidQuery",
                          "%s takes a number up to %" G_GUINT64_FORMAT, name, most);
}

static gboolean
read_place (Request *request, OdmMatrix *matrix, const char *name)
{
  const char *text = g_hash_table_lookup (request->query, name);
  gboolean is_known;
  return places_add (request, matrix, text ? text : "", &is_known)
         && (is_known || !odm_matrix_takes_ids (matrix)
             || request_fail (request, SOUP_STATUS_BAD_REQUEST, "NoSegment",
                              "The model does not know %.80s.", text));
}

static double
get_depart (const OdmModel *model, double hour)
{
  return odm_zone_from_local (odm_model_get_facts (model)->zone, A_MONDAY + hour * ODM_HOUR);
}

/* It tells the page when the places have changed. */
static void
print_version (Request *request, GBytes *places)
{
  print_formatted (&request->reply, "{\"version\":%u,", g_bytes_hash (places));
}

/* An id is text, since JavaScript would round a long number. */
static void
print_places (Request *request, OdmModel *model, OdmMatrix *matrix)
{
  const OdmModelFacts *facts = odm_model_get_facts (model);
  OdmBytes *json = &request->reply;
  double span[2];
  g_autoptr (GBytes) block = odm_matrix_add_busiest (matrix, ODM_MAP_PLACES, span);
  g_autoptr (OdmBatch) places = odm_batch_new_from_block (block, NULL);
  print_version (request, block);
  print_formatted (
      json, "\"ends\":\"%s\",\"trips\":%" G_GUINT64_FORMAT ",\"span\":[%.9g,%.9g],\"timezone\":",
      odm_ends_name (facts->ends), facts->n_trips, span[0], span[1]);
  print_json_string (json, odm_zone_get_name (facts->zone));
  odm_print_word (json, ",\"places\":[");
  for (gsize row = 0; row < odm_batch_get_n_rows (places); row++) {
    const char *quote =
        odm_get_id (odm_batch_get_column (places, 0), row).form == ODM_ID_STRING ? "" : "\"";
    print_formatted (json, "%s[%s", row > 0 ? "," : "", quote);
    for (gsize i = 0; i < odm_batch_get_n_columns (places); i++) {
      odm_print_word (json, i > 0 ? "," : "");
      odm_print_json (json, odm_batch_get_column (places, i), row);
      odm_print_word (json, i > 0 ? "" : quote);
    }
    odm_print_char (json, ']');
  }
  odm_print_word (json, "]}\n");
}

/* From one place to all; or, without one, between the busiest. */
static void
print_times (Request *request, OdmModel *model, OdmMatrix *matrix)
{
  gsize n_given = g_hash_table_contains (request->query, "from") ? 1 : 0;
  guint64 hour = 0;
  if (!read_number (request, "hour", 7 * 24 - 1, &hour)
      || (n_given && !read_place (request, matrix, "from")))
    return;
  g_autoptr (GBytes) places = odm_matrix_add_busiest (matrix, ODM_MAP_PLACES, (double[2]){ 0 });
  OdmPlaceList shown = {
    NULL, n_given, MIN (odm_block_get_n_rows (places), n_given ? ODM_MAP_PLACES : ZONES_IN_HEAT_MAP)
  };
  print_version (request, places);
  odm_print_word (&request->reply, "\"seconds\":");
  OdmMatrixPart part = { n_given ? (OdmPlaceList){ NULL, 0, 1 } : shown, shown,
                         get_depart (model, (double) hour), NULL };
  if (places_print_times (request, matrix, &part, 1))
    odm_print_word (&request->reply, "}\n");
}

/* Between two places, at each hour of the week. */
static void
print_week (Request *request, OdmRunner *runner)
{
  for (OdmTime time = 0; time < ODM_N_TIMES; time++) {
    g_autoptr (OdmMatrix) matrix = places_new_matrix (request, runner, odm_time_name (time));
    if (!read_place (request, matrix, "from") || !read_place (request, matrix, "to"))
      return;
    print_formatted (&request->reply, "%s\"%s\":", time == 0 ? "{" : "],", odm_time_name (time));
    for (guint hour = 0; hour < 7 * 24; hour++) {
      odm_print_char (&request->reply, hour == 0 ? '[' : ',');
      OdmMatrixPart part = {
        { NULL, 0, 1 }, { NULL, 1, 1 }, get_depart (odm_runner_get_model (runner), hour), NULL
      };
      if (!places_print_times (request, matrix, &part, 1))
        return;
    }
  }
  odm_print_word (&request->reply, "]}\n");
}

static void
answer (Request *request)
{
  g_auto (GstOdmSharedModel) shared = engine_share_model (request->service->engine);
  g_autoptr (OdmMatrix) matrix = odm_is_cancelled (request->abandoned)
                                     ? NULL
                                     : places_new_matrix (request, shared.runner, "estimate");
  if (matrix && g_str_equal (request->path, "/map/places"))
    print_places (request, shared.model, matrix);
  else if (matrix && g_str_equal (request->path, "/map/times"))
    print_times (request, shared.model, matrix);
  else if (matrix && g_str_equal (request->path, "/map/week"))
    print_week (request, shared.runner);
  else if (matrix)
    request_fail (request, SOUP_STATUS_NOT_FOUND, "InvalidUrl", "the map has no such part");
  request_finish (request);
}

void
serve_map (Request *request)
{
  const char *path = g_str_equal (request->path, "/") ? "/map/index.html" : request->path;
  g_autoptr (GBytes) file = g_resources_lookup_data (path, G_RESOURCE_LOOKUP_FLAGS_NONE, NULL);
  if (file) {
    request->type = g_str_has_suffix (path, ".js")    ? "text/javascript"
                    : g_str_has_suffix (path, ".css") ? "text/css"
                                                      : "text/html";
    odm_bytes_append (&request->reply, g_bytes_get_data (file, NULL), g_bytes_get_size (file));
  }
  if (file || !request_run_slowly (request, answer))
    request_finish (request);
}
