#include "support/settings.h"

#include <math.h>
#include <string.h>

#include "support/threads.h"

static const OdmChoice formats[] = {
  [ODM_OUTPUT_FORMAT_AUTO] = { "auto", "By the file's extension, or else MessagePack" },
  [ODM_OUTPUT_FORMAT_MSGPACK] = { "msgpack", "MessagePack" },
  [ODM_OUTPUT_FORMAT_CSV] = { "csv", "CSV" },
  [ODM_OUTPUT_FORMAT_JSONL] = { "jsonl", "JSON Lines" },
  [ODM_OUTPUT_FORMAT_PARQUET] = { "parquet", "Parquet" },
  [ODM_OUTPUT_FORMAT_ARROW] = { "arrow", "An Arrow file, or an Arrow stream for a pipe" },
  [ODM_OUTPUT_FORMAT_GEOJSON] = { "geojson", "GeoJSON" },
  [ODM_OUTPUT_FORMAT_GPKG] = { "gpkg", "GeoPackage" },
  { 0 },
};

static const OdmChoice date_orders[] = {
  [ODM_DATE_ORDER_AUTO] = { "auto", "As a number above 12 shows" },
  [ODM_DAY_FIRST] = { "dmy", "The day first" },
  [ODM_MONTH_FIRST] = { "mdy", "The month first" },
  { 0 },
};

static const OdmChoice layouts[] = {
  [ODM_LAYOUT_RECORDS] = { "records", "One array of maps" },
  [ODM_LAYOUT_ROWS] = { "rows", "One array of arrays" },
  [ODM_LAYOUT_STREAM] = { "stream", "Maps one after another" },
  { 0 },
};

static const OdmChoice neighbours[] = {
  [ODM_NEIGHBOURS_ALL] = { "all", "Every matching trip, even the query itself" },
  [ODM_NEIGHBOURS_OTHERS] = { "others", "All but the query itself" },
  [ODM_NEIGHBOURS_PAST] = { "past", "Those that finished before the query departed" },
  { 0 },
};

static const OdmChoice ends[] = {
  [ODM_ENDS_AUTO] = { "auto",
                      "The model's, or the first that nine trips in ten have, or the commonest" },
  [ODM_ENDS_LINKS] = { "links", "A route of link ids" },
  [ODM_ENDS_ZONES] = { "zones", "The ids of two zones or stations" },
  [ODM_ENDS_POINTS] = { "points", "Two latitudes and longitudes, or a track" },
  { 0 },
};

#define FIELD(name, kind) .offset = offsetof (OdmSettings, name), .type = ODM_SETTING_##kind
#define READERS (ODM_FOR_MSGPACKSRC | ODM_FOR_TRIPPARSE | ODM_FOR_ODMATCHGPU)
#define MATCHERS (ODM_FOR_ODMATCHGPU | ODM_FOR_ODFEATURES)
#define WRITERS (ODM_FOR_TRIPENC | ODM_FOR_MSGPACKSINK)

/* The defaults of eta-mean, eta-std, simple-mean and simple-std are those of the GIS Cup 2021 data.
 */
/* clang-format off */
const OdmSetting odm_setting_table[] = {
  { "adapt", FIELD (adapt, BOOLEAN), "false", ODM_FOR_ETAREDUCE,
    "Correct the model by the earlier trips that had ended when each departed" },
  { "ages", FIELD (ages, STRING), NULL, ODM_FOR_ODFEATURES,
    "How far back each set of features looks, like 1h,7d" },
  { "append", FIELD (append, BOOLEAN), "false", ODM_FOR_MSGPACKSINK,
    "With atomic=false: add to the file, as to a log that may be rotated" },
  { "atomic", FIELD (atomic, BOOLEAN), "true", ODM_FOR_MSGPACKSINK,
    "Replace the file only once it is complete" },
  { "batch-size", FIELD (batch_size, INT), "0", ODM_FOR_MSGPACKSRC,
    "Rows in a buffer (0: as they are parsed, which is fastest)", .high = G_MAXINT },
  { "batch-size", FIELD (batch_size, INT), "0", ODM_FOR_TRIPPARSE,
    "Most rows in a buffer (0: it depends on the load)", .high = G_MAXINT },
  { "cell", FIELD (cell, DOUBLE), "250", MATCHERS,
    "Metres. Points match if each is within the nine cells of this size around the past trip's",
    .low = 1, .unit = "metres" },
  { "columns", FIELD (columns, STRING), NULL, WRITERS,
    "Columns to write, with commas between (unset: order_id and the answers)" },
  { "columns", FIELD (columns, STRING), NULL, ODM_FOR_ODFEATURES,
    "The columns that the sink needs; others may be dropped, to save memory and time (unset: all)" },
  { "date-order", FIELD (date_order, CHOICE), "auto", READERS,
    "How a date like 03/04/2017 is read", .choices = date_orders },
  { "device", FIELD (device, STRING), "auto", MATCHERS | ODM_FOR_ETAREDUCE | ODM_FOR_ETATRAIN,
    "auto, cpu or cuda; auto:N and cuda:N name the GPU" },
  { "ends", FIELD (ends, CHOICE), "auto", MATCHERS,
    "What trips are matched by", .choices = ends },
  { "ends", FIELD (ends, CHOICE), "auto", ODM_FOR_TRIPTESTSRC,
    "What the trips are given by (auto: links)", .choices = ends },
  { "ends", FIELD (ends, CHOICE), "auto", ODM_FOR_ETATRAIN,
    "What to learn from (auto tries links, then points, then zones)", .choices = ends },
  { "eta-mean", FIELD (eta_mean, DOUBLE), "6.553886963677842", ODM_FOR_ETAREDUCE,
    "Mean of ln(eta), for eta_z" },
  { "eta-std", FIELD (eta_std, DOUBLE), "0.5905307292899195", ODM_FOR_ETAREDUCE,
    "Standard deviation of ln(eta), for eta_z" },
  { "fields", FIELD (fields, STRING), NULL, READERS,
    "Other keys for the fields, like eta=secs,origin_lat=start.lat,depart=day+hour; occupied= is none" },
  { "format", FIELD (format, CHOICE), "auto", WRITERS,
    "How rows are encoded", .choices = formats },
  { "framed", FIELD (framed, BOOLEAN), "false", ODM_FOR_TRIPPARSE,
    "Each buffer is one message, and an unreadable one gives one row" },
  { "header", FIELD (header, STRING), NULL, READERS,
    "The names of the columns, with commas between, for CSV without a header line" },
  { "history", FIELD (history, STRING), NULL, ODM_FOR_ODMATCHGPU,
    "Finished trips or saved histories: a file, a folder or a glob" },
  { "inputs", FIELD (inputs, STRING), NULL, ODM_FOR_ETATRAIN,
    "Other columns to learn from, which are known at departure, with commas between" },
  { "is-live", FIELD (is_live, BOOLEAN), "false", ODM_FOR_TRIPTESTSRC,
    "Make trips only while playing" },
  { "keep", FIELD (keep, STRING), NULL, ODM_FOR_MSGPACKSRC | ODM_FOR_TRIPPARSE,
    "Other columns of the input to carry along and write, with commas between, or * for all" },
  { "keep-distrusted", FIELD (keep_distrusted, BOOLEAN), "false", ODM_FOR_ETASCORE,
    "Also score the trips whose times the model's training would distrust" },
  { "layout", FIELD (layout, CHOICE), "records", WRITERS,
    "How rows are arranged", .choices = layouts },
  { "learn", FIELD (learn, BOOLEAN), "false", ODM_FOR_ODMATCHGPU,
    "Add each trip that has an eta to the history, after answering it" },
  { "list-matches", FIELD (list_matches, INT), "0", ODM_FOR_ODMATCHGPU,
    "List up to this many of each query's last matches", .high = G_MAXINT },
  { "location", FIELD (location, STRING), NULL, ODM_FOR_MSGPACKSRC,
    "A file, a folder, a glob, or - for standard input" },
  { "location", FIELD (location, STRING), NULL, ODM_FOR_ETATRAIN,
    "The file for the model" },
  { "location", FIELD (location, STRING), NULL, ODM_FOR_MSGPACKSINK,
    "A file, or - for standard output; with {name}, a file for each input" },
  { "max-age", FIELD (max_age, SECONDS), "-1", ODM_FOR_ODMATCHGPU,
    "Most seconds from a past trip's end to the query's start (-1: no limit)" },
  { "max-eta", FIELD (max_eta, SECONDS), "0", ODM_FOR_ETASCORE,
    "Score only trips that took at most so many seconds (0: no limit)", .unit = "seconds" },
  { "max-gap", FIELD (max_gap, SECONDS), "300", ODM_FOR_TRIPCUT,
    "Most seconds between two fixes of one trip", .unit = "seconds" },
  { "max-speed", FIELD (max_speed, DOUBLE), "60", ODM_FOR_TRIPCUT,
    "A fix that takes more metres a second to reach is dropped", .unit = "metres a second" },
  { "max-trips", FIELD (max_trips, INT64), "0", ODM_FOR_ODMATCHGPU,
    "Hold only this many of the newest trips (0: no limit)", .high = ODM_MOST_TRIPS },
  { "min-age", FIELD (min_age, SECONDS), "0", MATCHERS,
    "Fewest seconds from a past trip's end to the query's start", .unit = "seconds" },
  { "min-eta", FIELD (min_eta, SECONDS), "0", ODM_FOR_ETASCORE,
    "Score only trips that took at least so many seconds", .unit = "seconds" },
  { "min-matches", FIELD (min_matches, INT), "2", ODM_FOR_ETAREDUCE,
    "With fewer neighbours, the estimate is simple_eta", .low = 1, .high = G_MAXINT },
  { "min-time", FIELD (min_time, SECONDS), "60", ODM_FOR_TRIPCUT,
    "Fewest seconds that a trip takes", .unit = "seconds" },
  { "model", FIELD (model, STRING), NULL, ODM_FOR_ETAREDUCE,
    "A file from etatrain, to estimate with instead of the neighbours" },
  { "neighbours", FIELD (neighbours, CHOICE), "others", ODM_FOR_ODMATCHGPU,
    "Which matching trips count", .choices = neighbours },
  { "prefix", FIELD (prefix, STRING), NULL, ODM_FOR_ETAREDUCE,
    "Starts the names of this element's columns and its matchers'" },
  { "rate", FIELD (rate, DOUBLE), "0", ODM_FOR_TRIPTESTSRC,
    "Trips a second (0: as fast as they are taken)", .unit = "trips a second" },
  { "reorder", FIELD (reorder, SECONDS), "0", ODM_FOR_TRIPCUT,
    "Seconds that a fix may be late (-1: hold all fixes, and sort them)", .low = -1,
    .unit = "seconds" },
  { "route-ends", FIELD (route_ends, INT), "0", ODM_FOR_MSGPACKSRC,
    "Keep only this many links or points at each end of a route or track (0: all)", .high = G_MAXINT },
  { "same", FIELD (same, STRING), NULL, MATCHERS,
    "Neighbours must also agree in these: hour, weekday, weekend or any column, with commas "
    "between" },
  { "save-every", FIELD (save_every, SECONDS), "0", ODM_FOR_ODMATCHGPU,
    "Also save the history every so many seconds, and at any stop (0: never)", .unit = "seconds" },
  { "save-history", FIELD (save_history, STRING), NULL, ODM_FOR_ODMATCHGPU,
    "Save the history to this file at the end, and on the save signal" },
  { "seed", FIELD (seed, INT), "0", ODM_FOR_TRIPTESTSRC,
    "Which trips to make; the city stays the same", .high = G_MAXINT },
  { "simple-mean", FIELD (simple_mean, DOUBLE), "6.453206241137908", ODM_FOR_ETAREDUCE,
    "Mean of ln(simple_eta), for eta_z" },
  { "simple-std", FIELD (simple_std, DOUBLE), "0.5758803681400783", ODM_FOR_ETAREDUCE,
    "Standard deviation of ln(simple_eta), for eta_z" },
  { "stop-radius", FIELD (stop_radius, DOUBLE), "100", ODM_FOR_TRIPCUT,
    "Metres that a vehicle may move during a stop", .unit = "metres" },
  { "stop-time", FIELD (stop_time, SECONDS), "300", ODM_FOR_TRIPCUT,
    "Fewest seconds of a stop that ends a trip, where fixes have no occupied", .unit = "seconds" },
  { "strict", FIELD (strict, BOOLEAN), "false", READERS,
    "Make a bad record an error" },
  { "table-memory", FIELD (table_memory, INT), "-1", ODM_FOR_ODMATCHGPU,
    "MiB on each device for tables that speed up popular links (-1: up to half of what is free)",
    .low = -1, .high = G_MAXINT },
  { "threads", FIELD (threads, INT), "0",
    READERS | ODM_FOR_TRIPCUT | ODM_FOR_ODFEATURES | ODM_FOR_ETAREDUCE | ODM_FOR_ETATRAIN | WRITERS,
    "Threads to use (0: all that affinity and cgroup allow)", .high = ODM_MOST_THREADS },
  { "timezone", FIELD (timezone, STRING), NULL, READERS | ODM_FOR_ODFEATURES | ODM_FOR_ETAREDUCE
    | ODM_FOR_ETASCORE | ODM_FOR_ETATRAIN,
    "An IANA name such as America/New_York, for hours, and for times that have no zone (unset: "
    "the model's or the saved history's)" },
  { "trips", FIELD (trips, INT64), "-1", ODM_FOR_TRIPTESTSRC,
    "How many trips to make (-1: endless)", .low = -1, .high = G_MAXINT64 },
  { "unique", FIELD (unique, BOOLEAN), "false", ODM_FOR_ODMATCHGPU,
    "Do not add a trip that is already held" },
  { "units", FIELD (units, STRING), NULL, READERS,
    "The units of the input's numbers, like eta=min,simple_eta=min,dist=km,driven=mi" },
  { "window", FIELD (window, INT), "10", MATCHERS,
    "How many links count as a trip's start, and as its end (1 to 32)",
    .low = 1, .high = ODM_LARGEST_WINDOW },
  { "zone-id", FIELD (zone_id, STRING), NULL, ODM_FOR_ETATRAIN,
    "The column of the zones' file that has their ids, if that is not plain" },
  { "zone-name", FIELD (zone_name, STRING), NULL, ODM_FOR_ETATRAIN,
    "The column of the zones' file that has their names, if that is not plain" },
  { "zones", FIELD (zones, STRING), NULL, ODM_FOR_ETATRAIN,
    "A GIS file of the zones' shapes and names, so that the model also answers points" },
  { 0 },
};
/* clang-format on */

const OdmSetting *
odm_setting_find (const char *name, guint elements)
{
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++)
    if ((setting->elements & elements) && g_str_equal (setting->name, name))
      return setting;
  return NULL;
}

const char *
odm_setting_list_choices (const OdmSetting *setting)
{
  g_autoptr (GString) text = g_string_new (NULL);
  for (const OdmChoice *choice = setting->choices; choice->name; choice++)
    g_string_append_printf (text, "%s%s", text->len > 0 ? "|" : "", choice->name);
  return g_intern_string (text->str);
}

const char *
odm_ends_name (OdmEndsKind kind)
{
  return ends[kind].name;
}

/* ---- Parsing ---- */

GStrv
odm_setting_split (const char *name, const char *list, GError **error)
{
  g_auto (GStrv) names = g_strsplit (list ? list : "", ",", -1);
  for (gsize i = 0; names[i]; i++)
    g_strstrip (names[i]);
  for (gsize i = 0; names[i]; i++) {
    if (!*names[i] || g_strv_contains ((const char *const *) names + i + 1, names[i])) {
      odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                "%s=%s has an empty or repeated name; name each column once, with commas between",
                name, list);
      return NULL;
    }
  }
  return g_steal_pointer (&names);
}

static const char *
parse_integer (const OdmSetting *setting, const char *text, OdmSettings *settings)
{
  gint64 number, most = setting->type == ODM_SETTING_INT ? G_MAXINT : G_MAXINT64;
  g_autoptr (GError) cause = NULL;
  if (!g_ascii_string_to_signed (text, 10, -most - 1, most, &number, &cause))
    return cause->code == G_NUMBER_PARSER_ERROR_INVALID ? "a whole number" : "a smaller number";
  if (setting->type == ODM_SETTING_INT)
    ODM_SETTING_FIELD (int, settings, setting) = (int) number;
  else
    ODM_SETTING_FIELD (gint64, settings, setting) = number;
  return NULL;
}

gboolean
odm_parse_age (const char *text, double *seconds)
{
  static const char units[] = "smhd";
  static const double lengths[] = { 1, 60, 3600, 86400 };
  char *end;
  *seconds = g_ascii_strtod (text, &end);
  const char *unit = *end && !end[1] ? strchr (units, *end) : NULL;
  if (unit)
    *seconds *= lengths[unit - units];
  return end > text && (unit || !*end);
}

const char *
odm_setting_parse (const OdmSetting *setting, const char *text, OdmSettings *settings)
{
  char *end;
  int index = 0;
  switch (setting->type) {
    case ODM_SETTING_BOOLEAN:
      ODM_SETTING_FIELD (gboolean, settings, setting) = g_str_equal (text, "true");
      return g_str_equal (text, "true") || g_str_equal (text, "false") ? NULL : "true or false";
    case ODM_SETTING_INT:
    case ODM_SETTING_INT64:
      return parse_integer (setting, text, settings);
    case ODM_SETTING_SECONDS:
      return odm_parse_age (text, &ODM_SETTING_FIELD (double, settings, setting))
                 ? NULL
                 : "a number of seconds, or an age like 90s, 5m, 1h or 7d";
    case ODM_SETTING_DOUBLE:
      ODM_SETTING_FIELD (double, settings, setting) = g_ascii_strtod (text, &end);
      return *end || end == text ? "a number" : NULL;
    case ODM_SETTING_CHOICE:
      while (!g_str_equal (setting->choices[index].name, text))
        if (!setting->choices[++index].name)
          return odm_setting_list_choices (setting);
      ODM_SETTING_FIELD (int, settings, setting) = index;
      return NULL;
    default:
      ODM_SETTING_FIELD (const char *, settings, setting) = text;
      return NULL;
  }
}

/* ---- Values ---- */

OdmSettings
odm_settings_get_defaults (void)
{
  OdmSettings settings = { 0 };
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++)
    if (setting->initial)
      odm_setting_parse (setting, setting->initial, &settings);
  return settings;
}

/* Of rows that share a field, the first does. */
static gboolean
owns_string (const OdmSetting *setting)
{
  return setting->type == ODM_SETTING_STRING
         && setting == odm_setting_find (setting->name, ODM_FOR_ANY);
}

OdmSettings *
odm_settings_copy (const OdmSettings *settings)
{
  OdmSettings *copy = g_memdup2 (settings, sizeof *settings);
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++)
    if (owns_string (setting))
      ODM_SETTING_FIELD (char *, copy, setting) =
          g_strdup (ODM_SETTING_FIELD (char *, copy, setting));
  return copy;
}

void
odm_settings_free (OdmSettings *settings)
{
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++)
    if (owns_string (setting))
      g_free (ODM_SETTING_FIELD (char *, settings, setting));
  g_free (settings);
}

static gsize
get_place (const char *name)
{
  return odm_setting_find (name, ODM_FOR_ANY)->offset / sizeof (int);
}

G_STATIC_ASSERT (offsetof (OdmSettings, given) / sizeof (int) <= sizeof ((OdmSettings){ 0 }.given));

void
odm_settings_note_given (OdmSettings *settings, const char *name)
{
  settings->given[get_place (name)] = TRUE;
}

gboolean
odm_settings_is_given (const OdmSettings *settings, const char *name)
{
  return settings->given[get_place (name)];
}

void
odm_settings_give_string (OdmSettings *copy, const char *name, const char *value)
{
  char **field = &ODM_SETTING_FIELD (char *, copy, odm_setting_find (name, ODM_FOR_ANY));
  char *old = *field;
  *field = g_strdup (value);
  g_free (old);
}

static gboolean
check_range (const OdmSetting *setting, const OdmSettings *settings, GError **error)
{
  if (setting->unit) {
    double number = ODM_SETTING_FIELD (double, settings, setting);
    return (number >= (double) setting->low && number <= ODM_LARGEST_SETTING)
           || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                        "%s is out of range; use %" G_GINT64_FORMAT " or more %s, up to 10^12",
                        ODM_NAME (setting->name), setting->low, setting->unit);
  }
  if (setting->type != ODM_SETTING_INT && setting->type != ODM_SETTING_INT64)
    return TRUE;
  gint64 value = setting->type == ODM_SETTING_INT ? ODM_SETTING_FIELD (int, settings, setting)
                                                  : ODM_SETTING_FIELD (gint64, settings, setting);
  return (value >= setting->low && value <= setting->high)
         || odm_fail (error, ODM_JOB_ERROR_SETTINGS,
                      "%s=%" G_GINT64_FORMAT " is out of range; use %" G_GINT64_FORMAT
                      " to %" G_GINT64_FORMAT,
                      ODM_NAME (setting->name), value, setting->low, setting->high);
}

gboolean
odm_settings_check (const OdmSettings *settings, guint elements, GError **error)
{
  for (const OdmSetting *setting = odm_setting_table; setting->name; setting++)
    if ((setting->elements & elements) && !check_range (setting, settings, error))
      return FALSE;
  return TRUE;
}

/* ---- Settings in messages ---- */

OdmShortText
odm_spell_setting (const char *name, const char *value)
{
  OdmShortText result;
  gboolean is_python = odm_get_front_end () == ODM_FRONT_END_PYTHON;
  const OdmSetting *setting = is_python && value ? odm_setting_find (name, ODM_FOR_ANY) : NULL;
  g_strlcpy (result.text, name, sizeof result.text);
  if (is_python)
    g_strdelimit (result.text, "-", '_');
  if (setting && setting->type == ODM_SETTING_BOOLEAN)
    value = g_str_equal (value, "true") ? "True" : "False";
  const char *quote = setting && setting->type >= ODM_SETTING_STRING ? "\"" : "";
  gsize used = strlen (result.text);
  if (value)
    g_snprintf (result.text + used, sizeof result.text - used, "=%s%s%s", quote, value, quote);
  return result;
}

char *
odm_spell_fields (const char *const *pairs)
{
  gboolean is_python = odm_get_front_end () == ODM_FRONT_END_PYTHON;
  g_autoptr (GString) list = g_string_new (NULL);
  for (; *pairs; pairs += 2) {
    const char *quote = is_python && pairs[1] ? "\"" : "";
    g_string_append (list, list->len == 0 ? "" : is_python ? ", " : ",");
    g_string_append_printf (list, is_python ? "\"%s\": %s%s%s" : "%s=%s%s%s", *pairs, quote,
                            pairs[1] ? pairs[1] : "KEY", quote);
  }
  if (is_python)
    return g_strdup_printf ("fields={%s}", list->str);
  return g_strdup_printf (strpbrk (list->str, " ()") ? "fields='%s'" : "fields=%s", list->str);
}

OdmShortText
odm_spell_key (const char *field)
{
  OdmShortText result;
  g_autofree char *text = odm_spell_fields ((const char *[]){ field, NULL, NULL });
  g_strlcpy (result.text, text, sizeof result.text);
  return result;
}
