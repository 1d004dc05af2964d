/* A model's inputs: which encoding reads which column. Routes, zones and points differ only here.
 */
#pragma once

#include "model/encode/encoding.h"

typedef struct {
  OdmGrounds grounds;
  GArray *inputs; /* of OdmModelInput */
  GStrv columns;  /* the user's own */
  guint lengths;  /* the one of those that says how long each link is, or any higher number */
} OdmSpec;

/* Copies the columns, which may be NULL. */
void odm_spec_init (OdmSpec *spec, OdmEndsKind kind, const OdmZone *zone,
                    const char *const *columns);
void odm_spec_clear (OdmSpec *spec);

/* After the grounds have been fitted. Takes each encoding for each column that it suits. */
void odm_spec_choose_inputs (OdmSpec *spec, OdmExamples examples);

/* For a file's line. The state is zeros. NULL if there is no such encoding or column. */
OdmModelInput *odm_spec_add_input (OdmSpec *spec, const char *encoding, const char *column);

const char *odm_spec_get_column (const OdmSpec *spec, const OdmModelInput *input);

/* Whether any input reads this column of the user's, by that encoding unless it is NULL. */
gboolean odm_spec_reads (const OdmSpec *spec, guint column, const OdmEncoding *encoding);

/* The first with that encoding, or NULL. */
const OdmModelInput *odm_spec_find_input (const OdmSpec *spec, const OdmEncoding *encoding);

const OdmEncoding *odm_spec_find_encoding (const OdmSpec *spec, guint32 bag);

/* Sets its counts of bags and numbers. */
void odm_spec_shape_network (const OdmSpec *spec, OdmNetwork *network);

/* All that comes before the encodings. It points to the departure. */
OdmTrip odm_spec_place_trip (const OdmSpec *spec, const OdmZone *zone,
                             const OdmDeparture *departure, gboolean is_learnt);

/* Begins a sample, and leaves it to be ended. */
void odm_spec_encode (const OdmSpec *spec, OdmTrip *trip, int fold, OdmSheet *sheet);

/* How far the trips' times lie from a curve of one of the user's columns, as a share of how far
 * they lie from the baseline. For a list it goes by the sum. NaN for text. */
float odm_spec_try_column (const OdmSpec *spec, OdmExamples examples, guint column,
                           gboolean beside_baseline, float *miss);
