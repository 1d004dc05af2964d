#include "estimate/ends/file.h"

#include "estimate/model/weights.h"

#define LEAST_REACH 1e-8F

typedef struct {
  guint32 counts[ODM_N_ARRAYS], names_size;
} Sizes;

void
odm_ends_model_write (const OdmEndsModel *model, OdmBytes *bytes)
{
  Sizes sizes = { .names_size = (guint32) model->names.size };
  for (guint array = 0; array < ODM_N_ARRAYS; array++)
    sizes.counts[array] = model->arrays[array].map.count;
  odm_bytes_append (bytes, &sizes, sizeof sizes);
  odm_bytes_append (bytes, &model->weights, sizeof model->weights);
  for (guint array = 0; array < ODM_N_ARRAYS; array++)
    odm_bytes_append (bytes, model->arrays[array].items.data, model->arrays[array].items.size);
  odm_bytes_append (bytes, model->names.data, model->names.size);
}

gboolean
odm_ends_model_is_sound (const OdmEndsModel *model)
{
  const OdmEndsWeights *weights = &model->weights;
  const OdmSite *sites = (const OdmSite *) model->arrays[ODM_SITES].items.data;
  const OdmPairStats *pairs = (const OdmPairStats *) model->arrays[ODM_PAIRS].items.data;
  const OdmEndsToken *tokens = (const OdmEndsToken *) model->arrays[ODM_TOKENS].items.data;
  gboolean has_names = model->kind == ODM_ENDS_ZONES;
  gboolean is_sound =
      odm_weights_are_bounded (weights, sizeof *weights) && weights->reach >= LEAST_REACH
      && MIN (weights->widths[0], weights->widths[1]) > 0
      && (!has_names || (model->names.size > 0 && model->names.data[model->names.size - 1] == 0));
  for (gsize i = 0; is_sound && i < model->arrays[ODM_SITES].map.count; i++)
    is_sound = odm_weights_are_bounded (sites[i].axes, sizeof sites->axes)
               && (!has_names || sites[i].name_at < model->names.size);
  for (gsize i = 0; is_sound && i < model->arrays[ODM_PAIRS].map.count; i++)
    is_sound =
        pairs[i].count >= 1 && pairs[i].count <= 1e9F && fabsf (pairs[i].sum) <= 2 * pairs[i].count;
  for (gsize i = 0; is_sound && i < model->arrays[ODM_TOKENS].map.count; i++)
    is_sound = odm_weights_are_bounded (tokens[i].embeddings, sizeof tokens->embeddings);
  return is_sound;
}

static gboolean
read_array (OdmEndsModel *model, guint array, const guint8 *items, gsize count, GError **error)
{
  gsize size = odm_ends_item_size (array);
  for (gsize i = 0; i < count; i++, items += size) {
    guint64 key;
    memcpy (&key, items, sizeof key);
    if (key % 2 == 0 || odm_ends_find (model, array, key))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT, "the keys of its places are invalid");
    gpointer item = odm_ends_find_or_add (model, array, key, error);
    if (!item)
      return FALSE;
    memcpy (item, items, size);
  }
  return TRUE;
}

OdmEndsModel *
odm_ends_model_read (OdmEndsKind kind, OdmSpan bytes, GError **error)
{
  Sizes sizes = { 0 };
  memcpy (&sizes, bytes.data, MIN (bytes.size, sizeof sizes));
  guint64 size = sizeof sizes + sizeof (OdmEndsWeights) + sizes.names_size;
  for (guint array = 0; array < ODM_N_ARRAYS; array++)
    size += sizes.counts[array] * odm_ends_item_size (array);
  if (size != bytes.size) {
    odm_fail (error, ODM_JOB_ERROR_FORMAT, "the sizes of its parts are invalid");
    return NULL;
  }
  g_autoptr (OdmEndsModel) model = odm_ends_model_new (kind);
  const guint8 *at = (const guint8 *) bytes.data + sizeof sizes;
  memcpy (&model->weights, at, sizeof model->weights);
  at += sizeof model->weights;
  for (guint array = 0; array < ODM_N_ARRAYS; at += model->arrays[array++].items.size)
    if (!read_array (model, array, at, sizes.counts[array], error))
      return NULL;
  odm_bytes_append (&model->names, at, sizes.names_size);
  if (odm_ends_model_is_sound (model))
    return g_steal_pointer (&model);
  odm_fail (error, ODM_JOB_ERROR_FORMAT, "the weights of its places are invalid");
  return NULL;
}
