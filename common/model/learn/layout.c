/* Multidimensional scaling by stochastic gradient descent. Eight axes leave room to unfold. */
#include "model/learn/lesson.h"

#define MOST_LEGS 3000000
#define MOST_LEGS_A_ROUTE 40
#define FEWEST_UPDATES 300000
#define UPDATES_A_SITE 2000
#define MOST_UPDATES ((gsize) 12000000)
#define LAST_LOG_RATE (-5.8F)
#define UPDATES_A_ROUND 4096

typedef struct {
  guint32 sites[2];
  float length;
} Leg;

typedef struct {
  guint32 last_user, uses;
} Usage;

typedef struct {
  OdmPlaces *places;
  OdmBytes legs, usages;
  guint64 random;
} Layout;

/* A trip counts once for a site. */
static gboolean
add_leg (Layout *layout, const gint64 *ids, float seconds, guint32 trip, GError **error)
{
  OdmTable *sites = &layout->places->sites;
  Leg leg = { .length = seconds / layout->places->frame.reach };
  for (guint side = 0; side < 2; side++) {
    OdmKeySlot *site = odm_table_add (sites, odm_id_key (ids[side]), error);
    Usage *usage = !site             ? NULL
                   : site->uses == 0 ? odm_bytes_try_extend (&layout->usages, sizeof *usage, error)
                                     : (Usage *) layout->usages.data + site->number;
    if (!usage)
      return FALSE;
    for (guint axis = 0; site->uses == 0 && axis < ODM_N_AXES; axis++)
      odm_table_get_values (sites, site->number)[axis] =
          odm_random_noise (&layout->random) * MIN (leg.length, 10) / 7;
    leg.sites[side] = site->number;
    usage->uses += usage->last_user != trip + 1;
    usage->last_user = trip + 1;
    site->uses = (float) usage->uses;
  }
  Leg *added =
      leg.sites[0] == leg.sites[1] ? &leg : odm_bytes_try_extend (&layout->legs, sizeof leg, error);
  if (added)
    *added = leg;
  return added != NULL;
}

/* A part of a route is taken to last its share of the whole. */
static gboolean
add_trip (Layout *layout, OdmExamples examples, guint32 number, GError **error)
{
  const OdmDeparture *departure = &examples.each[number]->departure;
  OdmEndsKind kind = layout->places->kind;
  float seconds = examples.each[number]->eta;
  if (!add_leg (layout,
                (const gint64[]){ odm_departure_get_id (departure, kind, 0),
                                  odm_departure_get_id (departure, kind, 1) },
                seconds, number, error))
    return FALSE;
  gsize n_links = kind == ODM_ENDS_LINKS ? departure->n_links : 0;
  gsize n_legs = MIN (MIN (n_links, MOST_LEGS_A_ROUTE), MOST_LEGS / examples.count + 1);
  for (gsize i = 0; i < n_legs; i++) {
    gsize one = (i * n_links + odm_random_below (&layout->random, n_links)) / n_legs,
          other = odm_random_below (&layout->random, n_links);
    if (!add_leg (layout, (const gint64[]){ departure->links[one], departure->links[other] },
                  seconds * fabsf ((float) one - (float) other) / (float) n_links, number, error))
      return FALSE;
  }
  return TRUE;
}

/* A time that is far off pulls no harder than one that is off by half. */
static inline void
relax (const Layout *layout, const Leg *leg, float rate)
{
  float (*sites)[ODM_N_AXES] = (float (*)[ODM_N_AXES]) layout->places->sites.values.data;
  float gap[ODM_N_AXES], squares = 0;
  for (guint axis = 0; axis < ODM_N_AXES; axis++) {
    gap[axis] = sites[leg->sites[1]][axis] - sites[leg->sites[0]][axis];
    squares += gap[axis] * gap[axis];
  }
  float move = rate * odm_clamp (1 - leg->length / (sqrtf (squares) + 1e-3F), -0.5F, 0.8F) / 2;
  for (guint side = 0; side < 2; side++) {
    guint32 uses = ((const Usage *) layout->usages.data)[leg->sites[side]].uses;
    float share = MIN (1, 30 / (float) uses + 0.1F) * (side == 0 ? move : -move);
    for (guint axis = 0; axis < ODM_N_AXES; axis++)
      sites[leg->sites[side]][axis] += share * gap[axis];
  }
}

static inline void
prefetch_sites (const Layout *layout, const Leg *leg)
{
  for (guint side = 0; side < 2; side++) {
    odm_prefetch_bytes (odm_table_get_values (&layout->places->sites, leg->sites[side]),
                        ODM_N_AXES * sizeof (float));
    odm_prefetch ((const Usage *) layout->usages.data + leg->sites[side]);
  }
}

static gboolean
relax_all (Layout *layout, OdmCancel *cancel, GError **error)
{
  const Leg *legs = (const Leg *) layout->legs.data;
  gsize n_legs = layout->legs.size / sizeof *legs, n_sites = layout->places->sites.map.count;
  gsize n_rounds =
      CLAMP (MIN (n_sites * UPDATES_A_SITE, n_legs * 200), FEWEST_UPDATES, MOST_UPDATES)
      / UPDATES_A_ROUND;
  for (gsize round = 0; n_legs > 0 && round < n_rounds; round++) {
    float done = (float) round / (float) n_rounds, rate = odm_exp (LAST_LOG_RATE * done * done);
    Leg chosen[UPDATES_A_ROUND];
    for (gsize i = 0; i < UPDATES_A_ROUND; i++)
      chosen[i] = legs[odm_random_below (&layout->random, n_legs)];
    for (gsize i = 0; i < UPDATES_A_ROUND; i++) {
      prefetch_sites (layout, &chosen[(i + 8) % UPDATES_A_ROUND]);
      relax (layout, &chosen[i], rate);
    }
    if (!odm_cancel_check (cancel, error))
      return FALSE;
  }
  return TRUE;
}

static void
centre (const Layout *layout)
{
  const OdmTable *sites = &layout->places->sites;
  const Usage *usages = (const Usage *) layout->usages.data;
  for (guint axis = 0; usages && axis < ODM_N_AXES; axis++) {
    double sum = 0, n_uses = 0;
    for (guint32 i = 0; i < sites->map.count; i++) {
      sum += (double) usages[i].uses * odm_table_get_values (sites, i)[axis];
      n_uses += usages[i].uses;
    }
    for (guint32 i = 0; i < sites->map.count; i++)
      odm_table_get_values (sites, i)[axis] -= (float) (sum / n_uses);
  }
}

gboolean
odm_places_lay_out (OdmPlaces *places, OdmExamples examples, OdmCancel *cancel, GError **error)
{
  Layout layout = { .places = places };
  gboolean is_well = TRUE;
  for (guint32 number = 0; is_well && number < examples.count; number++) {
    const OdmDeparture *soon = &examples.each[MIN (number + 3, examples.count - 1)]->departure;
    odm_prefetch_bytes (examples.each[MIN (number + 8, examples.count - 1)], sizeof (OdmExample));
    odm_prefetch_bytes (soon->links, MIN (soon->n_links, 64) * sizeof *soon->links);
    is_well = add_trip (&layout, examples, number, error)
              && (number % UPDATES_A_ROUND > 0 || odm_cancel_check (cancel, error));
  }
  is_well = is_well && relax_all (&layout, cancel, error);
  if (is_well)
    centre (&layout);
  odm_bytes_clear (&layout.legs);
  odm_bytes_clear (&layout.usages);
  return is_well;
}
