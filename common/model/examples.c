#include "model/examples.h"

#include "model/departures.h"

/* No sum of such times can overflow. */
#define LEAST_ETA 1e-6
#define MOST_ETA 1e12

/* ---- Tracks ---- */

typedef struct {
  const double *lats, *lons;
  gsize step, count;
} Track;

static const double *
get_numbers (const OdmColumn *lists, gsize row, gsize *count)
{
  gboolean has_numbers =
      lists && odm_has_value (lists, row) && lists->children->type == ODM_TYPE_FLOAT64;
  *count = has_numbers ? (gsize) (lists->offsets[row + 1] - lists->offsets[row]) : 0;
  return *count > 0 ? (const double *) lists->children->values + lists->offsets[row] : NULL;
}

static Track
find_track (const OdmDepartures *departures, const OdmOutcomeColumns *outcomes, gsize row)
{
  const OdmColumn *tracks = departures->tracks, *points = tracks ? tracks->children : NULL;
  Track track = { .step = 1 };
  gsize n_lons;
  if (points && points->type == ODM_TYPE_LIST && points->children->type == ODM_TYPE_FLOAT64
      && odm_has_value (tracks, row) && tracks->offsets[row + 1] > tracks->offsets[row]) {
    gint64 first = points->offsets[tracks->offsets[row]];
    const double *numbers = (const double *) points->children->values + first;
    return (Track){ numbers + 1, numbers, 2,
                    (gsize) (points->offsets[tracks->offsets[row + 1]] - first) / 2 };
  }
  track.lats = get_numbers (departures->lats, row, &track.count);
  track.lons = get_numbers (outcomes->lons, row, &n_lons);
  return track.count == n_lons ? track : (Track){ 0 };
}

static gboolean
are_times_of (const double *times, gsize n_times, const Track *track, float eta)
{
  gboolean ascend = n_times == track->count && n_times > 2 && n_times <= G_MAXUINT32;
  for (gsize i = 1; ascend && i < n_times; i++)
    ascend = times[i] >= times[i - 1];
  /* Else they are in another unit, or of something else. */
  return ascend && fabs (times[n_times - 1] - times[0] - eta) < eta / 2;
}

/* Returns its length. A fix that is no place stands where the last one did. */
static double
follow_track (OdmExample *example, const Track *track, const double *times, OdmTrackFix *fixes)
{
  const double *origin = example->departure.points[0];
  double lat = origin[0], lon = origin[1], metres = 0;
  for (gsize i = 0; i < track->count; i++) {
    double next_lat = track->lats[i * track->step], next_lon = track->lons[i * track->step];
    if (odm_is_place (next_lat, next_lon)) {
      double north = next_lat - lat, east = odm_wrap_degrees (next_lon - lon)
                                            * odm_angle_from_degrees ((lat + next_lat) / 2).cosine;
      metres += ODM_METRES_A_DEGREE * sqrt (north * north + east * east);
      lat = next_lat;
      lon = next_lon;
    }
    if (fixes)
      fixes[i] =
          (OdmTrackFix){ (float) (lat - origin[0]), (float) odm_wrap_degrees (lon - origin[1]),
                         (float) (times[i] - times[0]), (float) metres };
  }
  return metres;
}

static void
read_track (OdmExample *example, const Track *track, const OdmColumn *all_times, gsize row,
            OdmSlabs *slabs)
{
  gsize n_times;
  const double *times = get_numbers (all_times, row, &n_times);
  OdmTrackFix *fixes = NULL;
  if (are_times_of (times, n_times, track, example->eta)) {
    example->fixes = fixes = odm_slabs_take (slabs, n_times * sizeof *fixes);
    example->n_fixes = (guint32) n_times;
  }
  example->has_odd_times = !fixes && n_times > 2;
  double metres = follow_track (example, track, times, fixes);
  /* Two fixes are only the ends. */
  if (isnan (example->driven) && metres > 0 && track->count > 2)
    example->driven = (float) metres;
}

/* ---- Examples ---- */

OdmExample
odm_example_read (const OdmDeparture *departure, const OdmDepartures *departures,
                  const OdmOutcomeColumns *outcomes, gsize row, OdmSlabs *slabs)
{
  double eta = odm_positive_at (outcomes->etas, row),
         driven = odm_positive_at (outcomes->drivens, row);
  if (departure->dist_is_driven && isnan (driven))
    driven = departure->dist;
  OdmExample example = { *departure, (float) CLAMP (eta, LEAST_ETA, MOST_ETA),
                         .driven = driven < MOST_ETA ? (float) driven : NAN };
  example.departure.dist_is_driven |= departure->dist == driven;
  gsize size = departure->n_links * sizeof *departure->links;
  if (size > 0)
    example.departure.links = memcpy (odm_slabs_take (slabs, size), departure->links, size);
  Track track = find_track (departures, outcomes, row);
  if (track.count > 0 && departure->has_points)
    read_track (&example, &track, outcomes->times, row, slabs);
  return example;
}
