/* A route, as a bag of its links and one of its turns. */
#include "model/encode/encoding.h"

static gboolean
fit (G_GNUC_UNUSED OdmModelInput *input, const OdmGrounds *grounds,
     G_GNUC_UNUSED OdmExamples examples)
{
  return grounds->places.kind == ODM_ENDS_LINKS;
}

/* Remembers the last link of each of 256 kinds: a loop is short, and this needs no set. */
static float
count_revisits (const gint64 *links, guint32 n_links)
{
  guint32 last_of_kind[256] = { 0 }, count = 0;
  for (guint32 i = 1; i < n_links; i++) {
    guint32 *last = &last_of_kind[(guint64) links[i] * 0x9e3779b97f4a7c15U >> 56];
    count += links[*last] == links[i];
    *last = i;
  }
  return (float) count;
}

static void
encode (G_GNUC_UNUSED const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
        OdmTrip *trip, float *numbers, OdmSheet *sheet)
{
  const gint64 *links = trip->departure->links;
  guint32 n_links = trip->departure->n_links, first_bag = sheet->bag;
  if (n_links == 0)
    return;
  /* Between a mean, which suits a pace, and a sum, which trusts more links further. */
  float scale = 1.6F * sqrtf (sqrtf ((float) MIN (n_links, 400))), shares[2];
  for (guint32 i = 0; i < n_links; i++)
    odm_sheet_add (sheet, odm_id_key (links[i]), scale * odm_trip_get_link_share (trip, i));
  sheet->bag++;
  for (guint32 i = 1; i < n_links; i++)
    odm_sheet_add (sheet, odm_turn_key (links[i - 1], links[i]), scale / (float) n_links);
  for (guint32 bag = 2; bag-- > 0;) {
    odm_sheet_judge_bag (sheet, first_bag + bag, shares);
    *numbers++ = 3 * sqrtf (1 - shares[0]);
    *numbers++ = 3 - 4 * shares[1];
  }
  trip->known_links = shares[0];
  float n_revisits = count_revisits (links, n_links);
  *numbers++ = 3 * sqrtf (n_revisits / (float) n_links);
  *numbers = odm_squash (odm_log (n_revisits + 1), 8);
}

const OdmEncoding odm_route_encoding = {
  "route",        { "link_id" }, .n_numbers = 6, .n_bags = 2,      .rate = 10,
  .shrinkage = 1, .fewest = 2,   .fit = fit,     .encode = encode,
};
