/* The fields that records have, and the keys that name them in an input.
 *
 * A record type is a constant table with a row for each field. A schema is that table as one job
 * uses it: with the keys that the user chose, and what the job needs of a record. */
#pragma once

#include "batch/column.h"
#include "support/settings.h"
#include "support/zone.h"

#define ODM_MOST_FIELDS 32
#define ODM_MOST_NAMES 4        /* of one field */
#define ODM_MOST_FIELD_KEYS 256 /* of all fields */
#define ODM_MOST_COLUMNS 48     /* of a table, that hold fields */
#define ODM_MOST_MARKERS 6

typedef struct OdmRecords OdmRecords;
typedef struct OdmSchema OdmSchema;

/* What a record type has gathered about an input's values. Those of pieces are merged. */
typedef struct {
  guint64 sums[40], maxima[6];
} OdmColumnStats;

typedef enum {
  ODM_HOLDS_ID,
  ODM_HOLDS_NUMBER,
  ODM_HOLDS_DURATION, /* a number of seconds */
  ODM_HOLDS_TIME,     /* Unix seconds */
  ODM_HOLDS_FLAG,     /* a number, or a boolean as 0 or 1 */
  ODM_HOLDS_POINT,    /* which becomes a latitude and a longitude */
  ODM_HOLDS_ID_LIST,  /* this and the rest are lists */
  ODM_HOLDS_NUMBER_LIST,
  ODM_HOLDS_TRACK, /* a longitude and a latitude in turn */
} OdmFieldType;

typedef enum {
  ODM_NAMES_RECORD = 1, /* an id, for which a map's key or else the row number stands in */
  ODM_NO_COLUMN = 2,    /* only `validate` sees it */
  ODM_OPTIONAL = 4,     /* its column is only as long as the last record that had it */
  ODM_LOOSE_NAMES = 8,  /* they match whatever their spaces and underscores, as other names do */
  ODM_TAKES_FRACTIONS = 16, /* an id, which may be like 5329.03 */
  ODM_INCIDENTAL =
      32, /* an input may use its names for something else, and is then read without it */
  ODM_IN_METRES = 64,
  ODM_IS_LATITUDE = 128,
  ODM_IS_LONGITUDE = 256,
  ODM_IN_DEGREES = ODM_IS_LATITUDE | ODM_IS_LONGITUDE,
  ODM_NAMES_INPUT = 512, /* an id, for which the name of an input that lacks it stands in */
} OdmFieldFlags;

typedef struct {
  const char *names[ODM_MOST_NAMES]; /* the column's first; of two in a record the earlier wins */
  OdmFieldType type;
  guint flags;
  const char *wanted;      /* ends "eta holds nil, which is not ..." */
  const char *needed_by;   /* the value of `neighbours` that needs it, if any */
  const char *if_two_keys; /* makes two names in a record an error: "both A and B could be ..." */
  guint lat_field;         /* if not 0, a point in this field goes to that one and the next */
} OdmFieldInfo;

typedef struct {
  const char *const *names; /* that public tables have for a field; ends with NULL */
  const char *pattern;      /* of names that messages suggest for it, if the values fit too */
  const char *const *dates; /* names for its date, which count only beside a clock */
  const char *likelier;     /* a pattern that chooses among several that fit */
} OdmOtherNames;

typedef struct OdmRecordType {
  const char *one, *many, *marker, *use; /* for messages: "trip", "trips", "links", "history" */
  gboolean is_strict;                    /* its jobs cannot go on without a record */
  const OdmFieldInfo *fields;
  guint n_fields;
  const OdmOtherNames *other_names;      /* by field; may be NULL */
  const struct OdmRecordType *made_from; /* records that may be given by mistake; or NULL */

  /* Sets of fields, with a bit for each. A map that has all of one set is a record, and a line that
   * names them is a header. */
  guint32 markers[ODM_MOST_MARKERS];

  /* Whether records with these fields, and no marker, are still of this type. May be NULL. */
  gboolean (*may_lack_markers) (guint32 fields);

  /* Rejects records, at least those without a marker, and derives values, by column. */
  void (*validate) (OdmRecords *records);

  /* Why `validate` rejected a field that has a value of the right type, or NULL. May be NULL. */
  const char *(*explain) (const OdmRecords *records, gsize row, guint field);

  /* For faults that only many records show. The second warns, or fails. Both may be NULL. */
  void (*gather) (const OdmRecords *records, OdmColumnStats *stats);
  gboolean (*check) (const OdmColumnStats *stats, const OdmSchema *schema, const char *name,
                     const OdmListener *listener, GError **error);

  /* Makes a block of a table that has the fields' columns, and then the kept ones. May be NULL. */
  GBytes *(*to_block) (const OdmColumn *table, gsize n_rows, guint32 fields_seen);
} OdmRecordType;

/* A time may come under two keys. */
typedef enum {
  ODM_KEY_WHOLE,
  ODM_KEY_CLOCK, /* which the user chose as that, so it may also count hours */
  ODM_KEY_DATE,
} OdmKeyPart;

/* What a survey of an input is to find out. See survey.h. */
typedef enum {
  ODM_ASK_DATE_ORDER = 1,
  ODM_ASK_FIELDS = 2, /* of its first records, and whether they count miles */
  ODM_ASK_UNIT = 4,   /* of its durations */
} OdmQuestion;

typedef struct {
  const char *name;
  guint field, number; /* the places of its field in the table, and of itself among the keys */
  OdmFieldType type;
  gboolean is_marker;
  gboolean is_incidental; /* as its field, unless the user chose it */
  gsize loose_size;       /* without spaces and marks; 0 unless it matches without them */
  OdmKeyPart part;
  gboolean says_seconds; /* in its name */
  gboolean is_in_degrees;
} OdmKey;

struct OdmSchema {
  const OdmRecordType *type;
  char *choices[ODM_MOST_FIELDS];   /* the key that the user chose, "" for none, or NULL */
  OdmKey keys[ODM_MOST_FIELD_KEYS]; /* chosen ones first, so that they take over a usual name */
  guint n_keys;
  OdmKey map_key; /* for records that are keyed by id; without a name if the type has no id */
  OdmKey point_keys[ODM_MOST_FIELDS]; /* for a point's two numbers; they yield to all others */
  guint32 markers, lists, optional, incidental; /* all fields that are such */
  guint32 times, with_points, named_by_input;   /* the same */
  guint32 firm_markers;                         /* those whose names are not loose */

  /* What the job needs. Set these before the schema is used. */
  const OdmZone *zone;
  OdmDateOrder date_order;
  double units[ODM_MOST_FIELDS]; /* in seconds or metres; 0 unless the user gave one, or a key that
                                    says it */
  guint32 units_by_name;         /* the fields that have theirs from a key */
  OdmQuestion question;          /* 0 unless the input is only surveyed */
  GStrv header;                  /* for CSV without one, or NULL */
  GStrv kept;                    /* other columns to carry, or NULL */
  guint n_shown;                 /* so many of those, from the first, are also written */
  guint n_inputs, n_optional; /* so many, at the end, are a model's; the input may lack the last */
  gboolean keeps_all;
  gboolean is_history;      /* a bad record gets no row... */
  gboolean leaves_gaps;     /* ...or one without values */
  guint32 required, wanted; /* for `validate` */
  guint32 checked;          /* incidental fields whose own name the job takes at its word */
  guint32 takes_fractions;
  double now;                /* when queries depart that do not say; or 0 */
  gboolean gives_neighbours; /* as a history does, and queries that are learned */
  double min_age;            /* of those; infinite unless they are chosen by their times */
  gboolean takes_structs;    /* in Arrow, a struct's members may stand for the items of a list */
  gsize list_ends;  /* a list keeps so many items at each end, once all are checked; 0: all */
  gsize most_bytes; /* of a table's values, in place of the limits that grow with its size; or 0 */
};

static inline gboolean
odm_key_holds_list (const OdmKey *key)
{
  return key->type >= ODM_HOLDS_ID_LIST;
}

/* Such as start_date, which some tables fill with whole times. */
static inline gboolean
odm_key_may_lack_clock (const OdmKey *key)
{
  return key->part == ODM_KEY_WHOLE && key->loose_size > 0 && g_str_has_suffix (key->name, "date");
}

/* Whether the name is so common that it may mean something else, as `origin` may in a wrapper. */
static inline gboolean
odm_key_is_weak (const OdmKey *key, const OdmSchema *schema)
{
  return key->loose_size > 0 && schema->firm_markers != 0;
}

static inline gboolean
odm_schema_keeps (const OdmSchema *schema)
{
  return schema->kept != NULL;
}

/* `choices` is NULL, or like "FIELD=KEY,FIELD=KEY". */
OdmSchema *odm_schema_new (const OdmRecordType *type, const char *choices, GError **error);
void odm_schema_free (OdmSchema *schema);

/* Takes timezone, date-order, units, header and keep. `needed` are further columns to carry, or
 * NULL. */
gboolean odm_schema_configure (OdmSchema *schema, const OdmSettings *settings, GStrv needed,
                               GError **error);

/* Then adds those that a model learns from, and those that one reads if they are there. */
void odm_schema_add_inputs (OdmSchema *schema, GStrv required, GStrv optional);

/* Why the input must have a kept column, like "to keep"; NULL if it need not. */
const char *odm_schema_explain_kept (const OdmSchema *schema, guint place);

/* Makes these fields' keys unknown, unless the user chose them or keeps a column of their name. */
void odm_schema_pass_over (OdmSchema *schema, guint32 fields);

/* Whether these fields hold all of one of the type's markers. */
gboolean odm_schema_is_marked (const OdmSchema *schema, guint32 fields);

/* NULL for a key that we do not read. Of two keys for one field, the lower address wins. */
const OdmKey *odm_schema_find_key (const OdmSchema *schema, const char *text, gsize size);

/* Whether some key is a path that goes on from this one, as start.lat does from start. */
gboolean odm_schema_has_path (const OdmSchema *schema, const char *text, gsize size);

/* The place among `kept` of a column's name, or -1. */
int odm_schema_find_kept (const OdmSchema *schema, const char *text, gsize size);

/* Whether one of these fields stands in for a kept column of its name, which the input lacks. */
gboolean odm_schema_has_stand_in (const OdmSchema *schema, const char *name, guint32 fields);

/* Whether a table's column is needed: as a field, for one that it may hold, or to be kept. */
gboolean odm_schema_wants_column (const OdmSchema *schema, const char *name, gboolean may_nest);

/* A bit for each field, and for each key, that some record had. */
typedef struct {
  guint32 fields;
  guint64 keys[ODM_MOST_FIELD_KEYS / 64];
  guint64 kept; /* of the first 64 */
} OdmKeysSeen;

static inline void
odm_keys_seen_add_key (OdmKeysSeen *seen, const OdmKey *key)
{
  if (key->number < ODM_MOST_FIELD_KEYS)
    seen->keys[key->number / 64] |= (guint64) 1 << key->number % 64;
}

static inline gboolean
odm_keys_seen_has_key (const OdmKeysSeen *seen, const OdmKey *key)
{
  return (seen->keys[key->number / 64] >> key->number % 64 & 1) != 0;
}

static inline void
odm_keys_seen_add (OdmKeysSeen *seen, const OdmKeysSeen *more)
{
  seen->fields |= more->fields;
  seen->kept |= more->kept;
  for (gsize i = 0; i < G_N_ELEMENTS (seen->keys); i++)
    seen->keys[i] |= more->keys[i];
}

/* The first key that the user chose and that was not seen, or NULL. */
const OdmKey *odm_schema_find_unseen_choice (const OdmSchema *schema, const OdmKeysSeen *seen);

/* Fails if there is one. */
gboolean odm_schema_check_choices (const OdmSchema *schema, const OdmKeysSeen *seen,
                                   GError **error);

gboolean odm_fail_repeated_name (const char *name, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSchema, odm_schema_free)
