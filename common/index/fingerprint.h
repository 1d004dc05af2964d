/* What a trip without an order_id is known by: its ends, depart and eta, in 64 bits.
 *
 * Saved histories hold these, so they must not change. The top bits are the hour of departure, so
 * that a summary of earlier trips can be taken whole. The low ones are the detail: the exact
 * coordinates, which old files cannot tell. */
#pragma once

#include "index/layout.h"
#include "trips/keys.h"

static inline guint64
odm_stir (guint64 bits)
{
  bits = odm_scramble ((gint64) (bits ^ bits >> 32));
  return odm_scramble ((gint64) (bits ^ bits >> 32));
}

/* Equal numbers, and missing ones, get equal bits. */
static inline guint64
odm_number_get_bits (double number)
{
  double plain = isnan (number) ? NAN : number + 0.0;
  guint64 bits;
  memcpy (&bits, &plain, sizeof bits);
  return bits;
}

/* Without its detail. The keys are those that the trip has as a query. */
static inline gint64
odm_fingerprint_make (gint64 start_key, gint64 end_key, double depart, double eta)
{
  guint64 hash = odm_stir (odm_stir ((guint64) start_key + odm_stir (odm_number_get_bits (eta)))
                           ^ (odm_scramble (end_key) + odm_number_get_bits (depart)));
  if (depart >= ODM_FIRST_TIME && depart <= ODM_LAST_TIME)
    hash = (guint64) (gint64) (depart / 3600) << 43 | hash >> 21;
  return (gint64) (hash & ~(guint64) ODM_DETAIL_BITS);
}

/* The same from a past trip's keys. */
static inline gint64
odm_fingerprint_make_past (OdmEndsKind kind, const OdmEnds *ends, double depart, double eta)
{
  guint own = kind == ODM_ENDS_POINTS ? ODM_CELLS_AROUND / 2 : 0;
  return odm_fingerprint_make (ends->start_keys[own], odm_ends_get_end_key (ends, own), depart,
                               eta);
}

/* Never 0. The row has keys. */
static inline guint16
odm_fingerprint_get_detail (const OdmKeyColumns *keys, gsize row, double eta)
{
  guint64 hash = odm_number_get_bits (eta);
  for (gsize i = 0; keys->ends == ODM_ENDS_POINTS && i < G_N_ELEMENTS (keys->columns.points); i++)
    hash = odm_stir (hash) + odm_number_get_bits (odm_get_coordinate (&keys->columns, i, row));
  return (guint16) (odm_stir (hash) >> 48 | 1);
}
