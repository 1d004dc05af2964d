/* Which trips count for a query, and how they add up. The CPU and the GPU both compile this, and
 * it sums only integers, so every device and every order of adding gives the same bits. */
#pragma once

#include "support/settings.h"
#include "support/shared.h"

/* ln(eta) is held in units of 2^-24. */
#define ODM_LOG_SCALE 16777216.0

/* The low bits of a fingerprint, which a trip holds apart; see index/fingerprint.h. */
#define ODM_DETAIL_BITS 0xffff

typedef struct {
  gint64 log_eta;
  double finish;  /* NaN without a departure */
  gint64 id;      /* its order_id's key, or else its fingerprint */
  guint32 number; /* its place in the history */
  guint8 n_keys;  /* links in each of its windows: fewer than `window` if the trip is short */
  guint8 has_id;  /* an order_id */
  guint16 detail; /* of a fingerprint; 0 if it is not known */
} OdmTrip;

typedef struct {
  OdmNeighbours neighbours;
  double min_age, max_age;
} OdmRule;

/* How the sums become an estimate; see estimate/classic.h. */
typedef struct {
  gint64 min_matches;
  double eta_mean, eta_std, simple_mean, simple_std;
} OdmClassicRule;

/* The rule as it applies to one query. */
typedef struct {
  OdmRule rule;
  double depart;
  gint64 id;
  guint16 detail;
  gboolean has_id;            /* of either kind */
  gboolean checks_self_match; /* even where that takes a longer search */
} OdmFilter;

typedef struct {
  guint64 count;
  guint64 log_sum; /* two's complement */
  guint64 squares_low, squares_high;
} OdmSums;

/* The sums over some trips, with bounds by which a filter can often take or leave them all. */
typedef struct {
  OdmSums sums;
  double first_finish, last_finish;
  gint64 lowest_id, highest_id;
} OdmSummary;

typedef struct {
  OdmSummary summary;
  gboolean has_self_match;
} OdmFound;

G_STATIC_ASSERT (sizeof (OdmTrip) == 32 && sizeof (OdmSummary) == 64);

ODM_SHARED OdmFound
odm_found_nothing (void)
{
  OdmFound found = { { { 0, 0, 0, 0 }, HUGE_VAL, -HUGE_VAL, G_MAXINT64, G_MININT64 }, FALSE };
  return found;
}

ODM_SHARED OdmFilter
odm_filter_everything (void)
{
  OdmFilter filter = { { ODM_NEIGHBOURS_ALL, 0, 0 }, 0, 0, 0, FALSE, FALSE };
  return filter;
}

ODM_SHARED void
odm_add_128 (guint64 *low, guint64 *high, guint64 more_low, guint64 more_high)
{
  *low += more_low;
  *high += more_high + (*low < more_low ? 1 : 0);
}

ODM_SHARED OdmSums
odm_sums_of (gint64 log_eta)
{
  __int128 square = (__int128) log_eta * log_eta;
  OdmSums sums = { 1, (guint64) log_eta, (guint64) square, (guint64) (square >> 64) };
  return sums;
}

ODM_SHARED void
odm_sums_add (OdmSums *sums, OdmSums more)
{
  sums->count += more.count;
  sums->log_sum += more.log_sum;
  odm_add_128 (&sums->squares_low, &sums->squares_high, more.squares_low, more.squares_high);
}

ODM_SHARED void
odm_sums_subtract (OdmSums *sums, OdmSums less)
{
  sums->count -= less.count;
  sums->log_sum -= less.log_sum;
  sums->squares_high -= less.squares_high + (sums->squares_low < less.squares_low ? 1 : 0);
  sums->squares_low -= less.squares_low;
}

ODM_SHARED void
odm_summary_merge (OdmSummary *summary, const OdmSummary *more)
{
  odm_sums_add (&summary->sums, more->sums);
  summary->first_finish = MIN (more->first_finish, summary->first_finish);
  summary->last_finish = MAX (more->last_finish, summary->last_finish);
  summary->lowest_id = MIN (more->lowest_id, summary->lowest_id);
  summary->highest_id = MAX (more->highest_id, summary->highest_id);
}

ODM_SHARED gboolean
odm_filter_is_trip (const OdmFilter *filter, const OdmTrip *trip)
{
  return filter->has_id && trip->id == filter->id
         && (trip->detail == filter->detail || trip->detail == 0);
}

ODM_SHARED gboolean
odm_filter_is_old_enough (const OdmFilter *filter, double finish)
{
  return filter->depart - finish >= filter->rule.min_age;
}

ODM_SHARED gboolean
odm_filter_is_too_old (const OdmFilter *filter, double finish)
{
  return filter->depart - finish > filter->rule.max_age;
}

ODM_SHARED gboolean
odm_filter_keeps (const OdmFilter *filter, const OdmTrip *trip)
{
  if (filter->rule.neighbours == ODM_NEIGHBOURS_PAST)
    return odm_filter_is_old_enough (filter, trip->finish)
           && !odm_filter_is_too_old (filter, trip->finish);
  return filter->rule.neighbours == ODM_NEIGHBOURS_ALL || !odm_filter_is_trip (filter, trip);
}

ODM_SHARED void
odm_found_add_trip (OdmFound *found, const OdmFilter *filter, const OdmTrip *trip)
{
  if (!odm_filter_keeps (filter, trip))
    return;
  OdmSummary one = { odm_sums_of (trip->log_eta), trip->finish, trip->finish, trip->id, trip->id };
  odm_summary_merge (&found->summary, &one);
  found->has_self_match |= odm_filter_is_trip (filter, trip);
}

/* Returns FALSE, and adds nothing, if the filter has to see the trips one by one. */
ODM_SHARED gboolean
odm_found_add_summary (OdmFound *found, const OdmFilter *filter, const OdmSummary *summary)
{
  if (filter->rule.neighbours == ODM_NEIGHBOURS_PAST) {
    if (!odm_filter_is_old_enough (filter, summary->first_finish)
        || odm_filter_is_too_old (filter, summary->last_finish))
      return TRUE;
    if (!odm_filter_is_old_enough (filter, summary->last_finish)
        || odm_filter_is_too_old (filter, summary->first_finish))
      return FALSE;
  } else if (filter->has_id && filter->id >= summary->lowest_id
             && filter->id <= summary->highest_id) {
    if (filter->rule.neighbours == ODM_NEIGHBOURS_OTHERS || filter->checks_self_match)
      return FALSE;
    /* This only feeds a warning, so for most queries the ids in between are not worth a search. */
    found->has_self_match |= filter->id == summary->lowest_id || filter->id == summary->highest_id;
  }
  odm_summary_merge (&found->summary, summary);
  return TRUE;
}
