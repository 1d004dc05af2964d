/* Warnings of a history that teaches a model less, or other, than its user will expect. */
#include "model/learn/train.h"
#include "model/shapes/shapes.h"
#include "model/trust.h"

/* If half of the routes are this near to one pace, their links may be ticks of a clock. Real roads
 * give twice as much or more. */
#define CLOCKLIKE_PACE 0.1F
#define FEWEST_TO_JUDGE 100

/* An input is taken for an outcome if it alone tells the time this much better than the baseline,
 * and to within so much. */
#define OUTCOME_SHARE 0.4F
#define OUTCOME_MISS 0.07F

/* Of ln(eta) with ln(distance). Taxis and bicycles have several times as much. */
#define LEAST_CORRELATION 0.15

static void
check_routes (OdmExamples examples, const OdmListener *listener)
{
  gsize count = odm_examples_count_sampled (examples);
  g_autofree float *paces = g_new (float, count), *lengths = g_new (float, count);
  for (gsize i = 0; i < count; i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    lengths[i] = odm_log ((float) example->departure.n_links);
    paces[i] = odm_log (example->eta) - lengths[i];
  }
  odm_sort_floats (paces, count);
  odm_sort_floats (lengths, count);
  float spread = (odm_quantile (paces, count, 0.75) - odm_quantile (paces, count, 0.25)) / 2;
  g_debug ("half of the routes are within %.3f of one pace", spread);
  if (count >= FEWEST_TO_JUDGE && spread < CLOCKLIKE_PACE
      && odm_quantile (lengths, count, 0.75) - odm_quantile (lengths, count, 0.25) > 4 * spread)
    odm_warn (
        listener,
        "eta is nearly proportional to the number of links, as when each GPS fix has become a "
        "link; the model will then count them, and fail on planned routes, so give such trips as a "
        "track");
}

/* Many files number their zones from 1, so another's ids may fit. */
static void
check_shapes (const OdmPlaces *places, OdmExamples examples, const OdmListener *listener)
{
  double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    const gint64 *ids = example->departure.ids;
    if (ids[0] == ids[1] || !odm_shapes_get (places->shapes, ids[0])
        || !odm_shapes_get (places->shapes, ids[1]))
      continue;
    const OdmEnd ends[] = { odm_places_locate (places, &example->departure, 0, 0),
                            odm_places_locate (places, &example->departure, 1, 0) };
    double size = odm_size_of_ends (places, odm_ends_measure (ends, ends + 1)),
           time = odm_log (example->eta);
    n++;
    x += size;
    y += time;
    xx += size * size;
    yy += time * time;
    xy += size * time;
  }
  if (n >= FEWEST_TO_JUDGE
      && n * xy - x * y < LEAST_CORRELATION * sqrt ((n * xx - x * x) * (n * yy - y * y)))
    odm_warn (listener,
              "the trips' times hardly grow with the distance between their zones, so the shapes "
              "are probably those of others; check %s and %s",
              ODM_NAME ("zones"), ODM_NAME ("zone-id"));
}

static void
check_inputs (const OdmSpec *spec, OdmExamples examples, const OdmListener *listener)
{
  for (guint column = 0; spec->columns[column]; column++) {
    gboolean is_outcome = FALSE;
    for (int beside_baseline = 0; examples.count >= FEWEST_TO_JUDGE && beside_baseline < 2;
         beside_baseline++) {
      float miss, share = odm_spec_try_column (spec, examples, column, beside_baseline, &miss);
      is_outcome = is_outcome || (share < OUTCOME_SHARE && miss < OUTCOME_MISS);
    }
    if (is_outcome)
      odm_warn (
          listener,
          "%s alone explains nearly all of the travel time, so it is probably an outcome, like "
          "a fare; unless it is known at departure, leave it out of inputs",
          spec->columns[column]);
    if (!odm_spec_reads (spec, column, NULL))
      odm_warn (
          listener,
          "the model cannot use %s, which has no values, or lists that are not as long as the "
          "trips' routes; leave it out of inputs",
          spec->columns[column]);
  }
}

static void
check_tracks (const OdmModelFacts *facts, OdmExamples examples, const OdmListener *listener)
{
  gsize count = odm_examples_count_sampled (examples), n_driven = 0, n_odd = 0;
  for (gsize i = 0; i < count; i++) {
    n_driven += !isnan (odm_examples_get_sampled (examples, i)->driven);
    n_odd += odm_examples_get_sampled (examples, i)->has_odd_times;
  }
  if (2 * n_driven > count && !facts->knows_driven)
    odm_warn (
        listener,
        "driven is too small for metres, so the model has not learnt it; convert it to metres");
  if (2 * n_odd > count && facts->ends == ODM_ENDS_POINTS)
    odm_warn (listener, "most tracks' times do not fit them, so their parts were not learnt from; "
                        "give for each fix the seconds since departure");
}

void
odm_model_advise (const OdmModel *model, OdmExamples examples, const OdmListener *listener)
{
  const OdmModelFacts *facts = &model->facts;
  if (facts->ends == ODM_ENDS_LINKS)
    check_routes (examples, listener);
  if (facts->has_shapes)
    check_shapes (&model->spec.grounds.places, examples, listener);
  check_tracks (facts, examples, listener);
  check_inputs (&model->spec, examples, listener);
  if (facts->n_distrusted > 0)
    odm_warn (listener, "%s of %s trips were distrusted, and not learnt from: " ODM_WHY_DISTRUSTED,
              ODM_COUNT (facts->n_distrusted), ODM_COUNT (facts->n_trips + facts->n_distrusted));
}
