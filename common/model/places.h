/* Where the ends of trips lie, on axes whose unit is the length of a usual trip. So the same model
 * suits bicycles and lorries.
 *
 * A point lies where it does on the globe, and so does a zone with a shape. Other zones and links
 * have no place of their own, and are laid out so that distance is about time. */
#pragma once

#include "model/examples.h"
#include "model/facts.h"
#include "model/table.h"
#include "trips/cells.h"

#define ODM_N_AXES 8

/* The least `reach` on the globe. */
#define ODM_LEAST_USUAL_METRES 50

/* With shapes, a site's values are the three axes of its centre, and these. */
enum {
  ODM_SITE_RADIUS = 3,
  ODM_SITE_DOUBT,
  ODM_SITE_ASIDE /* the other axes, on which a zone without a shape lies off the globe */
};

typedef struct {
  OdmEndsKind kind;
  struct {
    float reach;                     /* of a usual trip: metres, or seconds in a layout */
    float lon, lat_sine, lat_cosine; /* of the centre */
  } frame;
  OdmTable sites; /* zones and links with their axes, or cells with their column and row */
  OdmTable areas; /* coarser cells, around those */
  OdmBytes names; /* of the zones by their numbers, each ending in a zero byte */
  struct OdmShapes *shapes; /* of zones, or NULL. A GPU must not follow it. */
} OdmPlaces;

/* An end as the model sees it. */
typedef struct {
  guint64 key;            /* of its site; 0 if the end is not given */
  float uses;             /* of that, by other trips */
  gboolean is_placed;     /* else its axes are zeros */
  float doubt;            /* from 0 if trips were near it, to 1 if none were anywhere about */
  float axes[ODM_N_AXES]; /* of a point: east, north and up */

  /* With shapes: where in its zone it is, and the zone's radius unless a point says so. */
  float spot[ODM_SITE_RADIUS + 1];
} OdmEnd;

void odm_places_init (OdmPlaces *places, OdmEndsKind kind);
void odm_places_clear (OdmPlaces *places);

/* As `names` has it. */
char *odm_spell_zone (OdmId id);

/* A latitude and a longitude. The frame's unit is then a metre. */
void odm_places_set_centre (OdmPlaces *places, const double centre[2]);

/* A coarse area that an end lies in; 0 if it is not known. */
guint64 odm_places_find_area (const OdmPlaces *places, const OdmDeparture *departure, guint side);

/* As odm_model_list_places. */
void odm_places_list (const OdmPlaces *places, GArray *busy, double span[2]);

ODM_SHARED gboolean
odm_places_are_on_globe (const OdmPlaces *places)
{
  return places->kind == ODM_ENDS_POINTS || places->shapes;
}

ODM_SHARED guint64
odm_id_key (gint64 id)
{
  return odm_mix_keys ((guint64) id, 1);
}

ODM_SHARED guint64
odm_cell_key (guint64 kind, gint32 column, gint32 row)
{
  return odm_mix_keys ((guint64) (guint32) column << 32 | (guint32) row, kind);
}

/* Cells to a unit. */
#define ODM_SITES_A_REACH 8

/* Each level of areas is four times as wide as the last, and the first as wide as four cells. A
 * point is near trips if one ended in the first level's area or next to it. */
#define ODM_AREA_LEVELS 3

#define ODM_EARTH_RADIUS (ODM_METRES_A_DEGREE * 180 / G_PI)

/* The degrees north and east that a cell spans. */
ODM_SHARED void
odm_places_get_span (const OdmPlaces *places, double span[2])
{
  span[0] = places->frame.reach / ((double) ODM_SITES_A_REACH * ODM_METRES_A_DEGREE);
  span[1] = span[0] / odm_clamp (places->frame.lat_cosine, 0.01F, 1);
}

ODM_SHARED void
odm_places_find_cell (const OdmPlaces *places, const double point[2], gint32 cell[2])
{
  double span[2];
  odm_places_get_span (places, span);
  cell[0] = odm_floor ((float) (odm_wrap_degrees (point[1] - places->frame.lon) / span[1]));
  cell[1] = odm_floor ((float) (point[0] / span[0]));
}

ODM_SHARED guint64
odm_area_key (const gint32 cell[2], int bits, gint32 east, gint32 north)
{
  return odm_cell_key ((guint64) bits, (cell[0] >> bits) + east, (cell[1] >> bits) + north);
}

ODM_SHARED void
odm_places_project (const OdmPlaces *places, const double point[2], float *axes)
{
  OdmAngle lat = odm_angle_from_degrees (point[0]),
           east = odm_angle_from_degrees (odm_wrap_degrees (point[1] - places->frame.lon));
  double sine = places->frame.lat_sine, cosine = places->frame.lat_cosine,
         radius = ODM_EARTH_RADIUS / places->frame.reach, out = lat.cosine * east.cosine;
  axes[0] = (float) (radius * lat.cosine * east.sine);
  axes[1] = (float) (radius * (cosine * lat.sine - sine * out));
  axes[2] = (float) (radius * (sine * lat.sine + cosine * out - 1));
}

/* On a flat map, which keeps angles: the stereographic one. */
ODM_SHARED void
odm_places_flatten (const OdmPlaces *places, const OdmEnd *end, float flat[2])
{
  float height = end->axes[2] * places->frame.reach * (float) (1 / ODM_EARTH_RADIUS);
  for (guint axis = 0; axis < 2; axis++)
    flat[axis] = end->axes[axis] * (2 / odm_clamp (2 + height, 1e-3F, 2));
}

/* The metres along the ground between two points so far apart: the arc over a chord, by
 * halving its angle until a short series holds. */
ODM_SHARED float
odm_places_get_metres (const OdmPlaces *places, float distance)
{
  double sine = (double) distance * places->frame.reach / (2 * ODM_EARTH_RADIUS);
  sine = MIN (sine, 1);
  for (int halving = 0; halving < 2; halving++)
    sine /= sqrt (2 + 2 * sqrt (1 - sine * sine));
  return (float) (8 * ODM_EARTH_RADIUS * sine
                  * (1 + sine * sine * (1.0 / 6 + sine * sine * 0.083)));
}

/* Where two points lie, without what is known of their sites. */
ODM_SHARED void
odm_places_project_ends (const OdmPlaces *places, const OdmDeparture *departure, OdmEnd ends[2])
{
  for (guint side = 0; side < 2; side++) {
    OdmEnd end = {};
    end.is_placed = TRUE;
    ends[side] = end;
    odm_places_project (places, departure->points[side], ends[side].axes);
  }
}

/* Each side has an axis of its own for the radius. Two zones are then as far apart as their points
 * are, by the root of the mean square, and a zone is some way from itself. A point that is in no
 * zone stands for itself. */
ODM_SHARED void
odm_places_locate_by_shape (const OdmPlaces *places, const OdmDeparture *departure, guint side,
                            OdmKeySlot site, OdmEnd *end)
{
  const float *values = site.key != 0 ? odm_table_get_values (&places->sites, site.number) : NULL;
  if (departure->has_points)
    odm_places_project (places, departure->points[side], end->spot);
  for (guint i = 0; i <= ODM_SITE_RADIUS; i++) {
    end->spot[i] = values && !departure->has_points ? values[i] : end->spot[i];
    end->axes[i] = values ? values[i] : end->spot[i];
  }
  for (guint axis = ODM_SITE_ASIDE; values && axis < ODM_N_AXES; axis++)
    end->axes[axis] = values[axis];
  if (side == 1) {
    end->axes[ODM_SITE_RADIUS + 1] = end->axes[ODM_SITE_RADIUS];
    end->axes[ODM_SITE_RADIUS] = 0;
  }
  end->is_placed = values || departure->has_points;
  end->doubt = values ? odm_clamp (values[ODM_SITE_DOUBT], 0, 1) : (float) end->is_placed;
}

/* While learning, `own_uses` is 1: a trip must find its ends as a new trip would. */
ODM_SHARED OdmEnd
odm_places_locate (const OdmPlaces *places, const OdmDeparture *departure, guint side,
                   float own_uses)
{
  OdmEnd end = {};
  end.key = odm_id_key (odm_departure_get_id (departure, places->kind, side));
  end.is_placed = places->kind == ODM_ENDS_POINTS;
  gint32 cell[2] = { 0, 0 };
  if (end.is_placed) {
    odm_places_project (places, departure->points[side], end.axes);
    odm_places_find_cell (places, departure->points[side], cell);
    end.key = odm_area_key (cell, 0, 0, 0);
  }
  OdmKeySlot site = odm_table_find (&places->sites, end.key);
  end.uses = site.uses > own_uses ? site.uses - own_uses : 0;
  if (end.is_placed) {
    for (int level = 1;
         site.key == 0 && level <= ODM_AREA_LEVELS
         && odm_table_find (&places->areas, odm_area_key (cell, 2 * level, 0, 0)).key == 0;
         level++)
      end.doubt = (float) level / ODM_AREA_LEVELS;
  } else if (places->shapes) {
    odm_places_locate_by_shape (places, departure, side, site, &end);
  } else if ((end.is_placed = end.uses > 0)) {
    for (guint axis = 0; axis < ODM_N_AXES; axis++)
      end.axes[axis] = odm_table_get_values (&places->sites, site.number)[axis];
  }
  return end;
}

/* NaN unless both are placed. */
ODM_SHARED float
odm_ends_measure (const OdmEnd *from, const OdmEnd *to)
{
  float squares = 0;
  for (guint axis = 0; axis < ODM_N_AXES; axis++)
    squares += (to->axes[axis] - from->axes[axis]) * (to->axes[axis] - from->axes[axis]);
  return from->is_placed && to->is_placed ? sqrtf (squares) : NAN;
}

/* The same between their spots, and to the bit if those are their zones. */
ODM_SHARED float
odm_ends_measure_spots (const OdmEnd *from, const OdmEnd *to)
{
  float squares = 0;
  for (guint axis = 0; axis < ODM_SITE_RADIUS; axis++)
    squares += (to->spot[axis] - from->spot[axis]) * (to->spot[axis] - from->spot[axis]);
  squares += from->spot[ODM_SITE_RADIUS] * from->spot[ODM_SITE_RADIUS];
  squares += to->spot[ODM_SITE_RADIUS] * to->spot[ODM_SITE_RADIUS];
  for (guint axis = ODM_SITE_ASIDE; axis < ODM_N_AXES; axis++)
    squares += (to->axes[axis] - from->axes[axis]) * (to->axes[axis] - from->axes[axis]);
  return from->is_placed && to->is_placed ? sqrtf (squares) : NAN;
}
