#include "read/tally.h"

#include "support/settings.h"

static gboolean
fail_strictly (const OdmTally *tally, const char *name, GError **error)
{
  const OdmFaults *records = &tally->input.bad_records, *values = &tally->input.bad_values;
  gboolean record_is_first =
      values->count == 0
      || (records->count > 0 && records->first->place.record < values->first->place.record);
  g_autofree char *fault = odm_faults_describe (record_is_first ? records : values, 1);
  return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                   "%s: %s; mend the record, or set %s to go on without it", name, fault,
                   ODM_ASSIGN ("strict", "false"));
}

static guint64
count_faults (const OdmTally *tally)
{
  return tally->input.bad_records.count + tally->input.bad_values.count;
}

gboolean
odm_tally_add (OdmTally *tally, const char *name, OdmParsed *parsed, GError **error)
{
  odm_parsed_number_rows (parsed, tally->n_records);
  odm_faults_merge (&tally->input.bad_records, &parsed->bad_records, tally->input.n_records);
  odm_faults_merge (&tally->input.bad_values, &parsed->bad_values, tally->input.n_records);
  tally->input.n_records += parsed->n_records;
  tally->input.n_rows += parsed->n_rows;
  tally->n_records += parsed->n_records;
  tally->n_bad_records += parsed->bad_records.count;
  tally->fields_seen |= parsed->fields_seen;
  return !tally->is_strict || count_faults (tally) == 0 || fail_strictly (tally, name, error);
}

static void
warn_of (const OdmTally *tally, const char *name, const OdmFaults *faults, const char *one,
         const char *many)
{
  if (faults->count == 0)
    return;
  g_autofree char *places = odm_faults_describe (faults, ODM_FAULTS_NAMED);
  odm_warn (&tally->listener, "%s: %s; %s %s", name, places, ODM_COUNT (faults->count),
            faults->count == 1 ? one : many);
}

static void
warn_of_faults (OdmTally *tally, const char *name)
{
  if (tally->is_history)
    warn_of (tally, name, &tally->input.bad_records, "bad record was skipped",
             "bad records were skipped");
  else
    warn_of (tally, name, &tally->input.bad_records, "bad record keeps its row, without an answer",
             "bad records keep their rows, without an answer");
  warn_of (tally, name, &tally->input.bad_values, "record was read without such a value",
           "records were read without such a value");
  tally->input.n_faults_reported = count_faults (tally);
}

void
odm_tally_warn_early (OdmTally *tally, const char *name)
{
  if (count_faults (tally) >= MAX (1, 10 * tally->input.n_faults_reported))
    warn_of_faults (tally, name);
}

gboolean
odm_tally_end_input (OdmTally *tally, const char *name, GError **error)
{
  if (tally->input.n_records > 0 && tally->input.n_rows == 0) {
    g_autofree char *fault = odm_faults_describe (&tally->input.bad_records, 1);
    return odm_fail (error, ODM_JOB_ERROR_NO_USABLE_RECORD,
                     "%s: no record is usable as history; %s", name, fault);
  }
  if (tally->input.n_records == 0)
    odm_warn (&tally->listener, "%s: the input is empty: it holds no trips", name);
  else if (count_faults (tally) > tally->input.n_faults_reported)
    warn_of_faults (tally, name);
  memset (&tally->input, 0, sizeof tally->input);
  return TRUE;
}

void
odm_tally_place_error (const OdmTally *tally, const char *name, guint64 byte, GError **error)
{
  g_autofree char *place = odm_place_describe ((OdmPlace){ tally->input.n_records, byte });
  g_prefix_error (error, "%s: %s: ", name, place);
}
