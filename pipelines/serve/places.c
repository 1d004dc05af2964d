#include "places.h"

#include "batch/text.h"
#include "estimate/matrix-json.h"
#include "read/value.h"

OdmMatrix *
places_new_matrix (Request *request, OdmRunner *runner, const char *column)
{
  g_autoptr (GError) error = NULL;
  OdmMatrix *matrix = runner ? odm_matrix_new (runner, column, &error) : NULL;
  if (!matrix)
    request_fail (request, SOUP_STATUS_BAD_REQUEST,
                  g_error_matches (error, ODM_JOB_ERROR, ODM_JOB_ERROR_SETTINGS) ? "InvalidOptions"
                                                                                 : "NoTable",
                  "%s",
                  error ? error->message : "this needs a model; start the service with --model");
  return matrix;
}

gboolean
places_parse_number (const char *text, gsize size, double *number)
{
  return odm_value_to_number (&(OdmValue){ .kind = ODM_VALUE_STRING, .text = text, .size = size },
                              number);
}

gboolean
places_parse_point (const char *text, double *lon, double *lat)
{
  const char *comma = strchr (text, ',');
  return comma && places_parse_number (text, (gsize) (comma - text), lon)
         && places_parse_number (comma + 1, strlen (comma + 1), lat);
}

gboolean
places_is_point (const OdmMatrix *matrix, const char *text)
{
  double lon, lat;
  return odm_matrix_takes_points (matrix)
         && (!odm_matrix_takes_ids (matrix) || places_parse_point (text, &lon, &lat));
}

gboolean
places_add (Request *request, OdmMatrix *matrix, const char *text, gboolean *is_known)
{
  OdmId id = { 0 };
  double lon = NAN, lat = NAN;
  if (places_is_point (matrix, text)) {
    if (!places_parse_point (text, &lon, &lat))
      return request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidQuery",
                           "'%.80s' is not longitude,latitude", text);
    if (!odm_is_place (lat, lon))
      return request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidValue",
                           "%.80s is no place on Earth; the longitude comes first", text);
  } else if (!*text
             || !odm_value_to_id (
                 &(OdmValue){ .kind = ODM_VALUE_STRING, .text = text, .size = strlen (text) },
                 &id)) {
    return request_fail (request, SOUP_STATUS_BAD_REQUEST, "InvalidQuery", "'%.80s' is no id",
                         text);
  }
  *is_known = odm_matrix_add_place (matrix, &id, lat, lon);
  return TRUE;
}

/* On the caller's thread alone, so that a large table leaves the other cores to small requests. */
gboolean
places_print_times (Request *request, const OdmMatrix *matrix, const OdmMatrixPart *part,
                    double scale)
{
  g_autofree float *seconds = g_new (float, part->origins.count * part->destinations.count);
  g_autoptr (OdmPool) pool = odm_pool_new ("odm-table", 1);
  g_autoptr (GError) error = NULL;
  if (!odm_matrix_fill (matrix, part, seconds, pool, request->abandoned, &error))
    return request_fail (request, SOUP_STATUS_SERVICE_UNAVAILABLE, "NotReady", "%s",
                         error->message);
  odm_print_char (&request->reply, '[');
  odm_matrix_print_rows (&request->reply, seconds, part->origins.count, part->destinations.count,
                         scale);
  odm_print_char (&request->reply, ']');
  return TRUE;
}
