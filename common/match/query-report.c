#include "match/query-report.h"

/* So many queries that are all far from the history are warned of before the stream ends. */
#define QUERIES_TO_JUDGE 10000

static OdmShortText
describe_lack (const OdmQueryReport *report)
{
  OdmShortText lack;
  if (report->key_lack)
    g_strlcpy (lack.text, report->key_lack, sizeof lack.text);
  else
    g_snprintf (lack.text, sizeof lack.text, "depart, which %s needs",
                ODM_ASSIGN ("neighbours", "past"));
  return lack;
}

void
odm_query_report_add_flags (OdmQueryReport *report, guint flags)
{
  const OdmListener *listener = &report->settings->listener;
  guint seen_before = g_atomic_int_or (&report->flags, flags);
  if (flags & ~seen_before & ODM_FLAG_SELF_MATCH)
    odm_warn (listener,
              "a trip matched itself, so its own travel time leaks into its estimate; "
              "set %s or %s",
              ODM_ASSIGN ("neighbours", "others"), ODM_ASSIGN ("neighbours", "past"));
}

static void
judge_keys (OdmQueryReport *report, OdmEndsKind ends)
{
  static const char *const warnings[ODM_N_ENDS] = {
    [ODM_ENDS_LINKS] = "no query starts or ends on a link that a history trip starts or ends near; "
                       "check that both use the same link ids",
    [ODM_ENDS_ZONES] = "no query starts or ends in a zone that a history trip does; check that "
                       "both use the same zone ids",
    [ODM_ENDS_POINTS] = "the queries lie far from all of the history; check that latitude and "
                        "longitude are not swapped, and that both are of one city",
  };
  if (!report->has_judged_keys && report->n_asked > 0 && report->has_loaded_trips
      && !(g_atomic_int_get (&report->flags) & ODM_FLAG_KNOWN_KEY))
    odm_warn (&report->settings->listener, "%s", warnings[ends]);
  report->has_judged_keys = TRUE;
}

gboolean
odm_query_report_add (OdmQueryReport *report, const OdmQueryColumns *asked, OdmEndsKind ends,
                      GError **error)
{
  const OdmListener *listener = &report->settings->listener;
  report->n_asked += asked->n_asked;
  if (report->n_asked >= QUERIES_TO_JUDGE && ends != ODM_ENDS_LINKS)
    judge_keys (report, ends);
  if (report->n_lacking == 0) {
    report->first_lacking = report->n_finished + asked->first_lacking;
    report->key_lack = asked->key_lack;
  }
  gboolean was_lacking = report->n_lacking > 0;
  report->n_lacking += asked->n_lacking;
  report->n_finished += asked->queries.n_queries;
  if (report->n_lacking == 0 || report->n_lacking_reported > 0)
    return TRUE;
  if (report->settings->strict)
    return odm_fail (
        error, ODM_JOB_ERROR_FORMAT,
        "query %s has no %s; mend the record, or set %s to keep its row without an answer",
        ODM_COUNT (report->first_lacking), describe_lack (report).text,
        ODM_ASSIGN ("strict", "false"));
  /* If no query has it, the end of the stream says so. But a long stream may have no end. */
  if (report->n_asked > 0 || report->learns || (was_lacking && !report->settings->takes_trips)) {
    odm_warn (listener, "query %s has no %s; such queries keep their rows, without an answer",
              ODM_COUNT (report->first_lacking), describe_lack (report).text);
    report->n_lacking_reported = 1;
  }
  return TRUE;
}

gboolean
odm_query_report_end (OdmQueryReport *report, OdmEndsKind ends, gboolean has_model, GError **error)
{
  const OdmListener *listener = &report->settings->listener;
  gboolean is_left_to_model = report->key_lack && has_model;
  if (report->n_lacking > 0 && report->n_asked == 0 && !is_left_to_model)
    return odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s %s; if its key has another name, %s",
                     report->n_finished == 1 ? "the query has no" : "no query has",
                     describe_lack (report).text, odm_advice (ODM_ADVICE_QUERY_FIELDS));
  if (report->n_lacking > report->n_lacking_reported)
    odm_warn (listener, "in all, %s queries had no %s, and so no neighbours",
              ODM_COUNT (report->n_lacking), describe_lack (report).text);
  judge_keys (report, ends);
  return TRUE;
}
