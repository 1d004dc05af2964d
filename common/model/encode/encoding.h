/* An encoding turns a column of a trip into numbers and bags of embedding rows. Each is one file of
 * this folder, and has its name in spec.h.
 *
 * The file defines odm_encode_NAME, which both the CPU and the GPU compile. Its numbers start as
 * zeros, which should mean a missing value, and keep to about -2 .. 2. Under ODM_FITS_ENCODINGS,
 * for spec.c alone, it defines odm_NAME_encoding. */
#pragma once

#include "model/baseline.h"
#include "model/sheet.h"
#include "support/zone.h"

/* A trip as the encodings see it. */
typedef struct {
  const OdmDeparture *departure;
  OdmEnd ends[2];
  OdmGuess guess;
  double local_time; /* NaN without a depart */

  /* A link's share of the route, if the user gives their lengths; else NULL. */
  const float *lengths;
  float per_length;

  /* Encodings tell here what they knew. */
  float event;           /* what set its day apart, which the baseline takes on */
  float known_links;     /* their share */
  guint32 known_columns; /* a bit for each of the user's */
  gboolean is_new_pair;
} OdmPlacedTrip;

/* What has been fitted before the encodings are. */
typedef struct {
  OdmPlaces places;
  OdmBaseline baseline;
  const OdmZone *zone;
} OdmGrounds;

typedef struct OdmEncoding OdmEncoding;

/* A line of a model's spec. */
typedef struct {
  const OdmEncoding *encoding;   /* on the host */
  guint kind, n_numbers, n_bags; /* the encoding's place in the list, and three of its figures */
  float dropout;
  guint column;       /* among the encoding's, or else among the user's */
  guint64 salt;       /* keeps its keys apart from those of other inputs */
  guint first_number; /* among a sample's */
  OdmBytes state; /* floats. A file may hold any finite ones, but at least the encoding's count. */
} OdmModelInput;

struct OdmEncoding {
  const char *name;
  const char *columns[3]; /* the fields that it may read, one at a time; none for the user's own */
  guint n_numbers, n_bags, n_state;
  guint most_terms, terms_a_link; /* that it adds to a sample */

  /* An input that reads one end, which its column names, or both. Any other must be the same for
   * all trips of one time that have no sizes. */
  gboolean is_of_end, is_of_pair;

  /* How its rows learn. A key that fewer than `fewest` trips have gets none. */
  float rate, shrinkage, dropout, fewest;

  /* Sets the state, which starts as zeros. Returns whether it suits the column of these trips.
   * NULL if it always does. */
  gboolean (*fit) (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples);
};

ODM_SHARED float *
odm_input_get_state (const OdmModelInput *input)
{
  return (float *) input->state.data;
}

ODM_SHARED float
odm_item_get_length (float item)
{
  return item > 0 && item < ODM_FIRST_TEXT_ITEM ? item : 0;
}

ODM_SHARED float
odm_trip_get_link_share (const OdmPlacedTrip *trip, gsize link)
{
  return trip->per_length * (trip->lengths ? odm_item_get_length (trip->lengths[link]) : 1);
}

/* But for its ends and its guess. */
ODM_SHARED OdmPlacedTrip
odm_trip_start (const OdmDeparture *departure, double local_time)
{
  OdmPlacedTrip trip; /* zeroing it whole is slow */
  trip.lengths = NULL;
  trip.event = trip.known_links = 0;
  trip.known_columns = 0;
  trip.is_new_pair = FALSE;
  trip.departure = departure;
  trip.local_time = local_time;
  trip.per_length = 1 / (float) MAX (departure->n_links, 1);
  return trip;
}

/* The baseline's ln(seconds). */
ODM_SHARED float
odm_trip_get_baseline (const OdmPlacedTrip *trip)
{
  return trip->guess.time + trip->event;
}

/* ---- For other encodings too ---- */

/* From one link to the next. */
ODM_SHARED guint64
odm_turn_key (gint64 from, gint64 to)
{
  return odm_mix_keys (odm_id_key (from), (guint64) to);
}

/* Where a number stands among those of the history. */
enum {
  ODM_RANK_KNOTS = 17
};

static inline void
odm_ranks_fit (float knots[ODM_RANK_KNOTS], float *values, gsize count)
{
  odm_sort_floats (values, count);
  for (guint i = 0; count > 0 && i < ODM_RANK_KNOTS; i++)
    knots[i] =
        odm_quantile (values, count, CLAMP ((double) i / (ODM_RANK_KNOTS - 1), 0.002, 0.998));
}

/* From -2 to 2. A value that many have stands in the middle of them. */
ODM_SHARED float
odm_rank (const float knots[ODM_RANK_KNOTS], float number)
{
  float rank = 0;
  for (guint i = 1; i < ODM_RANK_KNOTS; i++)
    rank += knots[i] > knots[i - 1]
                ? odm_clamp ((number - knots[i - 1]) / (knots[i] - knots[i - 1]), 0, 1)
            : number == knots[i] ? 0.5F
                                 : (float) (number > knots[i]);
  return rank * (4.0F / (ODM_RANK_KNOTS - 1)) - 2;
}

ODM_SHARED float
odm_guess_mark_missing (const OdmGuess *guess, const OdmBaseline *baseline, int size)
{
  return isnan (guess->times[size]) && odm_baseline_uses (baseline, size) ? 1.5F : 0;
}

/* The time by one size, against that by the best. */
ODM_SHARED float
odm_guess_compare (const OdmGuess *guess, int size)
{
  return isnan (guess->times[size])
             ? 0
             : odm_squash (3 * (guess->times[size] - (guess->time - guess->excess)), 4);
}

/* Whether nearly all of so many values that a column has are of one kind. */
static inline gboolean
odm_is_most (gsize n_of_kind, gsize n_values)
{
  return n_of_kind > 0 && 10 * n_of_kind >= 9 * n_values;
}
