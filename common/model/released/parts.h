/* What such a model is made of. The structs marked "stored" are the file's bytes, little-endian,
 * and the constants in this folder are as much a part of the formats: none may change. */
#pragma once

#include <math.h>

#include "model/key-map.h"
#include "model/released/released.h"

enum {
  N_MEMBERS = 2, /* networks, whose corrections of a baseline are averaged */
  ROUTE_WIDTH = 8,
  ENDS_WIDTH = 16,
  N_AXES = 8,
  HALF_HOURS = 48,
  WEEK_HOURS = 168,

  /* Rows for each half hour of any day, each hour of a weekday and of a weekend, each hour of the
   * week, and a trip without a depart. */
  DAY_KIND_ROWS = HALF_HOURS,
  WEEK_ROWS = DAY_KIND_ROWS + 2 * 24,
  TIMELESS_ROW = WEEK_ROWS + WEEK_HOURS,
};

#define LARGEST_CORRECTION 4.0F
#define LEAST_REACH 0.001F /* of an interval */

/* Stored. It works on the pace, ln(seconds / links), and on three sizes: ln(links), ln(dist /
 * links) and ln(simple_eta / links). A pattern has the bit 1 for dist, and 2 for simple_eta. */
typedef struct {
  float centres[3], scales[3];        /* 1 / spread; 0 for a size that is not used */
  float lows[3], highs[3];            /* the range that it knows, less the centre */
  float weights[4][4], log_errors[4]; /* of the baseline, by pattern: for each size, and for 1 */
  float error_centres[4], error_weights[4];
  float estimate, p10, p90; /* shifts of the pace, in units of the error to expect */
  struct RouteNetwork {
    float first[32][32], second[32][16], second_bias[16];
    float pace[80], log_error[80];            /* from the inputs and both layers */
    float hours[WEEK_HOURS + 1][ROUTE_WIDTH]; /* the last is for no depart */
  } members[N_MEMBERS];
} RouteWeights;

/* Stored. A link, or a turn together with the link that it leads onto. */
typedef struct {
  guint64 key;
  gint16 lanes[N_MEMBERS * ROUTE_WIDTH + 4]; /* in 1,024ths: the embeddings, and then its use */
} Step;

/* Stored. It works on ln(seconds). */
typedef struct {
  float centre[2]; /* latitude and longitude */
  float reach;     /* a usual trip's length: kilometres, or else seconds along the axes */
  float intercept, slope, unknown; /* of the baseline; the last is its value without a length */
  float guess_centres[2], guess_ranges[2]; /* for dist and simple_eta; a range of 0: not used */
  float known_half_hours[HALF_HOURS];      /* 1 or 0 */
  float widths[2];                         /* of the interval: without a guess, and with one */
  struct EndsNetwork {
    float first[96][64], second[64][32], outputs[32][16], second_bias[32], output_bias[16];
    float times[TIMELESS_ROW + 1][ENDS_WIDTH];
  } members[N_MEMBERS];
} EndsWeights;

/* Stored. A zone, a link or a cell in which trips start or end. */
typedef struct {
  guint64 key;
  guint32 trips, name_at;
  float axes[N_AXES]; /* for a cell, its latitude and longitude */
} Site;

/* Stored. The trips between two sites or cells, and the sum of their times beyond the baseline. */
typedef struct {
  guint64 key;
  float count, sum;
} Pair;

/* Stored. */
typedef struct {
  guint64 key;
  float embeddings[N_MEMBERS][ENDS_WIDTH];
} Token;

/* An array of one of those four. */
typedef struct {
  gpointer items;
  OdmKeyMap map;
} Table;

struct OdmReleasedModel {
  OdmModelFacts facts;
  RouteWeights routes; /* zeros for zones and points */
  Table steps;

  /* Format 1 has none of these. */
  struct {
    char timezone[64];
    float p50, mean; /* as RouteWeights' p10 */
    guint32 n_sites, n_pairs, n_tokens, names_size;
  } rest; /* stored */
  EndsWeights ends;
  Table sites, pairs, tokens;
  char *names; /* of zones; each ends in a zero byte */
};

static inline guint64
key_of_id (const gint64 *id)
{
  return XXH3_64bits (id, sizeof *id) | 1;
}

/* to += factor * from */
static inline void
add_scaled (float *restrict to, float factor, const float *restrict from, int count)
{
  typedef float Quad __attribute__ ((vector_size (16), aligned (4), may_alias));
  for (int i = 0; i < count; i += 4)
    *(Quad *) (to + i) += factor * *(const Quad *) (from + i);
}

/* `weights` has a row for each of `from`. `bias` may be NULL. */
static inline __attribute__ ((always_inline)) void
run_layer (const float *from, int n_from, gconstpointer weights, const float *bias, float floor,
           float *to, int n_to)
{
  float sums[64] = { 0 };
  for (int i = 0; i < n_from; i++)
    add_scaled (sums, from[i], (const float *) weights + (gssize) i * n_to, n_to);
  for (int i = 0; i < n_to; i++)
    to[i] = MAX (sums[i] + (bias ? bias[i] : 0), floor);
}

/* Each returns FALSE, and does nothing, if the trip is not of its kind. */
gboolean odm_released_answer_route (const OdmReleasedModel *model, const OdmDeparture *departure,
                                    float hour, OdmLogTimes *answer, OdmModelFit *fit);
gboolean odm_released_answer_ends (const OdmReleasedModel *model, const OdmDeparture *departure,
                                   float hour, OdmLogTimes *answer, OdmModelFit *fit);
