/* Two ends and an hour as a network's inputs. Training and estimating share all of it. */
#pragma once

#include <math.h>

#include "estimate/ends/weights.h"
#include "model/departures.h"

enum {
  ODM_GRID_LEVELS = 5,
  ODM_PAIR_LEVELS = 4,
  ODM_MOST_SHARES = 3 * ODM_GRID_LEVELS + 1,
};

/* The embeddings are the first inputs, in this order. */
enum {
  ODM_ORIGIN_PART,
  ODM_DESTINATION_PART,
  ODM_PAIR_PART,
  ODM_TIME_PART,
  ODM_N_PARTS
};

/* The keys of the tokens that make up a part, and the share of each. */
typedef struct {
  guint count;
  guint64 keys[ODM_MOST_SHARES];
  float shares[ODM_MOST_SHARES];
} OdmTokenKeys;

/* The same as places among the tokens or the time rows, without those that are unknown. */
typedef struct {
  guint count;
  guint32 rows[ODM_MOST_SHARES];
  float shares[ODM_MOST_SHARES];
} OdmMix;

/* An end as it is given: the key of an id, or degrees. */
typedef struct {
  guint64 key;
  double lat, lon;
} OdmGivenEnd;

/* The key is 0 without an id, and the degrees NaN without points. */
static inline OdmGivenEnd
odm_given_end_of (const OdmDeparture *departure, guint side)
{
  return (OdmGivenEnd){ departure->has_ids ? odm_link_key (&departure->ids[side].key) : 0,
                        departure->has_points ? departure->points[side][0] : NAN,
                        departure->has_points ? departure->points[side][1] : NAN };
}

/* An end as the model sees it. */
typedef struct {
  gboolean is_placed; /* else it has no axes */
  float uses;         /* of its site */
  float axes[ODM_N_AXES];
  guint64 cells[ODM_PAIR_LEVELS]; /* from the finest; an id has only the first */
} OdmEnd;

/* The key of its site. */
guint64 odm_end_get_key (const OdmEndsModel *model, const OdmGivenEnd *given);

/* For points: how many degrees north and east a site's cell spans, and its centre. */
OdmGivenEnd odm_site_get_span (const OdmEndsModel *model);
OdmGivenEnd odm_site_get_centre (const OdmEndsModel *model, const OdmSite *site);

/* While learning, `own_uses` is 1: a trip must find its ends as a new trip would. */
OdmEnd odm_end_locate (const OdmEndsModel *model, const OdmGivenEnd *given, guint own_uses);

/* `side` is ODM_ORIGIN_PART or ODM_DESTINATION_PART. */
void odm_end_list_tokens (const OdmEndsModel *model, const OdmEnd *end, guint side,
                          OdmTokenKeys *keys);

static inline guint
odm_count_pair_levels (const OdmEndsModel *model)
{
  return model->kind == ODM_ENDS_POINTS ? ODM_PAIR_LEVELS : 1;
}

guint64 odm_pair_key (const OdmEnd *from, const OdmEnd *to, guint level);
void odm_pair_list_tokens (const OdmEndsModel *model, const OdmEnd *from, const OdmEnd *to,
                           OdmTokenKeys *keys);

void odm_mix_find (const OdmEndsModel *model, const OdmTokenKeys *keys, OdmMix *mix);

/* Takes an hour of the week, or NaN. */
void odm_mix_hours (const OdmEndsModel *model, float hour, OdmMix *mix);

/* Sums the mix of rows that lie so many floats apart. */
void odm_mix_sum (const OdmMix *mix, const float *rows, gsize step, float *sum);

/* ln of the distance, in units of the model's reach; NaN unless both ends are placed. */
float odm_ends_measure (const OdmEnd *from, const OdmEnd *to);

static inline float
odm_ends_get_baseline (const OdmEndsWeights *weights, float length)
{
  return isnan (length) ? weights->unknown : weights->intercept + weights->slope * length;
}

/* Of the trips between the same two ends at each level, and last of those the other way. */
typedef struct {
  float counts[ODM_PAIR_LEVELS + 1], sums[ODM_PAIR_LEVELS + 1];
} OdmNeighbourSums;

void odm_pair_find_neighbours (const OdmEndsModel *model, const OdmEnd *from, const OdmEnd *to,
                               OdmNeighbourSums *neighbours);

typedef struct {
  const OdmEnd *from, *to;
  float guesses[ODM_N_GUESSES]; /* ln(dist) and ln(simple_eta), or NaN */
  const OdmNeighbourSums *neighbours;
} OdmEndsQuery;

/* Sets the inputs after the embeddings, and returns the baseline. `guesses_used` gets a bit for
 * each that is believed. */
float odm_ends_describe (const OdmEndsModel *model, const OdmEndsQuery *query,
                         float inputs[ODM_MLP_INPUTS], guint *guesses_used);
