/* The fields that records have, and the keys that name them in an input.
 *
 * A record type is a constant table with a row for each field. A schema is that table as one job
 * uses it: with the keys that the user chose, and what the job needs of a record. */
#pragma once

#include "batch/column.h"

#define ODM_MOST_FIELDS 32
#define ODM_MOST_NAMES 4       /* of one field */
#define ODM_MOST_FIELD_KEYS 64 /* of all fields */

typedef struct OdmRecords OdmRecords;

typedef enum {
  ODM_HOLDS_ID,
  ODM_HOLDS_ID_LIST,
  ODM_HOLDS_NUMBER,
  ODM_HOLDS_DURATION, /* a number of seconds */
  ODM_HOLDS_TIME,     /* Unix seconds */
} OdmFieldType;

typedef enum {
  ODM_MARKS_RECORD = 1, /* a map with it is a record, and a line that names it is a header */
  ODM_NAMES_RECORD = 2, /* an id, for which a map's key or else the row number stands in */
  ODM_NO_COLUMN = 4,    /* only `validate` sees it */
} OdmFieldFlags;

typedef struct {
  const char *names[ODM_MOST_NAMES]; /* the column's first; of two in a record the earlier wins */
  OdmFieldType type;
  guint flags;
  const char *wanted;      /* ends "eta holds nil, which is not ..." */
  const char *needed_by;   /* the value of `neighbours` that needs it, if any */
  const char *if_two_keys; /* makes two names in a record an error: "both A and B could be ..." */
} OdmFieldInfo;

typedef struct {
  const char *one, *many, *marker; /* for messages: "trip", "trips", "links" */
  const OdmFieldInfo *fields;
  guint n_fields;

  /* Rejects records and derives values, by column. May be NULL. */
  void (*validate) (OdmRecords *records);

  /* Makes a block of the fields' columns and any that follow from them. May be NULL. */
  GBytes *(*to_block) (const OdmColumn *table, gsize n_rows);
} OdmRecordType;

typedef struct {
  const char *name;
  guint field, number; /* the places of its field in the table, and of itself among the keys */
  OdmFieldType type;
  gboolean is_marker;
} OdmKey;

/* A set of fields has a bit for each. */
typedef struct {
  const OdmRecordType *type;
  char *choices[ODM_MOST_FIELDS];   /* the key that the user chose, or NULL */
  OdmKey keys[ODM_MOST_FIELD_KEYS]; /* chosen ones first, so that they take over a usual name */
  guint n_keys;
  OdmKey map_key; /* for records that are keyed by id; without a name if the type has no id */
  guint32 markers, lists;

  /* What the job needs. Set these before the schema is used. */
  gboolean is_history;    /* a bad record gets no row */
  guint32 required;       /* for `validate` */
  gboolean takes_structs; /* in Arrow, a struct's members may stand for the items of a list */
  gsize list_ends;        /* a list keeps so many ids at each end, once all are checked; 0: all */
} OdmSchema;

/* `choices` is NULL, or like "FIELD=KEY,FIELD=KEY". */
OdmSchema *odm_schema_new (const OdmRecordType *type, const char *choices, GError **error);
void odm_schema_free (OdmSchema *schema);

/* NULL for a key that we do not read. Of two keys for one field, the lower address wins. */
const OdmKey *odm_schema_find_key (const OdmSchema *schema, const char *text, gsize size);

/* Like "dist or distance". */
char *odm_schema_list_keys (const OdmSchema *schema, guint field);

/* Fails unless a table with these columns has one that marks a record, and all that were chosen. */
gboolean odm_schema_check_columns (const OdmSchema *schema, const char *const *names,
                                   GError **error);

/* Fails if a key that the user chose is for none of these fields. */
gboolean odm_schema_check_choices (const OdmSchema *schema, guint32 fields_seen, GError **error);

gboolean odm_fail_repeated_key (const OdmKey *key, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSchema, odm_schema_free)
