#include "read/dialect/tables/suggest.h"

#include "read/dialect/values/cells.h"
#include "read/dialect/values/durations.h"
#include "read/dialect/values/geometry.h"
#include "read/dialect/values/times.h"

#define YEAR_1990 631152000.0
#define YEAR_2100 4102444800.0

/* Fewer values need not repeat. */
#define MANY 20

typedef enum {
  NO_FIT,
  FIT,
  FIT_AS_DATE, /* it has no clock */
  FIT_AS_CLOCK,
  N_FITS
} Fit;

typedef struct {
  const OdmSchema *schema;
  const OdmSample *sample;
  OdmRows *scratch;
  guint32 found, guessed;
  guint32 doubted; /* some column fits, or several do */
  const OdmSampleColumn *columns[ODM_MOST_FIELDS], *clocks[ODM_MOST_FIELDS];
} Guesses;

/* ---- By values ---- */

static Fit
judge_time (const OdmValue *value)
{
  if (!isnan (odm_value_read_clock (value, FALSE).seconds))
    return FIT_AS_CLOCK;
  OdmWrittenTime time = odm_value_read_time (value, ODM_DAY_FIRST);
  time = isnan (time.seconds) ? odm_value_read_time (value, ODM_MONTH_FIRST) : time;
  return !(time.seconds >= YEAR_1990 && time.seconds < YEAR_2100) ? NO_FIT
         : time.is_local && fmod (time.seconds, 86400) == 0       ? FIT_AS_DATE
                                                                  : FIT;
}

static gboolean
is_point (const Guesses *guesses, OdmValue value)
{
  return value.kind == ODM_VALUE_STRING
         && odm_point_read_text (&value, &guesses->scratch->records) == ODM_POINT_SOUND;
}

static gboolean
is_track (const Guesses *guesses, guint field, const OdmValue *value)
{
  OdmRecords *records = &guesses->scratch->records;
  OdmKey key = { .field = field, .type = ODM_HOLDS_TRACK };
  odm_record_begin (odm_records_current (records), NULL);
  OdmCells *track = odm_records_set (records, &key, &(OdmValue){ .kind = ODM_VALUE_LIST });
  return odm_track_read_text (track, odm_text_of (value), records);
}

static gboolean
is_id (const Guesses *guesses, const OdmValue *value)
{
  OdmValue number = value->kind == ODM_VALUE_STRING ? odm_text_to_id (odm_text_of (value)) : *value;
  return odm_value_to_id (&number, &(OdmId){ 0 }) && !is_point (guesses, *value)
         && (number.kind != ODM_VALUE_STRING || judge_time (value) == NO_FIT);
}

static Fit
judge_value (const Guesses *guesses, guint field, const OdmValue *value)
{
  const OdmFieldInfo *info = &guesses->schema->type->fields[field];
  gboolean is_text = value->kind == ODM_VALUE_STRING;
  double number = NAN;
  gboolean is_number = odm_value_to_number (value, &number);
  switch (info->type) {
    case ODM_HOLDS_ID:
      return is_id (guesses, value);
    case ODM_HOLDS_NUMBER:
      return is_number
             && (!(info->flags & ODM_IN_DEGREES)
                 || fabs (number) <= (info->flags & ODM_IS_LATITUDE ? 90 : 180));
    case ODM_HOLDS_DURATION:
      return (is_number || odm_value_to_duration (value, &number)) && number >= 0 && number < 1e7;
    case ODM_HOLDS_TIME:
      return judge_time (value);
    case ODM_HOLDS_FLAG:
      return odm_value_to_flag (value, &number) && (number == 0 || number == 1);
    case ODM_HOLDS_POINT:
      return is_point (guesses, *value);
    case ODM_HOLDS_TRACK:
      return is_text ? is_track (guesses, field, value) : value->kind == ODM_VALUE_LIST;
    default:
      return is_text ? !is_number && odm_text_could_be_ids (odm_text_of (value))
                           && !g_regex_match_simple ("^[0-9-]+$|^[A-Z]+ ?\\(|^[[(]{2}|[a-z] [a-z]",
                                                     value->text, G_REGEX_RAW, 0)
                     : value->kind == ODM_VALUE_LIST;
  }
}

static GHashTable *
collect_ids (const OdmSampleColumn *column)
{
  GHashTable *ids = g_hash_table_new (NULL, NULL);
  for (guint i = 0; i < column->values->len; i++) {
    OdmId id;
    if (odm_value_to_id (&g_array_index (column->values, OdmValue, i), &id))
      g_hash_table_add (ids, GSIZE_TO_POINTER (id.key));
  }
  return ids;
}

static gboolean
has_fraction (const OdmSampleColumn *column)
{
  double number;
  for (guint i = 0; i < column->values->len; i++)
    if (odm_value_to_number (&g_array_index (column->values, OdmValue, i), &number)
        && number != rint (number))
      return TRUE;
  return FALSE;
}

/* Nine values in ten must fit. A vehicle's id comes more than once. */
static Fit
judge_values (const Guesses *guesses, guint field, const OdmSampleColumn *column)
{
  guint counts[N_FITS] = { 0 }, count = column->values->len;
  for (guint i = 0; i < count; i++)
    counts[judge_value (guesses, field, &g_array_index (column->values, OdmValue, i))]++;
  guint flags = guesses->schema->type->fields[field].flags;
  if (flags & ODM_NAMES_INPUT && count > 1) {
    g_autoptr (GHashTable) ids = collect_ids (column);
    if (g_hash_table_size (ids) == count)
      return NO_FIT;
  }
  if (flags & ODM_IN_DEGREES && count >= MANY && !has_fraction (column))
    return NO_FIT;
  return count == 0 || 10 * counts[NO_FIT] > count ? NO_FIT
         : counts[FIT] > 0                         ? FIT
         : counts[FIT_AS_DATE] > 0                 ? FIT_AS_DATE
                                                   : FIT_AS_CLOCK;
}

/* Some trip ends in a zone where another starts. */
static gboolean
share_ids (const OdmSampleColumn *one, const OdmSampleColumn *other)
{
  if (!one || !other || !one->values || MIN (one->values->len, other->values->len) < MANY)
    return TRUE;
  g_autoptr (GHashTable) ids = collect_ids (one), others = collect_ids (other);
  GHashTableIter each;
  g_hash_table_iter_init (&each, others);
  for (gpointer id; g_hash_table_iter_next (&each, &id, NULL);)
    if (g_hash_table_contains (ids, id))
      return TRUE;
  return FALSE;
}

/* ---- By names ---- */

static gboolean
has_pattern (const char *pattern, const char *name)
{
  return pattern && g_regex_match_simple (pattern, name, G_REGEX_CASELESS, 0);
}

static gboolean
is_free (const Guesses *guesses, guint field, const OdmSampleColumn *column)
{
  const OdmKey *key = odm_schema_find_key (guesses->schema, column->name, strlen (column->name));
  ODM_FOR_BITS (other, guesses->guessed)
    if (guesses->columns[other] == column || guesses->clocks[other] == column)
      return FALSE;
  return (!key
          || (key->part == ODM_KEY_DATE
                  ? key->field == field
                  : !odm_sample_may_hold (guesses->sample, column, key, guesses->schema)))
         && *column->name && g_utf8_validate (column->name, -1, NULL)
         && !strchr (column->name, ',');
}

static void
guess_field (Guesses *guesses, guint field)
{
  const OdmOtherNames *names = &guesses->schema->type->other_names[field];
  /* Geometry is told by its values, whatever its name. */
  OdmFieldType type = guesses->schema->type->fields[field].type;
  gboolean needs_values = type == ODM_HOLDS_POINT || type == ODM_HOLDS_TRACK;
  const OdmSampleColumn *best[N_FITS] = { 0 };
  guint best_rank[N_FITS] = { 0 };
  for (guint i = 0; i < guesses->sample->columns->len; i++) {
    const OdmSampleColumn *column = &g_array_index (guesses->sample->columns, OdmSampleColumn, i);
    if (!is_free (guesses, field, column) || !has_pattern (names->pattern, column->name))
      continue;
    guint rank = has_pattern (names->likelier, column->name) ? 2 : 1;
    Fit fit = column->values ? judge_values (guesses, field, column) : !needs_values || rank > 1;
    if (rank >= best_rank[fit])
      best[fit] = rank > best_rank[fit] ? column : NULL;
    best_rank[fit] = MAX (best_rank[fit], rank);
  }
  if (best_rank[FIT] == 0 && (best[FIT_AS_CLOCK] || best_rank[FIT_AS_CLOCK] == 0)) {
    best[FIT] = best[FIT_AS_DATE];
    guesses->clocks[field] = best[FIT_AS_CLOCK];
  }
  guesses->guessed |= (guesses->columns[field] = best[FIT]) ? 1U << field : 0;
  guesses->doubted |= best_rank[FIT] > 0 ? 1U << field : 0;
}

/* The last fields have the narrowest patterns, so from_lat is taken before `origin` can have it. */
static void
guess_fields (Guesses *guesses, guint32 fields)
{
  const OdmRecordType *type = guesses->schema->type;
  for (guint field = type->n_fields; type->other_names && field-- > 0;) {
    if (!((fields & ~guesses->found) >> field & 1) || guesses->schema->choices[field])
      continue;
    guess_field (guesses, field);
    const OdmFieldInfo *info = &type->fields[field];
    if (info->type == ODM_HOLDS_ID && info->lat_field > 0 && info[1].type == ODM_HOLDS_ID
        && !share_ids (guesses->columns[field], guesses->columns[field + 1]))
      guesses->guessed &= ~(3U << field);
  }
}

/* ---- In words ---- */

static char *
spell (const Guesses *guesses, guint32 fields)
{
  const char *pairs[2 * ODM_MOST_FIELDS + 1] = { 0 }, **next = pairs;
  g_autoptr (GPtrArray) joined = g_ptr_array_new_with_free_func (g_free);
  ODM_FOR_BITS (field, fields) {
    const OdmSampleColumn *clock = guesses->clocks[field];
    g_ptr_array_add (joined, guesses->guessed >> field & 1
                                 ? g_strconcat (guesses->columns[field]->name, clock ? "+" : NULL,
                                                clock ? clock->name : NULL, NULL)
                                 : NULL);
    *next++ = guesses->schema->type->fields[field].names[0];
    *next++ = joined->pdata[joined->len - 1];
  }
  return odm_spell_fields (pairs);
}

/* Of the markers that can be completed, or else of all, the one that has the most fields; or 0. */
static guint32
choose_marker (const Guesses *guesses)
{
  guint32 known = guesses->found | guesses->guessed, best = 0;
  int best_score = 0;
  for (gsize i = 0; i < ODM_MOST_MARKERS && guesses->schema->type->markers[i]; i++) {
    guint32 marker = guesses->schema->type->markers[i];
    int score = __builtin_popcount (marker & known);
    if ((marker & ~known) == 0)
      score = ODM_MOST_FIELDS + __builtin_popcount (marker & guesses->found);
    best = score > best_score ? marker : best;
    best_score = MAX (best_score, score);
  }
  return best;
}

static gboolean
is_of_type (const OdmSample *sample, const OdmRecordType *type)
{
  g_autoptr (OdmSchema) schema = odm_schema_new (type, NULL, NULL);
  guint32 fields = 0;
  for (guint i = 0; i < sample->columns->len; i++)
    fields |= odm_sample_find_fields (&g_array_index (sample->columns, OdmSampleColumn, i), schema);
  return (*type->markers & ~fields) == 0;
}

static char *
advise_on_marker (Guesses *guesses)
{
  const OdmRecordType *type = guesses->schema->type;
  guess_fields (guesses, G_MAXUINT32);
  guint32 marker = choose_marker (guesses), missing = marker & ~guesses->found;
  GString *advice = g_string_new (NULL);
  g_string_printf (advice, "there is no column %s; ",
                   type->fields[__builtin_ctz (marker ? missing : *type->markers)].names[0]);
  if (marker) {
    guint32 shown = missing | (guesses->guessed & ~guesses->schema->markers);
    g_autofree char *fields = spell (guesses, shown);
    g_string_append_printf (advice, "%s %s",
                            guesses->guessed & shown ? "perhaps it is read by" : "name it with",
                            fields);
  }
  for (gsize i = 0; !marker && i < ODM_MOST_MARKERS && type->markers[i]; i++) {
    g_autofree char *fields = spell (&(Guesses){ .schema = guesses->schema }, type->markers[i]);
    g_string_append_printf (advice, "%s %s", i == 0 ? "name the columns with" : " or", fields);
  }
  if (type->made_from && is_of_type (guesses->sample, type->made_from))
    g_string_append_printf (advice, "; or if these are GPS %s, %s", type->made_from->many,
                            odm_advice (ODM_ADVICE_CUT_FIXES));
  return g_string_free (advice, FALSE);
}

/* The input's name may not stand in for a field that a column seems to hold. */
static char *
advise_on_stand_in (Guesses *guesses)
{
  guess_fields (guesses, guesses->schema->named_by_input);
  if (!guesses->doubted)
    return NULL;
  const char *name = guesses->schema->type->fields[__builtin_ctz (guesses->doubted)].names[0];
  g_autofree char *fields = spell (guesses, guesses->doubted),
                  *none = odm_spell_fields ((const char *[]){ name, "", NULL });
  return g_strdup_printf ("there is no column %s, but another may hold it; set %s, or %s if the "
                          "input has only one %s",
                          name, fields, none, name);
}

/* The one column that is read for a time, if it has only dates. */
static const OdmSampleColumn *
find_lone_dates (const Guesses *guesses, guint field)
{
  const OdmSampleColumn *found = NULL;
  guint count = 0;
  for (guint i = 0; i < guesses->sample->columns->len; i++) {
    const OdmSampleColumn *column = &g_array_index (guesses->sample->columns, OdmSampleColumn, i);
    const OdmKey *key = odm_schema_find_key (guesses->schema, column->name, strlen (column->name));
    count += key && key->field == field;
    found = key && key->field == field && odm_key_may_lack_clock (key) ? column : found;
  }
  return count == 1 && found
                 && (guesses->sample->is_probe
                     || (found->values && judge_values (guesses, field, found) == FIT_AS_DATE))
             ? found
             : NULL;
}

/* A sorted table may well begin with many trips at midnight. */
static gboolean
has_later_clocks (const Guesses *guesses, guint field, const OdmSampleColumn *column)
{
  for (guint i = 0; column->values && i < column->values->len; i++)
    if (odm_value_read_clock (&g_array_index (column->values, OdmValue, i), FALSE).seconds > 0)
      return judge_values (guesses, field, column) == FIT_AS_CLOCK;
  return FALSE;
}

/* A date is not taken for midnight while its clock stands unread beside it. */
static char *
advise_on_clocks (Guesses *guesses)
{
  const OdmRecordType *type = guesses->schema->type;
  ODM_FOR_BITS (field, guesses->schema->times & guesses->found) {
    const OdmSampleColumn *dates =
        guesses->schema->choices[field] ? NULL : find_lone_dates (guesses, (guint) field);
    if (dates && guesses->sample->is_probe)
      return g_strdup_printf ("%s may have only dates", dates->name);
    for (guint i = 0; dates && i < guesses->sample->columns->len; i++) {
      const OdmSampleColumn *column = &g_array_index (guesses->sample->columns, OdmSampleColumn, i);
      if (!(guesses->guessed >> field & 1) && is_free (guesses, (guint) field, column)
          && (has_pattern (type->other_names[field].pattern, column->name)
              || (!guesses->guessed && has_pattern ("^(time|hour|clock)$", column->name)))
          && has_later_clocks (guesses, (guint) field, column)) {
        guesses->columns[field] = dates;
        guesses->clocks[field] = column;
        guesses->guessed |= 1U << field;
      }
    }
  }
  if (!guesses->guessed)
    return NULL;
  guint first = (guint) __builtin_ctz (guesses->guessed);
  g_autofree char *fields = spell (guesses, guesses->guessed);
  return g_strdup_printf ("%s has only dates, and %s has clocks; join them with %s, or name only "
                          "the dates there",
                          guesses->columns[first]->name, guesses->clocks[first]->name, fields);
}

char *
odm_suggest_fields (const OdmSchema *schema, const OdmSample *sample, guint32 found)
{
  gboolean is_marked = odm_schema_is_marked (schema, found);
  g_autoptr (OdmRows) scratch = odm_rows_new (schema);
  Guesses guesses = { schema, sample, scratch, .found = found };
  char *advice = is_marked ? advise_on_clocks (&guesses) : NULL;
  if (advice || (is_marked && !(schema->named_by_input & ~found)))
    return advice;
  return is_marked ? advise_on_stand_in (&guesses) : advise_on_marker (&guesses);
}
