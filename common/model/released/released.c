/* A file is the Header, the RouteWeights and the Steps by ascending key. Format 2 goes on with the
 * rest: the model's `rest`, the EndsWeights, the Sites, the Pairs, the Tokens and the names. */
#include <string.h>

#include "model/released/parts.h"

/* Checksums are XXH3-64. */
typedef struct {
  char magic[8];
  guint32 version, passes;
  guint64 n_trips, n_held_back, n_links, n_turns;
  double first_depart, last_depart, held_back_mape;
  guint32 ends, unused;
  guint64 n_distrusted, rest_size, rest_checksum; /* with those, zeros in format 1 */
  guint64 weights_checksum, steps_checksum, checksum;
} Header;

#define REST_SIZE sizeof (((OdmReleasedModel *) NULL)->rest)

G_STATIC_ASSERT (sizeof (Header) == 128 && sizeof (RouteWeights) == 24684 && sizeof (Step) == 48
                 && REST_SIZE == 88 && sizeof (EndsWeights) == 104176 && sizeof (Site) == 48);

static gboolean
require (gboolean is_sound, const char *fault, GError **error)
{
  return is_sound || odm_fail (error, ODM_JOB_ERROR_FORMAT, "%s", fault);
}

/* A right checksum does not prove that we wrote the file. Within this bound no sum overflows. */
static gboolean
are_bounded (gconstpointer floats, gsize size)
{
  for (gsize i = 0; i < size / sizeof (float); i++)
    if (!(fabsf (((const float *) floats)[i]) <= 1e6F))
      return FALSE;
  return TRUE;
}

static gboolean
check_header (const Header *header, gsize size, GError **error)
{
  gboolean has_no_period = isnan (header->first_depart) && isnan (header->last_depart);
  gboolean has_period = ODM_FIRST_TIME <= header->first_depart
                        && header->first_depart <= header->last_depart
                        && header->last_depart <= ODM_LAST_TIME;
  gboolean has_rest = header->ends >= ODM_ENDS_LINKS && header->ends < ODM_N_ENDS
                      && header->rest_size >= REST_SIZE && header->rest_size <= G_MAXINT64 / 2;
  guint64 whole = sizeof *header + sizeof (RouteWeights)
                  + (header->n_links + header->n_turns) * sizeof (Step) + header->rest_size;
  return require ((header->version == 1 ? header->rest_size == 0 : header->version == 2 && has_rest)
                      && header->unused == 0 && (has_period || has_no_period)
                      && MAX (header->n_links, header->n_turns) <= G_MAXINT32,
                  "its header is invalid", error)
         && require (whole == size, whole > size ? "it is truncated" : "other data follows it",
                     error);
}

/* Copies the next bytes, and moves on. */
static gpointer
take (const guint8 **at, gsize size, GError **error)
{
  gpointer copy = odm_try_alloc (size, error);
  *at += size;
  return copy ? memcpy (copy, *at - size, size) : NULL;
}

/* Keys are odd, and differ. */
static gboolean
read_table (Table *table, const guint8 **at, gsize count, gsize size, const char *fault,
            GError **error)
{
  if (!(table->items = take (at, count * size, error)))
    return FALSE;
  for (gsize i = 0; i < count; i++) {
    guint64 key = *(const guint64 *) ((const guint8 *) table->items + i * size);
    guint32 number = odm_key_map_add (&table->map, key | 1, error);
    if (number == ODM_NO_NUMBER || !require (key % 2 == 1 && number == i, fault, error))
      return FALSE;
  }
  return TRUE;
}

static gboolean
read_routes (OdmReleasedModel *model, const Header *header, const guint8 *at, GError **error)
{
  static const char disorder[] = "its links and turns are out of order";
  gsize n_steps = header->n_links + header->n_turns;
  RouteWeights *weights = memcpy (&model->routes, at, sizeof *weights);
  at += sizeof *weights;
  gboolean is_sound =
      require (XXH3_64bits (weights, sizeof *weights) == header->weights_checksum,
               "its weights have the wrong checksum", error)
      && require (are_bounded (weights, sizeof *weights), "its weights are invalid", error)
      && require (XXH3_64bits (at, n_steps * sizeof (Step)) == header->steps_checksum,
                  "its links and turns have the wrong checksum", error)
      && read_table (&model->steps, &at, n_steps, sizeof (Step), disorder, error);
  const Step *steps = model->steps.items;
  for (gsize i = 1; is_sound && i < n_steps; i++)
    is_sound = require (steps[i - 1].key < steps[i].key, disorder, error);
  /* Format 1 has neither, so they are placed in its interval as they usually lie. */
  model->rest.p50 = weights->p10 + 0.46F * (weights->p90 - weights->p10);
  model->rest.mean = weights->p10 + 0.54F * (weights->p90 - weights->p10);
  return is_sound;
}

static gboolean
ends_are_sound (const OdmReleasedModel *model)
{
  const EndsWeights *weights = &model->ends;
  const Site *sites = model->sites.items;
  const Pair *pairs = model->pairs.items;
  const Token *tokens = model->tokens.items;
  gsize names_size = model->rest.names_size;
  gboolean has_names = model->facts.ends == ODM_ENDS_ZONES;
  gboolean is_sound = are_bounded (weights, sizeof *weights) && weights->reach >= 1e-8F
                      && MIN (weights->widths[0], weights->widths[1]) > 0
                      && (!has_names || (names_size > 0 && model->names[names_size - 1] == 0));
  for (gsize i = 0; is_sound && i < model->rest.n_sites; i++)
    is_sound = are_bounded (sites[i].axes, sizeof sites->axes)
               && (!has_names || sites[i].name_at < names_size);
  for (gsize i = 0; is_sound && i < model->rest.n_pairs; i++)
    is_sound =
        pairs[i].count >= 1 && pairs[i].count <= 1e9F && fabsf (pairs[i].sum) <= 2 * pairs[i].count;
  for (gsize i = 0; is_sound && i < model->rest.n_tokens; i++)
    is_sound = are_bounded (tokens[i].embeddings, sizeof tokens->embeddings);
  return is_sound;
}

static gboolean
read_rest (OdmReleasedModel *model, const Header *header, const guint8 *at, GError **error)
{
  static const char bad_keys[] = "the keys of its places are invalid";
  memcpy (&model->rest, at, REST_SIZE);
  char *zone = model->rest.timezone;
  gsize n_sites = model->rest.n_sites, n_pairs = model->rest.n_pairs,
        n_tokens = model->rest.n_tokens;
  if (!require (XXH3_64bits (at, header->rest_size) == header->rest_checksum,
                "its places have the wrong checksum", error)
      || !require (zone[sizeof model->rest.timezone - 1] == 0 && g_str_is_ascii (zone)
                       && are_bounded ((float[]){ model->rest.p50, model->rest.mean }, 8),
                   "its settings are invalid", error)
      || !require (REST_SIZE + sizeof (EndsWeights) + n_sites * sizeof (Site)
                           + n_pairs * sizeof (Pair) + n_tokens * sizeof (Token)
                           + model->rest.names_size
                       == header->rest_size,
                   "the sizes of its parts are invalid", error))
    return FALSE;
  /* It was also written where no zone was given. */
  if (g_str_equal (zone, "UTC"))
    *zone = '\0';
  memcpy (&model->ends, at + REST_SIZE, sizeof model->ends);
  at += REST_SIZE + sizeof model->ends;
  return read_table (&model->sites, &at, n_sites, sizeof (Site), bad_keys, error)
         && read_table (&model->pairs, &at, n_pairs, sizeof (Pair), bad_keys, error)
         && read_table (&model->tokens, &at, n_tokens, sizeof (Token), bad_keys, error)
         && (model->names = take (&at, model->rest.names_size, error))
         && require (ends_are_sound (model), "the weights of its places are invalid", error);
}

OdmReleasedModel *
odm_released_model_read (const guint8 *file, gsize size, OdmModelFacts *facts,
                         const char **zone_name, GError **error)
{
  Header header;
  memcpy (&header, file, sizeof header);
  if (!check_header (&header, size, error))
    return NULL;
  OdmReleasedModel *model = g_new0 (OdmReleasedModel, 1);
  model->facts = (OdmModelFacts){
    .checksum = header.checksum,
    .n_trips = header.n_trips,
    .n_held_back = header.n_held_back,
    .n_distrusted = header.n_distrusted,
    .n_links = header.n_links,
    .n_turns = header.n_turns,
    .passes = header.passes,
    .first_depart = header.first_depart,
    .last_depart = header.last_depart,
    .held_back_mape = header.held_back_mape,
    .uses_depart = !isnan (header.first_depart),
    .answers_two_ends = header.version == 2,
    .ends = header.version == 2 ? (OdmEndsKind) header.ends : ODM_ENDS_LINKS,
  };
  if (!read_routes (model, &header, file + sizeof header, error)
      || (header.version == 2
          && !read_rest (model, &header, file + size - header.rest_size, error))) {
    odm_released_model_free (model);
    return NULL;
  }
  const float *used =
      model->facts.ends == ODM_ENDS_LINKS ? model->routes.scales + 1 : model->ends.guess_ranges;
  *zone_name = model->rest.timezone;
  *facts = model->facts;
  facts->uses_dist = used[0] != 0;
  facts->uses_simple_eta = used[1] != 0;
  facts->time_kinds = **zone_name ? ODM_INSTANTS : 0;
  return model;
}

void
odm_released_model_free (OdmReleasedModel *model)
{
  Table *tables[] = { &model->steps, &model->sites, &model->pairs, &model->tokens };
  for (gsize i = 0; i < G_N_ELEMENTS (tables); i++) {
    odm_free (tables[i]->items);
    odm_key_map_clear (&tables[i]->map);
  }
  odm_free (model->names);
  g_free (model);
}

void
odm_released_model_estimate (const OdmReleasedModel *model, const OdmZone *zone,
                             const OdmDeparture *departures, gsize count, OdmLogTimes *answers,
                             OdmModelFit *fit)
{
  for (gsize i = 0; i < count; i++) {
    float hour = odm_hour_of_week (departures[i].depart, zone);
    answers[i] = (OdmLogTimes){ { NAN, NAN, NAN, NAN, NAN }, NAN, NAN, FALSE };
    if (!odm_released_answer_route (model, &departures[i], hour, &answers[i], fit))
      odm_released_answer_ends (model, &departures[i], hour, &answers[i], fit);
  }
}

double
odm_released_model_get_usual_time (const OdmReleasedModel *model)
{
  return model->facts.answers_two_ends ? model->ends.unknown : NAN;
}
