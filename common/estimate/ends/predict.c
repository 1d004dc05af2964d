#include "estimate/ends/predict.h"

#include <string.h>

#include "estimate/model/dataset.h"

#define TOKEN_STEP (sizeof (OdmEndsToken) / sizeof (float))

/* The networks are not believed beyond e^4 = 55 times the baseline. */
#define LARGEST_CORRECTION 4.0F

#define LEAST_REACH 0.001

OdmEndsModel *
odm_ends_model_new (OdmEndsKind kind)
{
  OdmEndsModel *model = g_new0 (OdmEndsModel, 1);
  model->kind = kind;
  return model;
}

void
odm_ends_model_free (OdmEndsModel *model)
{
  for (guint array = 0; array < ODM_N_ARRAYS; array++) {
    odm_bytes_clear (&model->arrays[array].items);
    odm_key_map_clear (&model->arrays[array].map);
  }
  odm_bytes_clear (&model->names);
  g_free (model);
}

gpointer
odm_ends_find_or_add (OdmEndsModel *model, guint array, guint64 key, GError **error)
{
  OdmKeyedArray *keyed = &model->arrays[array];
  gsize size = odm_ends_item_size (array), number = odm_key_map_add (&keyed->map, key, error);
  if (number == ODM_NO_NUMBER
      || (number * size == keyed->items.size
          && !odm_try_append (&keyed->items, &(OdmEndsToken){ .key = key }, size, error)))
    return NULL;
  return keyed->items.data + number * size;
}

static void
sum_tokens (const OdmEndsModel *model, const OdmMix *mix, guint member, float *sum)
{
  const OdmEndsToken *tokens = (const OdmEndsToken *) model->arrays[ODM_TOKENS].items.data;
  odm_mix_sum (mix, tokens ? tokens->embeddings[member] : NULL, TOKEN_STEP, sum);
}

void
odm_ends_encode (const OdmEndsModel *model, const OdmGivenEnd *given, guint side,
                 OdmEncodedEnd *encoded)
{
  OdmTokenKeys keys;
  OdmMix mix;
  encoded->end = odm_end_locate (model, given, 0);
  odm_end_list_tokens (model, &encoded->end, side, &keys);
  odm_mix_find (model, &keys, &mix);
  encoded->is_near = encoded->end.uses > 0 || mix.count > 0;
  for (guint member = 0; member < ODM_ENDS_MEMBERS; member++)
    sum_tokens (model, &mix, member, encoded->embeddings[member]);
}

/* The outputs were learnt apart, and may cross. */
static void
put_in_order (double *logs, float width)
{
  logs[ODM_TIME_P10] = MIN (logs[ODM_TIME_P10], logs[ODM_TIME_P50] - LEAST_REACH);
  logs[ODM_TIME_P90] = MAX (logs[ODM_TIME_P90], logs[ODM_TIME_P50] + LEAST_REACH);
  odm_widen_times (logs, width);
}

void
odm_ends_predict (const OdmEndsModel *model, OdmEndsPrediction *rows, gsize count)
{
  OdmLayers units;
  OdmMix pairs[ODM_MLP_ROWS], hours[ODM_MLP_ROWS];
  memset (units.inputs + count, 0, (odm_round_up (count, 4) - count) * sizeof *units.inputs);
  for (gsize i = 0; i < count; i++) {
    OdmEndsPrediction *row = &rows[i];
    OdmNeighbourSums neighbours;
    OdmEndsQuery query = {
      &row->from->end, &row->to->end, { row->guesses[0], row->guesses[1] }, &neighbours
    };
    odm_pair_find_neighbours (model, query.from, query.to, &neighbours);
    OdmTokenKeys keys;
    odm_pair_list_tokens (model, query.from, query.to, &keys);
    odm_mix_find (model, &keys, &pairs[i]);
    odm_mix_hours (model, row->hour, &hours[i]);
    row->answer.baseline = odm_ends_describe (model, &query, units.inputs[i], &row->guesses_used);
    for (guint time = 0; time < ODM_N_TIMES; time++)
      row->answer.times[time] = row->answer.baseline;
  }
  for (guint member = 0; member < ODM_ENDS_MEMBERS; member++) {
    for (gsize i = 0; i < count; i++) {
      OdmEmbedding *parts = (OdmEmbedding *) units.inputs[i];
      memcpy (parts[ODM_ORIGIN_PART], rows[i].from->embeddings[member], sizeof *parts);
      memcpy (parts[ODM_DESTINATION_PART], rows[i].to->embeddings[member], sizeof *parts);
      sum_tokens (model, &pairs[i], member, parts[ODM_PAIR_PART]);
      odm_mix_sum (&hours[i], (const float *) model->weights.members[member].times, ODM_ENDS_WIDTH,
                   parts[ODM_TIME_PART]);
    }
    odm_perceptron_forward (&model->weights.members[member].network, &units, count);
    for (gsize i = 0; i < count; i++)
      for (guint time = 0; time < ODM_N_TIMES; time++)
        rows[i].answer.times[time] +=
            CLAMP (units.outputs[i][time], -LARGEST_CORRECTION, LARGEST_CORRECTION)
            / ODM_ENDS_MEMBERS;
  }
  for (gsize i = 0; i < count; i++)
    put_in_order (rows[i].answer.times, model->weights.widths[rows[i].guesses_used != 0]);
}

guint64
odm_ends_find_area (const OdmEndsModel *model, const OdmGivenEnd *given)
{
  OdmEnd end = odm_end_locate (model, given, 0);
  if (model->kind != ODM_ENDS_LINKS)
    return end.cells[odm_count_pair_levels (model) - 1];
  /* A link is too small an area, so it is the corner of the layout. */
  guint64 corner = 0;
  for (guint axis = 0; end.is_placed && axis < ODM_N_AXES; axis++)
    corner |= 1U | (guint) (end.axes[axis] > 0) << (axis + 1);
  return corner;
}
