#include "model/departures.h"

#include <math.h>

static gboolean
check_routes (const OdmBatch *batch, GError **error)
{
  const OdmColumn *routes = odm_batch_require_column (batch, "link_id", ODM_TYPE_LIST, error);
  if (!routes)
    return FALSE;
  OdmType link_type = routes->children[0].type;
  if (link_type != ODM_TYPE_INT64) {
    g_set_error (
        error, ODM_ERROR, ODM_ERROR_COLUMN,
        "column 'link_id' has items of the type %s, not %s; check the element that added it",
        odm_type_name (link_type), odm_type_name (ODM_TYPE_INT64));
    return FALSE;
  }
  return TRUE;
}

gboolean
odm_departures_init (OdmDepartures *departures, const OdmBatch *batch, const char *const *columns,
                     GError **error)
{
  const OdmEndColumns *ends = &departures->ends;
  *departures = (OdmDepartures){ .ends = odm_end_columns_find (batch),
                                 .movings = odm_batch_find_column (batch, "moving"),
                                 .tracks = odm_batch_find_of_type (batch, "track", ODM_TYPE_LIST),
                                 .lats = odm_batch_find_of_type (batch, "lats", ODM_TYPE_LIST) };
  for (; columns && *columns; columns++)
    departures->inputs[departures->n_inputs++] = odm_batch_find_input (batch, *columns);
  gboolean has_others = ends->points[0] || (ends->origins && ends->destinations);
  if ((!has_others || odm_batch_find_column (batch, "link_id")) && !check_routes (batch, error))
    return FALSE;
  return odm_batch_find_optional (batch, "depart", ODM_TYPE_FLOAT64, &departures->departs, error)
         && odm_batch_find_optional (batch, "dist", ODM_TYPE_FLOAT64, &departures->dists, error)
         && odm_batch_find_optional (batch, "simple_eta", ODM_TYPE_FLOAT64,
                                     &departures->simple_etas, error);
}

static double
number_at (const OdmColumn *column, gsize row)
{
  return column && odm_has_value (column, row) ? ((const double *) column->values)[row] : NAN;
}

double
odm_positive_at (const OdmColumn *column, gsize row)
{
  double number = number_at (column, row);
  return number > 0 && isfinite (number) ? number : NAN;
}

double
odm_time_at (const OdmColumn *column, gsize row)
{
  double time = number_at (column, row);
  return time >= ODM_FIRST_TIME && time <= ODM_LAST_TIME ? time : NAN;
}

float
odm_hour_of_week (double time, const OdmZone *zone)
{
  return (float) (odm_second_of_week (odm_zone_to_local (zone, time)) / ODM_HOUR);
}

static gboolean
has_route (const OdmColumn *routes, gsize row)
{
  const OdmColumn *links = &routes->children[0];
  for (gint64 i = routes->offsets[row]; links->validity && i < routes->offsets[row + 1]; i++)
    if (!odm_has_value (links, (gsize) i))
      return FALSE;
  return odm_has_value (routes, row);
}

static gboolean
has_items (const OdmColumn *lists, gsize row)
{
  return lists && odm_has_value (lists, row) && lists->offsets[row + 1] > lists->offsets[row];
}

static const OdmInputValue *
read_values (const OdmDepartures *departures, gsize row, gsize n_links, OdmSlabs *slabs)
{
  OdmInputValue *values = odm_slabs_take (slabs, departures->n_inputs * sizeof *values);
  for (guint i = 0; i < departures->n_inputs; i++)
    values[i] = odm_input_value_read (departures->inputs[i], row, n_links, slabs);
  return values;
}

static inline double
get_coordinate (const OdmEndColumns *ends, bool has_points, gsize which, gsize row)
{
  return has_points ? ((const double *) ends->points[which]->values)[row] : 0;
}

static inline void
read_departure (const OdmDepartures *departures, gsize row, OdmEndsKind kind, OdmSlabs *slabs,
                OdmDeparture *departure)
{
  const OdmEndColumns *ends = &departures->ends;
  bool has_ids = kind == ODM_ENDS_LINKS ? odm_has_ids (ends, row) : odm_has_zones (ends, row),
       has_points = odm_has_ends (ends, ODM_ENDS_POINTS, row);
  *departure = (OdmDeparture){
    .depart = odm_time_at (departures->departs, row),
    .dist = odm_positive_at (departures->dists, row),
    .simple_eta = odm_positive_at (departures->simple_etas, row),
    .points = { { get_coordinate (ends, has_points, 0, row),
                  get_coordinate (ends, has_points, 1, row) },
                { get_coordinate (ends, has_points, 2, row),
                  get_coordinate (ends, has_points, 3, row) } },
    .ids = { has_ids ? odm_get_id (ends->origins, row).key : 0,
             has_ids ? odm_get_id (ends->destinations, row).key : 0 },
    .has_ids = has_ids,
    .has_points = has_points,
    .dist_is_driven = has_items (departures->tracks, row) || has_items (departures->lats, row),
    .is_moving =
        departures->movings && odm_input_value_read (departures->movings, row, 0, slabs).number > 0,
  };
  if (ends->routes && has_route (ends->routes, row)) {
    const gint64 *offsets = ends->routes->offsets + row;
    departure->links = (const gint64 *) ends->routes->children[0].values + offsets[0];
    departure->n_links = (guint32) MIN (offsets[1] - offsets[0], G_MAXINT32);
  }
  if (kind == ODM_ENDS_LINKS)
    odm_departure_narrow (departure, kind);
  if (departures->n_inputs > 0)
    departure->values = read_values (departures, row, departure->n_links, slabs);
}

void
odm_departures_read (const OdmDepartures *departures, gsize first, gsize count, OdmEndsKind kind,
                     OdmSlabs *slabs, OdmDeparture *each)
{
  for (gsize i = 0; i < count; i++)
    read_departure (departures, first + i, kind, slabs, &each[i]);
}
