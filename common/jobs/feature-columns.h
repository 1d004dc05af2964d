/* The columns that a self-join gives: for each age, those of a matcher with neighbours=past and
 * that max-age, and then a reducer's. */
#pragma once

#include "index/join/chunk.h"
#include "support/arena.h"
#include "trips/keys.h"

typedef struct OdmFeatureColumns OdmFeatureColumns;

/* Borrows the settings. */
OdmFeatureColumns *odm_feature_columns_new (const OdmSettings *settings, const OdmKeyRule *keys,
                                            GError **error);
void odm_feature_columns_free (OdmFeatureColumns *features);

const OdmRule *odm_feature_columns_get_rules (const OdmFeatureColumns *features, gsize *n_rules);

/* Before the rest, with the first batch. If `columns` names one that there is not, all are given,
 * so that whoever asks for it can say which there are. */
void odm_feature_columns_choose (OdmFeatureColumns *features, const OdmBatch *batch);

gsize odm_feature_columns_count_lanes (const OdmFeatureColumns *features);

/* On any thread: replaces a batch's blocks by a copy of the columns that are wanted, if not all
 * are. */
gboolean odm_feature_columns_prune (OdmFeatureColumns *features, const OdmBatch *batch,
                                    GPtrArray **blocks, GError **error);

void odm_feature_columns_expect_to_be_held (OdmFeatureColumns *features);

/* On any thread: appends to a batch's blocks those that a join's answers make. */
gboolean odm_feature_columns_add (OdmFeatureColumns *features, const guint64 *answers,
                                  const guint8 *is_asked, GPtrArray *blocks, GError **error);

/* What `columns` must be for a sink that writes the usual ones. */
char *odm_feature_columns_list_usual (const char *ages);
