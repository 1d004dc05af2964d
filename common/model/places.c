#include "model/places.h"

#include "model/shapes/shapes.h"

/* The level whose areas traffic is followed by is as wide as two to this many cells. */
#define TRAFFIC_BITS 3

void
odm_places_init (OdmPlaces *places, OdmEndsKind kind)
{
  *places = (OdmPlaces){ kind, .sites.width = kind == ODM_ENDS_POINTS ? 2 : ODM_N_AXES };
}

void
odm_places_clear (OdmPlaces *places)
{
  odm_table_clear (&places->sites);
  odm_table_clear (&places->areas);
  odm_bytes_clear (&places->names);
  g_clear_pointer (&places->shapes, odm_shapes_unref);
}

char *
odm_spell_zone (OdmId id)
{
  return id.form == ODM_ID_STRING     ? g_utf8_make_valid (id.text, (gssize) id.text_size)
         : id.form == ODM_ID_UNSIGNED ? g_strdup_printf ("%" G_GUINT64_FORMAT, (guint64) id.key)
                                      : g_strdup_printf ("%" G_GINT64_FORMAT, id.key);
}

void
odm_places_set_centre (OdmPlaces *places, const double centre[2])
{
  OdmAngle lat = odm_angle_from_degrees (centre[0]);
  places->frame.reach = 1;
  places->frame.lon = (float) centre[1];
  places->frame.lat_sine = (float) lat.sine;
  places->frame.lat_cosine = (float) lat.cosine;
}

guint64
odm_places_find_area (const OdmPlaces *places, const OdmDeparture *departure, guint side)
{
  gint32 cell[2];
  if (places->kind == ODM_ENDS_POINTS) {
    odm_places_find_cell (places, departure->points[side], cell);
    return odm_area_key (cell, TRAFFIC_BITS, 0, 0);
  }
  if (places->kind == ODM_ENDS_ZONES)
    return odm_id_key (departure->ids[side]);
  /* A link is too small an area, so it is the corner of the layout. */
  OdmEnd end = odm_places_locate (places, departure, side, 0);
  guint64 corner = 0;
  for (guint axis = 0; end.is_placed && axis < ODM_N_AXES; axis++)
    corner |= 1U | (guint) (end.axes[axis] > 0) << (axis + 1);
  return corner;
}

void
odm_places_list (const OdmPlaces *places, GArray *busy, double span[2])
{
  const OdmTable *sites = &places->sites;
  if (places->kind == ODM_ENDS_LINKS)
    return;
  g_array_set_size (busy, sites->map.count);
  OdmBusyPlace *each = (OdmBusyPlace *) busy->data;
  const char *name = places->kind == ODM_ENDS_ZONES ? (const char *) places->names.data : NULL;
  if (places->kind == ODM_ENDS_POINTS)
    odm_places_get_span (places, span);
  for (guint32 i = 0; i < sites->map.count; i++) {
    const float *cell = odm_table_get_values (sites, i);
    each[i] = (OdmBusyPlace){ name, NAN, NAN, 0 };
    if (places->kind == ODM_ENDS_ZONES) {
      name += strlen (name) + 1;
    } else {
      each[i].lat = fmax (fmin ((cell[1] + 0.5) * span[0], 90), -90);
      each[i].lon = remainder (places->frame.lon + (cell[0] + 0.5) * span[1], 360);
    }
  }
  for (const OdmKeySlot *slot = sites->map.slots; slot < sites->map.slots + sites->map.n_slots;
       slot++)
    if (slot->key != 0)
      each[slot->number].trips = (guint32) odm_clamp (slot->uses, 0, 4e9F);
}
