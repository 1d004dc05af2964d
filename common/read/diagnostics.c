#include "read/diagnostics.h"

#include "read/keep/kept.h"

/* The first records of a stream may all lack a field, as trips that have only started do. */
#define RECORDS_TO_SHOW_KEYS 10000

OdmDiagnostics
odm_diagnostics_start (const OdmReadOptions *options)
{
  return (OdmDiagnostics){ options->schema,
                           options->listener,
                           options->strict,
                           .n_records = options->first_record,
                           .has_several = options->joins_saved,
                           .has_usable = options->joins_saved };
}

static gboolean
fail_strictly (const OdmDiagnostics *self, const char *name, GError **error)
{
  const OdmFaults *records = &self->input.bad_records, *values = &self->input.bad_values;
  gboolean record_is_first =
      values->count == 0
      || (records->count > 0 && records->first->place.record < values->first->place.record);
  g_autofree char *fault = odm_faults_describe (record_is_first ? records : values, 1);
  if (self->schema->type->is_strict)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s: %s; mend or remove it", name, fault);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s: %s; mend the record, or set %s to go on without it", name, fault,
                   ODM_ASSIGN ("strict", "false"));
}

static guint64
count_faults (const OdmDiagnostics *self)
{
  return self->input.bad_records.count + self->input.bad_values.count;
}

static void
merge_stats (OdmColumnStats *stats, const OdmColumnStats *more)
{
  for (gsize i = 0; i < G_N_ELEMENTS (stats->sums); i++)
    stats->sums[i] += more->sums[i];
  for (gsize i = 0; i < G_N_ELEMENTS (stats->maxima); i++)
    stats->maxima[i] = MAX (stats->maxima[i], more->maxima[i]);
}

/* An input that may never end is warned of once. */
static gboolean
check_stats (OdmDiagnostics *self, const char *name, GError **error)
{
  const OdmRecordType *type = self->schema->type;
  OdmListener listener = self->input.has_checked_stats ? (OdmListener){ 0 } : self->listener;
  self->input.has_checked_stats = TRUE;
  return !type->check || type->check (&self->input.stats, self->schema, name, &listener, error);
}

gboolean
odm_diagnostics_add (OdmDiagnostics *self, const char *name, OdmParsed *parsed, GError **error)
{
  odm_parsed_number_rows (parsed, self->n_records);
  odm_faults_merge (&self->input.bad_records, &parsed->bad_records, self->input.n_records);
  odm_faults_merge (&self->input.bad_values, &parsed->bad_values, self->input.n_records);
  self->input.n_records += parsed->n_records;
  self->n_records += parsed->n_records;
  self->n_bad_records += parsed->bad_records.count;
  odm_keys_seen_add (&self->seen, &parsed->seen);
  self->input.fields |= parsed->seen.fields;
  merge_stats (&self->input.stats, &parsed->stats);
  return !self->is_strict || count_faults (self) == 0 || fail_strictly (self, name, error);
}

static void
warn_of (const OdmDiagnostics *self, const char *name, const OdmFaults *faults, const char *one,
         const char *many)
{
  if (faults->count == 0)
    return;
  g_autofree char *places = odm_faults_describe (faults, ODM_FAULTS_NAMED);
  odm_warn (&self->listener, "%s: %s; %s %s", name, places, ODM_COUNT (faults->count),
            faults->count == 1 ? one : many);
}

static void
warn_of_faults (OdmDiagnostics *self, const char *name)
{
  if (self->schema->is_history)
    warn_of (self, name, &self->input.bad_records, "bad record was skipped",
             "bad records were skipped");
  else
    warn_of (self, name, &self->input.bad_records, "bad record keeps its row, without an answer",
             "bad records keep their rows, without an answer");
  warn_of (self, name, &self->input.bad_values, "record was read without such a value",
           "records were read without such a value");
  self->input.n_faults_reported = count_faults (self);
}

void
odm_diagnostics_warn_early (OdmDiagnostics *self, const char *name)
{
  if (count_faults (self) >= MAX (1, 10 * self->input.n_faults_reported))
    warn_of_faults (self, name);
  g_autoptr (GError) fault = NULL;
  if (self->input.n_records >= RECORDS_TO_SHOW_KEYS && !self->input.has_checked_stats
      && !check_stats (self, name, &fault))
    odm_warn (&self->listener, "%s", fault->message);
}

gboolean
odm_diagnostics_check_keys (const OdmDiagnostics *self, GError **error)
{
  return odm_schema_check_choices (self->schema, &self->seen, error)
         && odm_schema_check_kept (self->schema, &self->seen, error);
}

void
odm_diagnostics_warn_of_unseen_keys (OdmDiagnostics *self, const char *name)
{
  g_autoptr (GError) unseen = NULL;
  if (self->has_checked_keys || self->n_records < RECORDS_TO_SHOW_KEYS)
    return;
  self->has_checked_keys = TRUE;
  if (!odm_diagnostics_check_keys (self, &unseen))
    odm_warn (&self->listener, "%s: so far %s", name, unseen->message);
}

static gboolean
fail_as_unusable (const OdmDiagnostics *self, const char *name, const OdmFaults *records,
                  const char *where, GError **error)
{
  g_autofree char *fault = odm_faults_describe (records, 1);
  return odm_fail (error, ODM_JOB_ERROR_NO_USABLE_RECORD, "%s: no record is usable as %s%s; %s",
                   name, self->schema->type->use, where, fault);
}

/* A tracker without a fix may leave out its place, but still names its vehicle and the time. */
static gboolean
is_of_another_kind (const OdmDiagnostics *self)
{
  const guint32 *markers = self->schema->type->markers;
  for (gsize i = 0; i < ODM_MOST_MARKERS && markers[i]; i++)
    if (2 * __builtin_popcount (markers[i] & self->input.fields) >= __builtin_popcount (markers[i]))
      return FALSE;
  return !self->schema->type->may_lack_markers
         || !self->schema->type->may_lack_markers (self->input.fields);
}

static gboolean
skip_input (OdmDiagnostics *self, const char *name, GError **error)
{
  const OdmFaults *records = &self->input.bad_records;
  if (!self->has_several || is_of_another_kind (self))
    return fail_as_unusable (self, name, records, "", error);
  g_autoptr (GError) warning = NULL;
  fail_as_unusable (self, name, records, ", so the file is skipped", &warning);
  odm_warn (&self->listener, "%s", warning->message);
  if (!self->skipped_name) {
    self->skipped_name = name;
    self->skipped_records = *records;
  }
  return TRUE;
}

gboolean
odm_diagnostics_check_usable (const OdmDiagnostics *self, GError **error)
{
  return !self->skipped_name || self->has_usable
         || fail_as_unusable (self, self->skipped_name, &self->skipped_records,
                              ", here or in any other file", error);
}

gboolean
odm_diagnostics_end_input (OdmDiagnostics *self, const char *name, gboolean is_table,
                           GError **error)
{
  gboolean has_usable = self->input.bad_records.count < self->input.n_records;
  gboolean is_unusable = self->schema->is_history && self->input.n_records > 0 && !has_usable;
  self->has_usable |= has_usable;
  if (self->input.n_records == 0 && !is_table)
    odm_warn (&self->listener, "%s: the input is empty: it holds no %s", name,
              self->schema->type->many);
  else if (!is_unusable && count_faults (self) > self->input.n_faults_reported)
    warn_of_faults (self, name);
  gboolean goes_on = is_unusable ? skip_input (self, name, error) : check_stats (self, name, error);
  memset (&self->input, 0, sizeof self->input);
  return goes_on;
}

void
odm_diagnostics_place_error (const OdmDiagnostics *self, const char *name, guint64 byte,
                             GError **error)
{
  g_autofree char *place = odm_place_describe ((OdmPlace){ self->input.n_records, byte });
  g_prefix_error (error, "%s: %s: ", name, place);
}
