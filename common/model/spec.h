/* A model's inputs: which encoding reads which column. Routes, zones and points differ only here.
 */
#pragma once

#include "model/encode/along.h"
#include "model/encode/category.h"
#include "model/encode/clock.h"
#include "model/encode/date.h"
#include "model/encode/guess.h"
#include "model/encode/line.h"
#include "model/encode/number.h"
#include "model/encode/pair.h"
#include "model/encode/point.h"
#include "model/encode/route.h"
#include "model/encode/sizes.h"
#include "model/encode/zone.h"

/* Those from `guess` on are of the pair. */
#define ODM_FOR_EACH_ENCODING(DO)                                                                  \
  DO (sizes)                                                                                       \
  DO (clock)                                                                                       \
  DO (date)                                                                                        \
  DO (point)                                                                                       \
  DO (zone) DO (route) DO (number) DO (category) DO (along) DO (guess) DO (line) DO (pair)

#define ODM_DECLARE_ENCODING(name) extern const OdmEncoding odm_##name##_encoding;
ODM_FOR_EACH_ENCODING (ODM_DECLARE_ENCODING)

#define ODM_NUMBER_ENCODING(name) ODM_ENCODING_##name,
enum {
  ODM_FOR_EACH_ENCODING (ODM_NUMBER_ENCODING) ODM_N_ENCODINGS
};

/* Of the pair's part of a sample, for which a GPU's thread has room. */
enum {
  ODM_MOST_PAIR_NUMBERS = 32,
  ODM_MOST_PAIR_BAGS = 1,
  ODM_MOST_PAIR_TERMS = 1
};

typedef struct {
  OdmGrounds grounds;
  OdmModelInput inputs[2 * ODM_N_ENCODINGS + 3 * ODM_MOST_INPUTS];
  guint n_inputs, first_of_pair;
  guint most_terms, terms_a_link; /* of all inputs */
  GStrv columns;                  /* the user's own */
  guint n_columns;
  guint lengths; /* the one of those that says how long each link is, or any higher number */
} OdmSpec;

/* Copies the columns, which may be NULL. */
void odm_spec_init (OdmSpec *spec, OdmEndsKind kind, const OdmZone *zone,
                    const char *const *columns);
void odm_spec_clear (OdmSpec *spec);

/* After the grounds have been fitted. Takes each encoding for each column that it suits. */
void odm_spec_choose_inputs (OdmSpec *spec, OdmExamples examples);

/* For a file's line. The state is zeros. NULL if there is no such encoding or column, or it is
 * out of order. */
OdmModelInput *odm_spec_add_input (OdmSpec *spec, const char *encoding, const char *column);

const char *odm_spec_get_column (const OdmSpec *spec, const OdmModelInput *input);

/* Whether any input reads this column of the user's, by that encoding unless it is NULL. */
gboolean odm_spec_reads (const OdmSpec *spec, guint column, const OdmEncoding *encoding);

/* The first with that encoding, or NULL. */
const OdmModelInput *odm_spec_find_input (const OdmSpec *spec, const OdmEncoding *encoding);

const OdmEncoding *odm_spec_find_encoding (const OdmSpec *spec, guint32 bag);

/* Once it has all inputs. Sets its own counts, and the network's of bags and numbers. */
void odm_spec_shape_network (OdmSpec *spec, OdmNetwork *network);

/* How far the trips' times lie from a curve of one of the user's columns, as a share of how far
 * they lie from the baseline. For a list it goes by the sum. NaN for text. */
float odm_spec_try_column (const OdmSpec *spec, OdmExamples examples, guint column,
                           gboolean beside_baseline, float *miss);

/* ---- Trips ---- */

ODM_SHARED gsize
odm_spec_bound_terms (const OdmSpec *spec, guint32 n_links)
{
  return spec->most_terms + (gsize) spec->terms_a_link * n_links;
}

ODM_SHARED float
odm_value_sum_lengths (const OdmInputValue *value)
{
  float sum = 0;
  for (guint32 i = 0; i < value->n_items; i++)
    sum += odm_item_get_length (value->items[i]);
  return sum;
}

/* All that comes before the encodings. It points to the departure. */
ODM_SHARED OdmPlacedTrip
odm_spec_place_trip (const OdmSpec *spec, const OdmDeparture *departure, double local_time,
                     gboolean is_learnt)
{
  const OdmPlaces *places = &spec->grounds.places;
  OdmPlacedTrip trip = odm_trip_start (departure, local_time);
  for (guint side = 0; side < 2; side++)
    trip.ends[side] = odm_places_locate (places, departure, side, is_learnt ? 1 : 0);
  trip.guess = odm_baseline_guess (&spec->grounds.baseline, places, departure, trip.ends);
  const OdmInputValue *lengths =
      spec->lengths < ODM_MOST_INPUTS ? &departure->values[spec->lengths] : NULL;
  float sum =
      lengths && lengths->n_items == departure->n_links ? odm_value_sum_lengths (lengths) : 0;
  if (lengths && sum > 1e-20F) {
    trip.lengths = lengths->items;
    trip.per_length = 1 / sum;
  }
  return trip;
}

/* Sets of encodings. Code for a constant set leaves the others out. */
#define ODM_ENCODING_BIT(name) (1U << ODM_ENCODING_##name)
#define ODM_ALL_ENCODINGS (~0U)
#define ODM_PAIR_ENCODINGS (~0U << ODM_ENCODING_guess)
#define ODM_KEYLESS_ENCODINGS                                                                      \
  (ODM_ENCODING_BIT (sizes) | ODM_ENCODING_BIT (number) | ODM_ENCODING_BIT (guess)                 \
   | ODM_ENCODING_BIT (line))

#define ODM_CALL_ENCODING(name)                                                                    \
  case ODM_ENCODING_##name:                                                                        \
    if (encodings & ODM_ENCODING_BIT (name))                                                       \
      odm_encode_##name (input, &spec->grounds, trip, numbers, sheet);                             \
    break;

/* Writes a sample by those of a set. For a set of the pair's, the sheet stands at that part. */
ODM_SHARED void
odm_spec_encode (const OdmSpec *spec, guint encodings, OdmPlacedTrip *trip, OdmSheet *sheet)
{
  gboolean only_pair = (encodings & ~ODM_PAIR_ENCODINGS) == 0;
  float *numbers = sheet->numbers;
  for (const OdmModelInput *input = spec->inputs + (only_pair ? spec->first_of_pair : 0);
       input < spec->inputs + spec->n_inputs; input++) {
    const guint32 *end = sheet->starts + input->n_bags;
    sheet->dropout = input->dropout;
    switch (input->kind) {
      ODM_FOR_EACH_ENCODING (ODM_CALL_ENCODING)
    }
    while (sheet->starts < end)
      *sheet->starts++ = sheet->n_terms;
    numbers += input->n_numbers;
  }
  *sheet->starts = sheet->n_terms;
}
