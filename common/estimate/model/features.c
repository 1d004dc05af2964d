#include "estimate/model/features.h"

#include <math.h>

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

/* Remembers the last link of each of 256 kinds: a loop is short, and this needs no set. */
static guint32
count_revisits (const gint64 *links, guint32 n_links)
{
  guint32 last_of_kind[256] = { 0 }, count = 0;
  for (guint32 i = 1; i < n_links; i++) {
    guint32 *last = &last_of_kind[(guint64) links[i] * GOLDEN_RATIO >> 56];
    count += links[*last] == links[i];
    *last = i;
  }
  return count;
}

OdmFeatures
odm_features_of (const OdmDeparture *departure, const OdmZone *zone)
{
  guint32 n_links = (guint32) MIN (departure->n_links, G_MAXINT32);
  double log_links = log (n_links);
  return (OdmFeatures){
    .n_links = n_links,
    .n_revisits = count_revisits (departure->links, n_links),
    .sizes = { (float) log_links, (float) (log (departure->dist) - log_links),
               (float) (log (departure->simple_eta) - log_links) },
    .hour = odm_hour_of_week (departure->depart, zone),
  };
}
