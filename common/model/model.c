#include "model/model.h"

#include "model/parts.h"
#include "model/released/released.h"
#include "model/trust.h"

OdmModel *
odm_model_new (void)
{
  OdmModel *model = g_atomic_rc_box_new0 (OdmModel);
  model->vocabulary.tallies.totals.width = ODM_TALLY_FLOATS;
  return model;
}

OdmModel *
odm_model_ref (OdmModel *model)
{
  return g_atomic_rc_box_acquire (model);
}

OdmModel *
odm_model_place_in_zone (OdmModel *model, const OdmZone *zone)
{
  if (!zone || model->facts.time_kinds != ODM_CLOCK_TIMES)
    return odm_model_ref (model);
  OdmModel *placed = g_atomic_rc_box_dup (sizeof *model, model);
  placed->owner = odm_model_ref (model);
  placed->facts.zone = zone;
  placed->facts.time_kinds = ODM_INSTANTS;
  placed->facts.first_depart = odm_zone_from_local (zone, model->facts.first_depart);
  placed->facts.last_depart = odm_zone_from_local (zone, model->facts.last_depart);
  return placed;
}

static void
clear (gpointer data)
{
  OdmModel *model = data;
  if (model->owner) {
    odm_model_unref (model->owner);
    return;
  }
  odm_spec_clear (&model->spec);
  odm_table_clear (&model->vocabulary.rows);
  odm_table_clear (&model->vocabulary.tallies.totals);
  odm_free (model->vocabulary.tallies.folds);
  odm_free (model->network.layers);
  odm_free (model->network.embeddings);
  g_clear_pointer (&model->released, odm_released_model_free);
  g_clear_pointer (&model->released_file, g_bytes_unref);
  g_clear_pointer (&model->inputs, g_ptr_array_unref);
}

void
odm_model_unref (OdmModel *model)
{
  g_atomic_rc_box_release_full (model, clear);
}

void
odm_model_note_facts (OdmModel *model)
{
  OdmModelFacts *facts = &model->facts;
  const OdmSpec *spec = &model->spec;
  facts->ends = spec->grounds.places.kind;
  facts->columns = *spec->columns ? (const char *const *) spec->columns : NULL;
  facts->answers_two_ends = TRUE;
  facts->has_shapes = spec->grounds.places.shapes != NULL;
  facts->uses_depart = !isnan (facts->first_depart);
  facts->uses_dist = odm_baseline_uses (&spec->grounds.baseline, ODM_SIZE_DIST);
  facts->uses_simple_eta = odm_baseline_uses (&spec->grounds.baseline, ODM_SIZE_SIMPLE_ETA);
  facts->knows_driven = odm_baseline_knows_metres (&spec->grounds.baseline);
  const OdmModelInput *origin = odm_spec_find_input (spec, &odm_point_encoding);
  facts->knows_moving = origin && *odm_input_get_state (origin) != 0;
}

const OdmModelFacts *
odm_model_get_facts (const OdmModel *model)
{
  return &model->facts;
}

const GPtrArray *
odm_model_get_inputs (const OdmModel *model)
{
  return model->inputs;
}

const OdmShapes *
odm_model_get_shapes (const OdmModel *model)
{
  return model->spec.grounds.places.shapes;
}

void
odm_model_put_in_zones (const OdmModel *model, OdmDeparture *departures, gsize count)
{
  for (gsize i = 0; model->facts.has_shapes && i < count; i++)
    odm_shapes_put_in_zones (odm_model_get_shapes (model), &departures[i]);
}

/* A model of routes learns from all. */
gboolean
odm_model_distrusts (const OdmModel *model, const OdmLogTimes *answer, double eta)
{
  double time = odm_log ((float) eta),
         usual = model->released ? odm_released_model_get_usual_time (model->released)
                                 : model->spec.grounds.baseline.usual_time;
  return model->facts.ends != ODM_ENDS_LINKS
         && odm_time_is_distrusted (time, answer->baseline, usual)
         && !(model->facts.columns
              && odm_time_suits_class (time, answer->baseline, answer->times[ODM_TIME_P50]));
}

gboolean
odm_model_knows_place (const OdmModel *model, const OdmDeparture *stay)
{
  if (model->released) {
    OdmLogTimes answer;
    odm_model_estimate (model, stay, 1, &answer, &(OdmModelFit){ 0 });
    return !answer.is_extrapolated;
  }
  OdmEnd end = odm_places_locate (&model->spec.grounds.places, stay, 0, 0);
  return end.is_placed && (model->facts.has_shapes ? end.doubt < 1 : end.doubt == 0);
}

void
odm_model_find_areas (const OdmModel *model, const OdmDeparture *departure, guint64 areas[2])
{
  for (guint side = 0; side < 2; side++)
    areas[side] = model->released ? odm_released_model_find_area (model->released, departure, side)
                  : odm_departure_has_ends (departure, model->facts.ends)
                      ? odm_places_find_area (&model->spec.grounds.places, departure, side)
                      : 0;
}

GArray *
odm_model_list_places (const OdmModel *model, double span[2])
{
  GArray *places = g_array_new (FALSE, FALSE, sizeof (OdmBusyPlace));
  span[0] = span[1] = 0;
  if (model->released)
    odm_released_model_list_places (model->released, places, span);
  else
    odm_places_list (&model->spec.grounds.places, places, span);
  return places;
}

OdmEstimateParts
odm_model_split_estimate (const OdmModel *model, const OdmDeparture *departure)
{
  OdmDeparture both[] = { *departure, *departure };
  OdmLogTimes answers[2];
  both[1].depart = NAN;
  odm_model_estimate (model, both, 2, answers, &(OdmModelFit){ 0 });
  double timeless = answers[1].times[ODM_TIME_ESTIMATE];
  return (OdmEstimateParts){ odm_log_to_seconds (answers->baseline),
                             exp (timeless - answers->baseline),
                             exp (answers->times[ODM_TIME_ESTIMATE] - timeless) };
}
