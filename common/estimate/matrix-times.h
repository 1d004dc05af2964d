/* Works out a matrix's seconds: into memory, or a few rows at a time for a file. */
#pragma once

#include "estimate/adapt.h"
#include "estimate/matrix.h"
#include "support/pool.h"

/* Some of the places, by their numbers; for NULL, the run that starts at `first`. */
typedef struct {
  const guint *numbers;
  gsize first, count;
} OdmPlaceList;

typedef struct {
  OdmPlaceList origins, destinations;
  double depart;
  OdmAdapter *adapter; /* or NULL */
} OdmMatrixPart;

OdmMatrixPart odm_matrix_get_whole (const OdmMatrix *matrix, double depart);

/* Sets a row of seconds for each origin. From a place to itself they are 0. */
gboolean odm_matrix_fill (const OdmMatrix *matrix, const OdmMatrixPart *part, float *seconds,
                          OdmPool *pool, OdmCancel *cancel, GError **error);

/* The whole, in that GPU's memory. It works on the caller's cudaStream_t, and waits for it. */
gboolean odm_matrix_fill_resident (const OdmMatrix *matrix, double depart, float *seconds,
                                   int ordinal, gpointer stream, OdmPool *pool, GError **error);

/* Consecutive rows of the whole. */
typedef struct {
  gsize first, count, n_places;
  const float *seconds;
} OdmMatrixRows;

/* Borrows the bytes. */
typedef gboolean (*OdmTakeFunc) (GBytes *bytes, gpointer data, GError **error);

typedef struct {
  gsize cells_at_once; /* at least, but for the last rows */
  GBytes *(*encode) (const OdmMatrixRows *rows, gconstpointer data);
  gconstpointer data;
} OdmMatrixFormat;

/* The pool's threads fill and encode rows, a bounded number ahead. The caller's takes them in
 * order. There must be places. */
gboolean odm_matrix_stream (const OdmMatrix *matrix, double depart, const OdmMatrixFormat *format,
                            OdmPool *pool, OdmTakeFunc take, gpointer data, GError **error);
