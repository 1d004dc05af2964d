/* A model of the time between two ends, for the code that fits, stores and runs it.
 *
 * It works on ln(seconds). A baseline on the distance gives a first guess, and networks correct it
 * from what they have learnt about the two ends, the pair of them, and the hour. */
#pragma once

#include "estimate/ends/perceptron.h"
#include "estimate/estimator.h"
#include "estimate/model/route-embedding.h"
#include "support/bytes.h"

enum {
  ODM_ENDS_MEMBERS = 2,
  ODM_ENDS_WIDTH = 16,
  ODM_N_AXES = 8,

  /* An hour's embedding is the sum of rows for its half hour of any day, for its hour of a weekday
   * or a weekend, and for that of its own day. */
  ODM_HALF_HOURS = 48,
  ODM_DAY_KIND_ROWS = ODM_HALF_HOURS,
  ODM_DAY_ROWS = ODM_DAY_KIND_ROWS + 2 * 24,
  ODM_TIMELESS_ROW = ODM_DAY_ROWS + 7 * 24,
  ODM_N_TIME_ROWS,

  ODM_N_GUESSES = 2, /* dist and simple_eta */
};

typedef float OdmEmbedding[ODM_ENDS_WIDTH];

/* Only floats, as the model's file holds them. */
typedef struct {
  float centre[2]; /* latitude and longitude */
  float reach;     /* a usual trip's distance: kilometres, or else seconds in the layout */
  float intercept, slope, unknown; /* of the baseline; the last is its value without a distance */
  float guess_centres[ODM_N_GUESSES], guess_ranges[ODM_N_GUESSES]; /* a range of 0: not used */
  float known_half_hours[ODM_HALF_HOURS];                          /* 1 or 0 */
  float widths[2]; /* what the held-back trips ask of the interval: without a guess, and with one */
  struct {
    OdmPerceptron network;
    OdmEmbedding times[ODM_N_TIME_ROWS];
  } members[ODM_ENDS_MEMBERS];
} OdmEndsWeights;

/* Each of the next three starts with its key, which is odd. */

/* A zone, a link, or a cell in which trips start or end. */
typedef struct {
  guint64 key;
  guint32 uses;
  guint32 name_at;        /* of a zone, among the names */
  float axes[ODM_N_AXES]; /* its place in the layout; for a cell, its latitude and longitude */
} OdmSite;

/* The trips between two sites, or two coarser cells. */
typedef struct {
  guint64 key;
  float count, sum; /* of what they took beyond the baseline */
} OdmPairStats;

typedef struct {
  guint64 key;
  OdmEmbedding embeddings[ODM_ENDS_MEMBERS];
} OdmEndsToken;

/* An array of one of those, and the places of their keys. */
typedef struct {
  OdmBytes items;
  OdmKeyMap map;
} OdmKeyedArray;

enum {
  ODM_SITES,
  ODM_PAIRS,
  ODM_TOKENS,
  ODM_N_ARRAYS
};

typedef struct OdmEndsModel {
  OdmEndsKind kind;
  OdmEndsWeights weights;
  OdmKeyedArray arrays[ODM_N_ARRAYS];
  OdmBytes names; /* each ends in a zero byte */
} OdmEndsModel;

static inline gsize
odm_ends_item_size (guint array)
{
  return array == ODM_SITES   ? sizeof (OdmSite)
         : array == ODM_PAIRS ? sizeof (OdmPairStats)
                              : sizeof (OdmEndsToken);
}

/* NULL if there is none. */
static inline gpointer
odm_ends_find (const OdmEndsModel *model, guint array, guint64 key)
{
  guint32 number = odm_key_map_find (&model->arrays[array].map, key);
  return number == ODM_NO_NUMBER
             ? NULL
             : model->arrays[array].items.data + number * odm_ends_item_size (array);
}

/* A new item is zeros but for its key. Adding moves the others. NULL without memory. */
gpointer odm_ends_find_or_add (OdmEndsModel *model, guint array, guint64 key, GError **error);

OdmEndsModel *odm_ends_model_new (OdmEndsKind kind);
void odm_ends_model_free (OdmEndsModel *model);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmEndsModel, odm_ends_model_free)
