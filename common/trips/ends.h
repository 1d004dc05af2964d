/* A trip's two ends, as a batch holds them: a route, two zones, or two points. */
#pragma once

#include "batch/column-builder.h"
#include "support/settings.h"
#include "trips/cells.h"

/* The keys of a past trip. Both run from the trip's end inwards, and are borrowed. */
typedef struct {
  const gint64 *start_keys, *end_keys;
  gssize end_step;
} OdmEnds;

static inline gint64
odm_ends_get_end_key (const OdmEnds *ends, guint place)
{
  return ends->end_keys[(gssize) place * ends->end_step];
}

/* Returns how many keys each end has, which is 0 without a route. */
static inline gsize
odm_ends_get (const OdmColumn *routes, gsize row, OdmEnds *ends)
{
  gint64 n_links = routes->offsets[row + 1] - routes->offsets[row];
  if (n_links == 0 || !odm_has_value (routes, row))
    return 0;
  const gint64 *links = (const gint64 *) routes->children->values + routes->offsets[row];
  *ends = (OdmEnds){ links, links + n_links - 1, -1 };
  return (gsize) n_links;
}

/* Each is NULL unless the batch has it with the right type. Of the points, it has all or none. */
typedef struct {
  const OdmColumn *routes, *origins, *destinations;
  const OdmColumn *points[4]; /* the origin's latitude and longitude, then the destination's */
} OdmEndColumns;

OdmEndColumns odm_end_columns_find (const OdmBatch *batch);

/* Fail unless the batch has the columns that a past trip by links needs, or a query by links. */
gboolean odm_ends_require_routes (const OdmBatch *batch, GError **error);
gboolean odm_ends_require_ids (const OdmBatch *batch, GError **error);

static inline gboolean
odm_has_route (const OdmEndColumns *ends, gsize row)
{
  return ends->routes && ends->routes->offsets[row + 1] > ends->routes->offsets[row]
         && odm_has_value (ends->routes, row);
}

/* Zones, or a route's first and last link. */
static inline gboolean
odm_has_ids (const OdmEndColumns *ends, gsize row)
{
  return ends->origins && ends->destinations && odm_has_value (ends->origins, row)
         && odm_has_value (ends->destinations, row);
}

/* Otherwise its origins and destinations are all those of its routes. */
static inline gboolean
odm_ends_may_have_zones (const OdmEndColumns *ends)
{
  return ends->origins && ends->destinations
         && (ends->origins->flags & ODM_COLUMN_FIELD || !ends->routes);
}

/* Beside a route, those are ids other than its first and last link. */
static inline gboolean
odm_has_zones (const OdmEndColumns *ends, gsize row)
{
  OdmEnds route;
  return odm_has_ids (ends, row)
         && (!ends->routes || odm_ends_get (ends->routes, row, &route) == 0
             || *route.start_keys != ((const gint64 *) ends->origins->values)[row]
             || *route.end_keys != ((const gint64 *) ends->destinations->values)[row]);
}

static inline double
odm_get_coordinate (const OdmEndColumns *ends, gsize which, gsize row)
{
  return odm_column_get_number (ends->points[which], row);
}

static inline gboolean
odm_has_ends (const OdmEndColumns *ends, OdmEndsKind kind, gsize row)
{
  if (kind != ODM_ENDS_POINTS)
    return kind == ODM_ENDS_ZONES ? odm_has_zones (ends, row) : odm_has_route (ends, row);
  return ends->points[0]
         && odm_is_place (odm_get_coordinate (ends, 0, row), odm_get_coordinate (ends, 1, row))
         && odm_is_place (odm_get_coordinate (ends, 2, row), odm_get_coordinate (ends, 3, row));
}

static inline gboolean
odm_has_any_ends (const OdmEndColumns *ends, gsize row)
{
  return odm_has_ids (ends, row) || odm_has_route (ends, row)
         || odm_has_ends (ends, ODM_ENDS_POINTS, row);
}

/* The set of kinds that a batch has columns for, be their values usable or not. Links count only if
 * some row has a route. */
guint odm_ends_find_kinds (const OdmBatch *batch);

/* The first of a set, or links. */
OdmEndsKind odm_ends_get_first (guint kinds);

/* The kinds of queries that a history or a model of this kind answers. Two ids may be two links. */
static inline guint
odm_ends_get_fitting (OdmEndsKind kind)
{
  return 1U << kind | (kind == ODM_ENDS_LINKS ? 1U << ODM_ENDS_ZONES : 0);
}

/* Fails, naming both, for `trips` of these kinds and a history that is matched by another. */
gboolean odm_ends_fail_mismatch (const char *trips, guint kinds, OdmEndsKind wanted,
                                 GError **error);

/* The column `track`, and a row of it from longitudes and latitudes in turn; missing if empty. */
OdmColumnBuilder *odm_tracks_add_column (OdmColumnBuilder *table);
void odm_tracks_add (OdmColumnBuilder *tracks, const double *numbers, gsize n_points);
