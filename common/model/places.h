/* Where the ends of trips lie, on axes whose unit is the length of a usual trip. So the same model
 * suits bicycles and lorries.
 *
 * A point lies where it does on the globe. Zones and links have no place of their own, and are laid
 * out so that distance is about time. */
#pragma once

#include "model/examples.h"
#include "model/facts.h"
#include "model/table.h"
#include "support/cancel.h"

#define ODM_N_AXES 8

typedef struct {
  OdmEndsKind kind;
  struct {
    float reach;                     /* of a usual trip: metres, or seconds in a layout */
    float lon, lat_sine, lat_cosine; /* of the centre */
  } frame;
  OdmTable sites; /* zones and links with their axes, or cells with their column and row */
  OdmTable areas; /* coarser cells, around those */
  OdmBytes names; /* of the zones by their numbers, each ending in a zero byte */
} OdmPlaces;

/* An end as the model sees it. */
typedef struct {
  guint64 key;            /* of its site; 0 if the end is not given */
  float uses;             /* of that, by other trips */
  gboolean is_placed;     /* else its axes are zeros */
  float doubt;            /* from 0 if trips were near it, to 1 if none were anywhere about */
  float axes[ODM_N_AXES]; /* of a point: east, north and up */
} OdmEnd;

void odm_places_init (OdmPlaces *places, OdmEndsKind kind);
void odm_places_clear (OdmPlaces *places);

gboolean odm_places_fit (OdmPlaces *places, OdmExamples examples, OdmCancel *cancel,
                         GError **error);

/* While learning, `own_uses` is 1: a trip must find its ends as a new trip would. */
OdmEnd odm_places_locate (const OdmPlaces *places, const OdmDeparture *departure, guint side,
                          float own_uses);

/* NaN unless both are placed. */
float odm_ends_measure (const OdmEnd *from, const OdmEnd *to);

/* Of two points so far apart: the metres along the ground. */
float odm_places_get_metres (const OdmPlaces *places, float distance);

/* A point on a flat map, which keeps angles. */
void odm_places_flatten (const OdmPlaces *places, const OdmEnd *end, float flat[2]);

/* A coarse area that an end lies in; 0 if it is not known. */
guint64 odm_places_find_area (const OdmPlaces *places, const OdmDeparture *departure, guint side);

/* As odm_model_list_places. */
void odm_places_list (const OdmPlaces *places, GArray *busy, double span[2]);

static inline guint64
odm_id_key (gint64 id)
{
  return odm_mix_keys ((guint64) id, 1);
}

static inline guint64
odm_cell_key (guint64 kind, gint32 column, gint32 row)
{
  return odm_mix_keys ((guint64) (guint32) column << 32 | (guint32) row, kind);
}

/* In layout.c. */
gboolean odm_places_lay_out (OdmPlaces *places, OdmExamples examples, OdmCancel *cancel,
                             GError **error);
