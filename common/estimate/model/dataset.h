/* The finished trips that a model learns from, at four bytes a step. */
#pragma once

#include "estimate/model/features.h"
#include "support/bytes.h"

/* A token is a link or a turn, and has an embedding. Token 0 stands for any that is unknown. */
typedef struct {
  guint64 key;
  guint32 link; /* the token that a turn leads onto; 0 for a last step, and for a link */
  gboolean is_turn;
} OdmToken;

#define ODM_MOST_TOKENS 12000000

typedef struct {
  const guint32 *steps; /* features.n_links + 1 tokens */
  OdmFeatures features;
  float pace;
  double depart;     /* NaN if missing */
  guint64 tie_break; /* orders trips of one depart, or without any */
} OdmExample;

typedef struct OdmDatasetBuilder OdmDatasetBuilder;

/* The examples and their tokens, good until more are added. */
typedef struct {
  const OdmExample *examples;
  gsize n_examples;
  const OdmToken *tokens;
  gsize n_tokens;
} OdmDataset;

/* A dataset without the examples held_from .. held_to - 1. */
typedef struct {
  OdmDataset dataset;
  gsize held_from, held_to;
} OdmFold;

static inline gsize
odm_fold_count (const OdmFold *fold)
{
  return fold->dataset.n_examples - (fold->held_to - fold->held_from);
}

/* Numbers the examples that are left from 0. */
static inline const OdmExample *
odm_fold_get (const OdmFold *fold, gsize number)
{
  gsize skipped = number < fold->held_from ? 0 : fold->held_to - fold->held_from;
  return &fold->dataset.examples[number + skipped];
}

OdmDatasetBuilder *odm_dataset_builder_new (const OdmZone *zone);
void odm_dataset_builder_free (OdmDatasetBuilder *builder);

/* The departure must have a route, and `eta` be above 0. */
gboolean odm_dataset_builder_add (OdmDatasetBuilder *builder, const OdmDeparture *departure,
                                  double eta, GError **error);

/* Oldest first. Those without a depart come before the others, in the order they were added. */
OdmDataset odm_dataset_builder_sort (OdmDatasetBuilder *builder);

/* That order, for qsort. */
int odm_compare_ages (double depart, guint64 tie_break, double other_depart,
                      guint64 other_tie_break);

/* odm_bytes_append, which would abort without memory. */
gboolean odm_try_append (OdmBytes *bytes, gconstpointer item, gsize size, GError **error);

/* odm_try_alloc, with the way out that suits training. */
gpointer odm_try_alloc_for_training (gsize size, GError **error);
