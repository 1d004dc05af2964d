/* The shapes and names of a model's zones. They never change, and only the host reads them. */
#pragma once

#include "model/departure.h"
#include "model/key-map.h"
#include "support/bytes.h"

/* As the model's file holds it. Its last point is its first, and a station is a ring of one. A hole
 * follows its polygon's outer ring. */
typedef struct {
  guint64 shape, n_points, is_hole;
} OdmRing;

/* A ring that crosses the date line goes on beyond 180 degrees. */
typedef struct {
  float lon, lat;
} OdmVertex;

typedef struct {
  const char *id, *name; /* the name is empty if the file had none */
  gint64 key;            /* of the id */
  double centre[2];      /* latitude and longitude */
  double radius;         /* the root of the mean square of the metres from there; 0 for a station */
  const OdmRing *rings;
  gsize n_rings;
  const OdmVertex *points; /* of each ring in turn */
} OdmShape;

/* A GAtomicRcBox. */
typedef struct OdmShapes {
  OdmBytes keys, ids, names, rings, points; /* what the file holds */

  OdmShape *each;
  guint count;
  OdmKeyMap numbers; /* by odm_id_key */
  OdmBytes boxes;    /* search.c's tree */
  double margin;     /* metres outside all zones, up to which a place takes the nearest */
} OdmShapes;

/* The caller fills what the file holds, and then calls the next. */
OdmShapes *odm_shapes_new (void);

/* Checks that, and works out the rest. Returns FALSE if it is unsound. */
gboolean odm_shapes_finish (OdmShapes *shapes);

OdmShapes *odm_shapes_ref (OdmShapes *shapes);
void odm_shapes_unref (OdmShapes *shapes);

/* NULL if that zone has none. */
const OdmShape *odm_shapes_get (const OdmShapes *shapes, gint64 key);

/* ---- search.c ---- */

void odm_shapes_index (OdmShapes *shapes);

/* The smallest that holds the place, or else the nearest within the margin, or NULL. */
const OdmShape *odm_shapes_find (const OdmShapes *shapes, double lat, double lon);

/* Gives a departure with points the ids of their zones. It keeps the points if they tell more than
 * its ids do. */
void odm_shapes_put_in_zones (const OdmShapes *shapes, OdmDeparture *departure);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmShapes, odm_shapes_unref)
