/* An encoding turns a column of a trip into numbers and bags of embedding rows. Each is one file of
 * this folder, and has a line in spec.c. */
#pragma once

#include "model/baseline.h"
#include "model/sheet.h"

/* A trip as the encodings see it. */
typedef struct {
  const OdmDeparture *departure;
  OdmEnd ends[2];
  OdmGuess guess;
  double local_time; /* NaN without a depart */
  guint64 *random;   /* NULL unless it is being learnt */

  /* A link's share of the route, if the user gives their lengths; else NULL. */
  const float *lengths;
  float per_length;

  /* Encodings tell here what they knew. */
  float known_links;     /* their share */
  guint32 known_columns; /* a bit for each of the user's */
  gboolean is_new_pair;
} OdmTrip;

/* What has been fitted before the encodings are. */
typedef struct {
  OdmPlaces places;
  OdmBaseline baseline;
  const OdmZone *zone;
} OdmGrounds;

typedef struct OdmEncoding OdmEncoding;

/* A line of a model's spec. */
typedef struct {
  const OdmEncoding *encoding;
  guint column;   /* among the encoding's, or else among the user's */
  guint64 salt;   /* keeps its keys apart from those of other inputs */
  OdmBytes state; /* floats. A file may hold any finite ones, but at least the encoding's count. */
} OdmModelInput;

struct OdmEncoding {
  const char *name;
  const char *columns[3]; /* the fields that it may read, one at a time; none for the user's own */
  guint n_numbers, n_bags, n_state;

  /* How its rows learn. A key that fewer than `fewest` trips have gets none. */
  float rate, shrinkage, dropout, fewest;

  /* Sets the state, which starts as zeros. Returns whether it suits the column of these trips. */
  gboolean (*fit) (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples);

  /* The numbers start as zeros, which should mean a missing value, and keep to about -2 .. 2. */
  void (*encode) (const OdmModelInput *input, const OdmGrounds *grounds, OdmTrip *trip,
                  float *numbers, OdmSheet *sheet);
};

extern const OdmEncoding odm_sizes_encoding, odm_clock_encoding, odm_date_encoding,
    odm_point_encoding, odm_line_encoding, odm_zone_encoding, odm_pair_encoding, odm_route_encoding,
    odm_number_encoding, odm_category_encoding, odm_along_encoding;

static inline float *
odm_input_get_state (const OdmModelInput *input)
{
  return (float *) input->state.data;
}

static inline float
odm_item_get_length (float item)
{
  return item > 0 && item < ODM_FIRST_TEXT_ITEM ? item : 0;
}

static inline float
odm_trip_get_link_share (const OdmTrip *trip, gsize link)
{
  return trip->per_length * (trip->lengths ? odm_item_get_length (trip->lengths[link]) : 1);
}

/* ---- For other encodings too ---- */

/* From one link to the next. */
static inline guint64
odm_turn_key (gint64 from, gint64 to)
{
  return odm_mix_keys (odm_id_key (from), (guint64) to);
}

/* Where a number stands among those of the history. */
enum {
  ODM_RANK_KNOTS = 17
};
void odm_ranks_fit (float knots[ODM_RANK_KNOTS], float *values, gsize count);
float odm_rank (const float knots[ODM_RANK_KNOTS], float number);

/* Whether nearly all of so many values that a column has are of one kind. */
static inline gboolean
odm_is_most (gsize n_of_kind, gsize n_values)
{
  return n_of_kind > 0 && 10 * n_of_kind >= 9 * n_values;
}
