/* GET /table/v1/{profile}/{places}: OSRM's table service. */
#include "batch/text.h"
#include "engine.h"
#include "estimate/suitability.h"
#include "places.h"
#include "support/digits.h"

#define MOST_PLACES 1000

/* A path this short has few places, and is answered at once. */
#define SHORT_PATH 160

#define REFUSE(request, code, ...)                                                                 \
  request_fail (request, SOUP_STATUS_BAD_REQUEST, code, __VA_ARGS__)

typedef struct {
  Request *request;
  GstOdmSharedModel shared;
  OdmMatrix *matrix;
  GPtrArray *places; /* as text */
  GArray *numbers[2];
  guint n_unknown;
  double depart, scale;
} Table;

static void
table_clear (Table *table)
{
  gst_odm_shared_model_clear (&table->shared);
  g_clear_pointer (&table->matrix, odm_matrix_free);
  g_ptr_array_unref (table->places);
  g_array_unref (table->numbers[0]);
  g_array_unref (table->numbers[1]);
}

static const char *
get_option (const Table *table, const char *name)
{
  return g_hash_table_lookup (table->request->query, name);
}

/* ---- The places ---- */

/* Google's format: the changes in latitude and longitude, five bits to a character. */
static gboolean
decode_polyline (const char *at, double scale, GPtrArray *places)
{
  gint64 sums[2] = { 0 };
  for (guint axis = 0; !g_str_equal (at, ")") || axis == 1; axis = !axis) {
    guint64 bits = 0;
    for (guint shift = 0, more = TRUE; more; shift += 5, at++) {
      if (*at < '?' || *at > '~' || shift > 30)
        return FALSE;
      bits |= (guint64) ((*at - '?') & 31) << shift;
      more = *at - '?' >= 32;
    }
    sums[axis] += bits & 1 ? -(gint64) (bits >> 1) - 1 : (gint64) (bits >> 1);
    if (axis == 1)
      g_ptr_array_add (places, g_strdup_printf ("%.6f,%.6f", (double) sums[1] / scale,
                                                (double) sums[0] / scale));
  }
  return places->len > 0;
}

/* An id may hold an escaped semicolon, and coordinates cannot. */
static gboolean
list_places (const Table *table, const char *escaped)
{
  gboolean are_points = odm_matrix_takes_points (table->matrix);
  g_autofree char *text = g_uri_unescape_string (escaped, NULL);
  if (!text || !*text)
    return FALSE;
  if (are_points && g_str_has_prefix (text, "polyline("))
    return decode_polyline (strchr (text, '(') + 1, 1e5, table->places);
  if (are_points && g_str_has_prefix (text, "polyline6("))
    return decode_polyline (strchr (text, '(') + 1, 1e6, table->places);
  are_points = are_points
               && (!odm_matrix_takes_ids (table->matrix)
                   || strspn (text, "0123456789+-.,;") == strlen (text));
  g_auto (GStrv) items = g_strsplit (are_points ? text : escaped, ";", -1);
  for (char **item = items; *item; item++)
    g_ptr_array_add (table->places,
                     are_points ? g_strdup (*item) : g_uri_unescape_string (*item, NULL));
  return TRUE;
}

static gboolean
read_path (Table *table)
{
  Request *request = table->request;
  g_auto (GStrv) parts = g_strsplit (request->path, "/", 5);
  if (g_strv_length (parts) < 5 || !g_str_equal (parts[1], "table") || !*parts[3])
    return REFUSE (request, "InvalidUrl", "the URL is /table/v1/PROFILE/LON,LAT;LON,LAT");
  if (!g_str_equal (parts[2], "v1"))
    return REFUSE (request, "InvalidVersion", "the only version is v1");
  if (g_str_has_suffix (parts[4], ".json"))
    *strrchr (parts[4], '.') = 0;
  if (!(table->matrix =
            places_new_matrix (request, table->shared.runner, get_option (table, "column"))))
    return FALSE;
  if (!list_places (table, parts[4]))
    return REFUSE (request, "InvalidQuery", "the places cannot be read");
  if (table->places->len > MOST_PLACES)
    return REFUSE (request, "TooBig", "a table may have %d places; for more, use odmatch matrix",
                   MOST_PLACES);
  for (guint i = 0; i < table->places->len; i++) {
    gboolean is_known;
    if (!places_add (request, table->matrix, table->places->pdata[i], &is_known))
      return FALSE;
    table->n_unknown += is_known ? 0 : 1;
  }
  return table->n_unknown < table->places->len
         || REFUSE (request, "NoSegment", "the model knows none of these places; %s",
                    places_is_point (table->matrix, table->places->pdata[0])
                        ? "the longitude comes first"
                    : odm_matrix_takes_points (table->matrix)
                        ? "it takes its zones' ids, or longitude,latitude"
                        : "it takes ids, not coordinates");
}

/* ---- The options ---- */

static gboolean
read_numbers (const Table *table, const char *name, GArray *numbers)
{
  const char *text = get_option (table, name);
  gboolean is_all = !text || g_str_equal (text, "all");
  g_auto (GStrv) items = g_strsplit (is_all ? "" : text, ";", -1);
  for (guint number = 0; is_all && number < table->places->len; number++)
    g_array_append_val (numbers, number);
  for (char **item = items; *item; item++) {
    guint64 number;
    if (!g_ascii_string_to_unsigned (*item, 10, 0, G_MAXUINT, &number, NULL))
      return REFUSE (table->request, "InvalidQuery", "%s takes all, or numbers like 0;2", name);
    if (number >= table->places->len)
      return REFUSE (table->request, "InvalidOptions",
                     "%s has %.20s, but the places go from 0 to %u", name, *item,
                     table->places->len - 1);
    g_array_append_vals (numbers, &(guint){ (guint) number }, 1);
  }
  return (numbers->len > 0 && numbers->len <= table->places->len)
         || REFUSE (table->request, "InvalidOptions",
                    "%s must have from one to as many numbers as there are places", name);
}

/* The options that say how to snap a place to a road change nothing here. */
static gboolean
check_option_names (const Table *table)
{
  static const char *const known[] = {
    "sources",  "destinations",   "annotations",         "scale_factor",
    "depart",   "column",         "skip_waypoints",      "radiuses",
    "bearings", "hints",          "generate_hints",      "approaches",
    "snapping", "fallback_speed", "fallback_coordinate", NULL
  };
  GHashTableIter each;
  g_hash_table_iter_init (&each, table->request->query);
  for (gpointer name; g_hash_table_iter_next (&each, &name, NULL);)
    if (!g_strv_contains (known, name))
      return REFUSE (table->request, "InvalidQuery", "there is no option %.80s",
                     (const char *) name);
  return TRUE;
}

static gboolean
read_options (Table *table)
{
  const char *depart = get_option (table, "depart"), *scale = get_option (table, "scale_factor"),
             *annotations = get_option (table, "annotations");
  table->scale = 1;
  if (scale
      && !(places_parse_number (scale, strlen (scale), &table->scale) && table->scale > 0
           && table->scale < 1e6))
    return REFUSE (table->request, "InvalidOptions",
                   "scale_factor takes a number above 0 and below a million");
  if (g_strcmp0 (annotations, "distance") == 0)
    return REFUSE (table->request, "NotImplemented",
                   "there are no distances, since the model knows times and not roads");
  if (annotations
      && !g_strv_contains (CLI_LIST ("duration", "duration,distance", "distance,duration"),
                           annotations))
    return REFUSE (table->request, "InvalidQuery", "annotations takes duration");
  g_autoptr (GError) error = NULL;
  if (!odm_model_parse_depart (table->shared.model, "depart", depart ? depart : "now",
                               engine_get_schema (table->request->service->engine)->zone,
                               &table->depart, &error))
    return REFUSE (table->request, "InvalidValue", "%s", error->message);
  return check_option_names (table) && read_numbers (table, "sources", table->numbers[0])
         && read_numbers (table, "destinations", table->numbers[1]);
}

/* ---- The reply ---- */

/* Where OSRM names the street, this names the zone. */
static void
print_location (OdmBytes *json, const OdmShapes *shapes, const char *place)
{
  char digits[2][ODM_LONGEST_DIGITS + 1];
  double lon, lat;
  places_parse_point (place, &lon, &lat);
  *odm_print_digits (digits[0], lon) = 0;
  *odm_print_digits (digits[1], lat) = 0;
  const OdmShape *zone = shapes ? odm_shapes_find (shapes, lat, lon) : NULL;
  print_json_string (json, !zone ? "" : *zone->name ? zone->name : zone->id);
  print_formatted (json, ",\"location\":[%s,%s],\"distance\":0,\"hint\":\"\"", digits[0],
                   digits[1]);
}

static void
print_waypoints (const Table *table, const char *name, const GArray *numbers)
{
  OdmBytes *json = &table->request->reply;
  print_formatted (json, ",\"%s\":[", name);
  for (guint i = 0; i < numbers->len; i++) {
    const char *place = table->places->pdata[g_array_index (numbers, guint, i)];
    odm_print_word (json, i > 0 ? ",{\"name\":" : "{\"name\":");
    if (places_is_point (table->matrix, place))
      print_location (json, odm_model_get_shapes (table->shared.model), place);
    else
      print_json_string (json, place);
    odm_print_char (json, '}');
  }
  odm_print_char (json, ']');
}

static void
print_table (const Table *table)
{
  OdmBytes *json = &table->request->reply;
  const char *annotations = get_option (table, "annotations");
  const GArray *sources = table->numbers[0], *destinations = table->numbers[1];
  OdmMatrixPart part = { { (const guint *) sources->data, 0, sources->len },
                         { (const guint *) destinations->data, 0, destinations->len },
                         table->depart,
                         table->shared.adapter };
  g_autoptr (GString) message = g_string_new (NULL);
  if (annotations && strstr (annotations, "distance"))
    g_string_append (message,
                     "There are no distances, since the model knows times and not roads. ");
  if (table->n_unknown > 0)
    g_string_append_printf (message,
                            "The model does not know %u of the places, so their times are rough.",
                            table->n_unknown);
  odm_print_word (json, "{\"code\":\"Ok\",");
  if (message->len > 0)
    print_formatted (json, "\"message\":\"%s\",", g_strchomp (message->str));
  odm_print_word (json, "\"durations\":");
  if (!places_print_times (table->request, table->matrix, &part, table->scale))
    return;
  if (g_strcmp0 (get_option (table, "skip_waypoints"), "true") != 0) {
    print_waypoints (table, "sources", sources);
    print_waypoints (table, "destinations", destinations);
  }
  odm_print_word (json, "}\n");
}

static void
answer (Request *request)
{
  Table table = { request, engine_share_model (request->service->engine),
                  .places = g_ptr_array_new_with_free_func (g_free),
                  .numbers = { g_array_new (FALSE, FALSE, sizeof (guint)),
                               g_array_new (FALSE, FALSE, sizeof (guint)) } };
  if (!odm_is_cancelled (request->abandoned) && read_path (&table) && read_options (&table))
    print_table (&table);
  table_clear (&table);
  request_finish (request);
}

/* A polyline may hold a ?, which OSRM does not take for the start of the options. */
static void
rejoin_polyline (Request *request)
{
  const char *query = g_uri_get_query (soup_server_message_get_uri (request->message));
  if (!query || !strstr (request->path, "/polyline"))
    return;
  g_autofree char *url = g_strconcat (request->path, "?", query, NULL);
  g_auto (GStrv) parts = g_regex_split_simple (
      "^([^?]*/polyline6?(?:\\(|%28).*?(?:\\)|%29)[^?&]*)[?&]?", url, G_REGEX_RAW, 0);
  if (g_strv_length (parts) < 2)
    return;
  g_free (request->path);
  g_hash_table_unref (request->query);
  request->path = g_strdup (parts[1]);
  request->query = soup_form_decode (parts[2] ? parts[2] : "");
}

void
serve_table (Request *request)
{
  rejoin_polyline (request);
  if (strlen (request->path) <= SHORT_PATH)
    answer (request);
  else if (!request_run_slowly (request, answer))
    request_finish (request);
}
