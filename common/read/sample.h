/* A table's columns with their first values, and whether they are what a job needs. */
#pragma once

#include "read/formats/arrow-view.h"
#include "read/schema.h"

#define ODM_SAMPLE_ROWS 200

typedef struct {
  const char *name; /* a member of a struct goes by its path */
  GArray *values;   /* OdmValues, without the missing ones; NULL if they are unknown */
} OdmSampleColumn;

typedef struct {
  GArray *columns;
  GStringChunk *texts;
  gboolean is_probe; /* its values could be read, so it fails wherever they would matter */
} OdmSample;

OdmSample *odm_sample_new (const char *const *names);
void odm_sample_free (OdmSample *sample);

/* Adds a column without values, and returns its place. */
guint odm_sample_add_column (OdmSample *sample, const char *name);

/* Adds the columns of a record batch, and so many of its rows. Without rows, only their names. */
void odm_sample_add_batch (OdmSample *sample, const OdmArrowView *batch, gsize n_rows);

/* Copies a string. */
void odm_sample_add_value (OdmSample *sample, guint column, OdmValue value);

/* Whether a column with that key's name may hold its field, as one of addresses holds no points. */
gboolean odm_sample_may_hold (const OdmSample *sample, const OdmSampleColumn *column,
                              const OdmKey *key, const OdmSchema *schema);

/* A bit for the field that a column holds, or for the two that its points go to; or 0. */
guint32 odm_sample_find_fields (const OdmSampleColumn *column, const OdmSchema *schema);

/* Fails unless the table has a marker, and all columns that were chosen or are kept. With values,
 * the advice is better, and a column may turn out not to matter. */
gboolean odm_schema_check_sample (const OdmSchema *schema, const OdmSample *sample, GError **error);
gboolean odm_schema_check_columns (const OdmSchema *schema, const char *const *names,
                                   GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSample, odm_sample_free)
