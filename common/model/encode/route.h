/* A route, as a bag of its links and one of its turns. */
#pragma once

#include "model/encode/encoding.h"

/* So many other trips know a key half well. */
#define ODM_ROUTE_WELL_KNOWN 100

/* Remembers the last link of each of 256 kinds: a loop is short, and this needs no set. */
ODM_SHARED float
odm_route_count_revisits (const gint64 *links, guint32 n_links)
{
  guint32 last_of_kind[256] = { 0 }, count = 0;
  for (guint32 i = 1; i < n_links; i++) {
    guint32 *last = &last_of_kind[(guint64) links[i] * 0x9e3779b97f4a7c15U >> 56];
    count += links[*last] == links[i];
    *last = i;
  }
  return (float) count;
}

ODM_SHARED void
odm_encode_route (G_GNUC_UNUSED const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                  OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  const gint64 *links = trip->departure->links;
  guint32 n_links = trip->departure->n_links;
  if (n_links == 0)
    return;
  for (guint32 i = 0; i < n_links; i++) {
    odm_key_map_prefetch (&sheet->rows, odm_id_key (links[i]));
    odm_key_map_prefetch (&sheet->rows, odm_turn_key (links[MAX (i, 1) - 1], links[i]));
  }
  /* Between a mean, which suits a pace, and a sum, which trusts more links further. */
  float scale = 1.6F * sqrtf (sqrtf ((float) MIN (n_links, 400)));
  for (guint32 are_turns = 0; are_turns < 2; are_turns++) {
    float known = 0, well_known = 0, count = (float) MAX (n_links - are_turns, 1);
    odm_sheet_open_bag (sheet);
    for (guint32 i = are_turns; i < n_links; i++) {
      float uses = are_turns ? odm_sheet_add (sheet, odm_turn_key (links[i - 1], links[i]),
                                              scale / (float) n_links)
                             : odm_sheet_add (sheet, odm_id_key (links[i]),
                                              scale * odm_trip_get_link_share (trip, i));
      if (uses >= 2) {
        known++;
        well_known += odm_saturate (uses, ODM_ROUTE_WELL_KNOWN);
      }
    }
    *numbers++ = 3 * sqrtf (1 - known / count);
    *numbers++ = 3 - 4 * well_known / count;
    trip->known_links = are_turns ? trip->known_links : known / count;
  }
  float n_revisits = sheet->list ? 0 : odm_route_count_revisits (links, n_links);
  *numbers++ = 3 * sqrtf (n_revisits / (float) n_links);
  *numbers = odm_squash (odm_log (n_revisits + 1), 8);
}

#ifdef ODM_FITS_ENCODINGS

static gboolean
fit_route (G_GNUC_UNUSED OdmModelInput *input, const OdmGrounds *grounds,
           G_GNUC_UNUSED OdmExamples examples)
{
  return grounds->places.kind == ODM_ENDS_LINKS;
}

const OdmEncoding odm_route_encoding = {
  "route",        { "link_id" }, .n_numbers = 6,   .n_bags = 2,       .rate = 10,
  .shrinkage = 1, .fewest = 2,   .fit = fit_route, .terms_a_link = 2,
};

#endif
