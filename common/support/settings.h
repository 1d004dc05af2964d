/* Every setting, in one table. The elements' properties, the command's flags, Python's keywords and
 * the checks of their ranges all come from it.
 *
 * To add a setting, give it a field in OdmSettings and a row in settings.c. */
#pragma once

#include "support/error.h"

G_BEGIN_DECLS

#define ODM_LARGEST_WINDOW 32
#define ODM_MOST_TRIPS G_MAXUINT32
#define ODM_LARGEST_SETTING 1e12 /* as seconds, its microseconds fit 64 bits */

typedef enum {
  ODM_NEIGHBOURS_ALL,
  ODM_NEIGHBOURS_OTHERS,
  ODM_NEIGHBOURS_PAST,
} OdmNeighbours;

/* What a trip's two ends are given by. A set of kinds has the bit 1 << kind for each. */
typedef enum {
  ODM_ENDS_AUTO,
  ODM_ENDS_LINKS,
  ODM_ENDS_ZONES,
  ODM_ENDS_POINTS,
  ODM_N_ENDS
} OdmEndsKind;

/* Of a date like 03/04/2017. */
typedef enum {
  ODM_DATE_ORDER_AUTO,
  ODM_DAY_FIRST,
  ODM_MONTH_FIRST,
} OdmDateOrder;

typedef enum {
  ODM_LAYOUT_RECORDS,
  ODM_LAYOUT_ROWS,
  ODM_LAYOUT_STREAM,
} OdmLayout;

typedef enum {
  ODM_OUTPUT_FORMAT_AUTO,
  ODM_OUTPUT_FORMAT_MSGPACK,
  ODM_OUTPUT_FORMAT_CSV,
  ODM_OUTPUT_FORMAT_JSONL,
  ODM_OUTPUT_FORMAT_PARQUET,
  ODM_OUTPUT_FORMAT_ARROW,
  ODM_OUTPUT_FORMAT_GEOJSON,
  ODM_OUTPUT_FORMAT_GPKG,
} OdmOutputFormat;

struct OdmGeoFeatures;

/* The values. A job reads those of its element, and copies any string that it keeps. */
typedef struct {
  /* Reading and writing */
  char *location, *fields, *columns, *header, *keep, *timezone, *units;
  OdmDateOrder date_order;
  int batch_size, route_ends, threads;
  gboolean strict, framed, atomic, append;
  OdmLayout layout;
  OdmOutputFormat format;

  /* Matching */
  char *history, *device, *save_history, *ages, *same;
  OdmEndsKind ends;
  double cell;
  int window, list_matches, table_memory;
  OdmNeighbours neighbours;
  double min_age, max_age, save_every;
  gint64 max_trips;
  gboolean learn, unique;

  /* Estimating */
  char *prefix, *model, *inputs, *zones, *zone_id, *zone_name;
  int min_matches;
  gboolean adapt, keep_distrusted;
  double min_eta, max_eta;
  double eta_mean, eta_std, simple_mean, simple_std;

  /* Cutting fixes into trips */
  double max_gap, max_speed, stop_radius, stop_time, min_time, reorder;

  /* Synthetic trips */
  gint64 trips;
  int seed;
  double rate;
  gboolean is_live;

  /* The caller sets these, and they have no rows. */
  OdmListener listener;
  guint8 given[256];            /* for odm_settings_is_given, by the place of a field */
  guint more_ends;              /* for a reader: kinds that are wanted besides `ends` */
  gboolean wants_driven;        /* for a reader: `driven` and `times` too, as a trainer does */
  OdmEndsKind model_ends;       /* for a matcher: those of a model that answers with it */
  gboolean takes_trips;         /* from odm_matcher_add, so `history` may be NULL */
  const struct OdmBackend *gpu; /* for tests: a back end in the place of CUDA */
  gsize memtable_trips;         /* for tests: the most in a memtable */
  gsize part_rows;              /* for tests: the fewest in a part of a join */

  /* For tests: in the place of GDAL. */
  gboolean (*read_zones) (const char *path, struct OdmGeoFeatures *features, GError **error);
} OdmSettings;

/* ---- The table ---- */

/* The elements that have a setting, in the order of a pipeline. */
enum {
  ODM_FOR_MSGPACKSRC = 1 << 0,
  ODM_FOR_TRIPPARSE = 1 << 1,
  ODM_FOR_TRIPTESTSRC = 1 << 2,
  ODM_FOR_TRIPCUT = 1 << 3,
  ODM_FOR_ODMATCHGPU = 1 << 4,
  ODM_FOR_ODFEATURES = 1 << 5,
  ODM_FOR_ETAREDUCE = 1 << 6,
  ODM_FOR_ETASCORE = 1 << 7,
  ODM_FOR_ETATRAIN = 1 << 8,
  ODM_FOR_TRIPENC = 1 << 9,
  ODM_FOR_MSGPACKSINK = 1 << 10,
};

typedef enum {
  ODM_SETTING_BOOLEAN,
  ODM_SETTING_INT,
  ODM_SETTING_INT64,
  ODM_SETTING_DOUBLE,
  ODM_SETTING_SECONDS, /* a double that is a length of time */
  ODM_SETTING_STRING,
  ODM_SETTING_CHOICE, /* an enum, whose value is an index into `choices` */
} OdmSettingType;

typedef struct {
  const char *name, *description;
} OdmChoice;

typedef struct {    /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of a row */
  const char *name; /* as a property or a flag */
  gsize offset;     /* of its field in OdmSettings */
  OdmSettingType type;
  const char *initial; /* the default, as a user would write it; NULL for an unset string */
  guint elements;
  const char *description;

  gint64 low, high;         /* an integer's range */
  const char *unit;         /* if a double has one, it lies from `low` to ODM_LARGEST_SETTING */
  const OdmChoice *choices; /* ends with an empty one */
} OdmSetting;

/* Sorted by name, and ends with an empty row. Rows may share a name and a field, if their elements
 * describe it differently. */
extern const OdmSetting odm_setting_table[];

/* NULL if there is none. */
const OdmSetting *odm_setting_find (const char *name, guint elements);

#define ODM_FOR_ANY G_MAXUINT
#define ODM_SETTING_FIELD(type, settings, setting)                                                 \
  G_STRUCT_MEMBER (type, settings, (setting)->offset)

/* Stores the value that the text spells, without checking its range; a string borrows the text.
 * Returns NULL, or else what the setting takes, such as "a whole number". */
const char *odm_setting_parse (const OdmSetting *setting, const char *text, OdmSettings *settings);

/* Reads seconds, or a number with the unit s, m, h or d. Returns whether the text is that. */
gboolean odm_parse_age (const char *text, double *seconds);

/* "all|others|past" */
const char *odm_setting_list_choices (const OdmSetting *setting);

/* ---- Values ---- */

/* Its strings are static. */
OdmSettings odm_settings_get_defaults (void);

/* A copy owns its strings. */
OdmSettings *odm_settings_copy (const OdmSettings *settings);
void odm_settings_free (OdmSettings *settings);

/* Whether the user set it, if only to its default. What is not given may come from elsewhere. */
void odm_settings_note_given (OdmSettings *settings, const char *name);
gboolean odm_settings_is_given (const OdmSettings *settings, const char *name);

/* Gives a copy a string of its own. */
void odm_settings_give_string (OdmSettings *copy, const char *name, const char *value);

/* Splits a setting like "a, b". Fails if a name is empty or repeated. */
GStrv odm_setting_split (const char *name, const char *list, GError **error);

/* "zones" */
const char *odm_ends_name (OdmEndsKind kind);

/* Refuses a value that is out of range, among the settings of these elements. */
gboolean odm_settings_check (const OdmSettings *settings, guint elements, GError **error);

static inline gboolean
odm_is_set (const char *setting)
{
  return setting && *setting;
}

/* ---- Settings in messages ----
 *
 * These spell a setting for the front end (see support/error.h). The text lasts until the end of
 * the statement.
 *
 *   ODM_NAME ("min-age")                min-age            min_age
 *   ODM_ASSIGN ("neighbours", "past")   neighbours=past    neighbours="past"
 *   ODM_ASSIGN_KEY ("eta")              fields=eta=KEY     fields={"eta": KEY}
 */
#define ODM_NAME(name) (odm_spell_setting (name, NULL).text)
#define ODM_ASSIGN(name, value) (odm_spell_setting (name, value).text)
#define ODM_ASSIGN_KEY(field) (odm_spell_key (field).text)

OdmShortText odm_spell_setting (const char *name, const char *value);
OdmShortText odm_spell_key (const char *field);

/* The same for several fields, each followed by its key, or by NULL for KEY. */
char *odm_spell_fields (const char *const *pairs);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmSettings, odm_settings_free)

G_END_DECLS
