/* Multidimensional scaling by stochastic gradient descent. Eight axes leave room to unfold. */
#include "estimate/ends/layout.h"

#define MOST_LEGS 3000000
#define MOST_LEGS_A_ROUTE 40
#define FEWEST_UPDATES 300000
#define UPDATES_A_SITE 2000
#define MOST_UPDATES ((gsize) 12000000)
#define FIRST_RATE 1.0F
#define LAST_RATE 0.003F
#define UPDATES_A_ROUND 4096

typedef struct {
  guint32 sites[2];
  float seconds;
} Leg;

typedef struct {
  OdmEndsModel *model;
  OdmBytes legs;
  guint64 random;
} Layout;

static OdmSite *
get_sites (const OdmEndsModel *model)
{
  return (OdmSite *) model->arrays[ODM_SITES].items.data;
}

/* For now `name_at` is the last trip that used a site, so that each counts once. */
static gboolean
add_leg (Layout *layout, const guint64 *keys, float seconds, guint32 trip, GError **error)
{
  Leg leg = { .seconds = seconds };
  for (guint side = 0; side < 2; side++) {
    OdmSite *site = odm_ends_find_or_add (layout->model, ODM_SITES, keys[side], error);
    if (!site)
      return FALSE;
    for (guint axis = 0; site->uses == 0 && axis < ODM_N_AXES; axis++)
      site->axes[axis] = odm_random_signed (&layout->random) * seconds / 4;
    site->uses += site->name_at != trip + 1;
    site->name_at = trip + 1;
    leg.sites[side] = (guint32) (site - get_sites (layout->model));
  }
  return leg.sites[0] == leg.sites[1] || odm_try_append (&layout->legs, &leg, sizeof leg, error);
}

/* A part of a route is taken to last its share of the whole. */
static gboolean
add_trip (Layout *layout, const OdmEndsDataset *dataset, guint32 number, GError **error)
{
  const OdmEndsTrip *trip = &dataset->trips[number];
  float seconds = expf (trip->log_eta);
  if (!add_leg (layout, (const guint64[]){ trip->ends[0].key, trip->ends[1].key }, seconds, number,
                error))
    return FALSE;
  guint32 n_links = trip->route ? trip->route->features.n_links : 0;
  gsize n_legs = MIN (MIN (n_links, MOST_LEGS_A_ROUTE), MOST_LEGS / dataset->n_trips);
  for (gsize i = 0; i < n_legs; i++) {
    guint32 one = (guint32) ((i * n_links + odm_random_below (&layout->random, n_links)) / n_legs),
            other = odm_random_below (&layout->random, n_links);
    const guint64 keys[] = { odm_example_get_link_key (trip->route, dataset->tokens, one),
                             odm_example_get_link_key (trip->route, dataset->tokens, other) };
    if (!add_leg (layout, keys, seconds * fabsf ((float) one - (float) other) / (float) n_links,
                  number, error))
      return FALSE;
  }
  return TRUE;
}

/* A time that is far off pulls no harder than one that is off by half. */
static inline void
relax (OdmSite *sites, const Leg *leg, float rate, float usual_seconds)
{
  float *from = sites[leg->sites[0]].axes, *to = sites[leg->sites[1]].axes, gap[ODM_N_AXES],
        squares = 0;
  for (guint axis = 0; axis < ODM_N_AXES; axis++) {
    gap[axis] = to[axis] - from[axis];
    squares += gap[axis] * gap[axis];
  }
  float distance = sqrtf (squares) + 1e-3F * usual_seconds;
  float move = rate * CLAMP (1 - leg->seconds / distance, -0.5F, 0.8F) / 2;
  for (guint side = 0; side < 2; side++) {
    OdmSite *site = &sites[leg->sites[side]];
    float share = MIN (1, 30 / (float) site->uses + 0.1F) * (side == 0 ? move : -move);
    for (guint axis = 0; axis < ODM_N_AXES; axis++)
      site->axes[axis] += share * gap[axis];
  }
}

static gboolean
relax_all (Layout *layout, float usual_seconds, OdmCancel *cancel, GError **error)
{
  const Leg *legs = (const Leg *) layout->legs.data;
  gsize n_legs = layout->legs.size / sizeof *legs,
        n_sites = layout->model->arrays[ODM_SITES].map.count;
  gsize n_rounds = CLAMP (n_sites * UPDATES_A_SITE, FEWEST_UPDATES, MOST_UPDATES) / UPDATES_A_ROUND;
  for (gsize round = 0; n_legs > 0 && round < n_rounds; round++) {
    float rate =
        FIRST_RATE * powf (LAST_RATE / FIRST_RATE, powf ((float) round / (float) n_rounds, 2));
    Leg chosen[UPDATES_A_ROUND];
    for (gsize i = 0; i < UPDATES_A_ROUND; i++)
      chosen[i] = legs[odm_random_below (&layout->random, n_legs)];
    for (gsize i = 0; i < UPDATES_A_ROUND; i++)
      relax (get_sites (layout->model), &chosen[i], rate, usual_seconds);
    if (!odm_cancel_check (cancel, error))
      return FALSE;
  }
  return TRUE;
}

static void
centre (OdmEndsModel *model)
{
  OdmSite *sites = get_sites (model);
  gsize n_sites = model->arrays[ODM_SITES].map.count;
  for (guint axis = 0; axis < ODM_N_AXES; axis++) {
    double sum = 0, n_uses = 0;
    for (gsize i = 0; i < n_sites; i++) {
      sum += (double) sites[i].uses * sites[i].axes[axis];
      n_uses += sites[i].uses;
    }
    for (gsize i = 0; i < n_sites; i++) {
      sites[i].axes[axis] -= (float) (sum / n_uses);
      sites[i].name_at = 0;
    }
  }
}

gboolean
odm_lay_out_sites (OdmEndsModel *model, const OdmEndsDataset *dataset, OdmCancel *cancel,
                   GError **error)
{
  Layout layout = { .model = model };
  gboolean is_well = TRUE;
  for (guint32 number = 0; is_well && number < dataset->n_trips; number++)
    is_well = add_trip (&layout, dataset, number, error);
  is_well = is_well && relax_all (&layout, model->weights.reach, cancel, error);
  odm_bytes_clear (&layout.legs);
  if (is_well)
    centre (model);
  return is_well;
}
