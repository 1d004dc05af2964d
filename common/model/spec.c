#define ODM_FITS_ENCODINGS
#include "model/spec.h"

#define LIST(name) &odm_##name##_encoding,
static const OdmEncoding *const encodings[] = { ODM_FOR_EACH_ENCODING (LIST) };

void
odm_spec_init (OdmSpec *spec, OdmEndsKind kind, const OdmZone *zone, const char *const *columns)
{
  *spec = (OdmSpec){ .grounds.zone = zone,
                     .columns = columns ? g_strdupv ((GStrv) columns) : g_new0 (char *, 1),
                     .lengths = ODM_MOST_INPUTS };
  spec->n_columns = g_strv_length (spec->columns);
  odm_places_init (&spec->grounds.places, kind);
}

void
odm_spec_clear (OdmSpec *spec)
{
  odm_places_clear (&spec->grounds.places);
  while (spec->n_inputs > 0)
    odm_bytes_clear (&spec->inputs[--spec->n_inputs].state);
  g_clear_pointer (&spec->columns, g_strfreev);
}

/* ---- Inputs ---- */

static const char *const *
list_columns (const OdmSpec *spec, const OdmEncoding *encoding)
{
  return *encoding->columns ? encoding->columns : (const char *const *) spec->columns;
}

const char *
odm_spec_get_column (const OdmSpec *spec, const OdmModelInput *input)
{
  return list_columns (spec, input->encoding)[input->column];
}

static OdmPart
get_part (const OdmEncoding *encoding, guint column)
{
  return encoding->is_of_pair ? ODM_PART_PAIR : encoding->is_of_end ? column : ODM_PART_ORIGIN;
}

static OdmModelInput *
add_input (OdmSpec *spec, guint kind, guint column)
{
  const OdmEncoding *encoding = encodings[kind];
  const char *name = list_columns (spec, encoding)[column];
  OdmModelInput *input = &spec->inputs[spec->n_inputs++];
  *input = (OdmModelInput){ encoding,
                            kind,
                            encoding->n_numbers,
                            encoding->n_bags,
                            encoding->dropout,
                            column,
                            .salt = XXH3_64bits_withSeed (
                                name, strlen (name),
                                XXH3_64bits (encoding->name, strlen (encoding->name))) };
  gsize size = encoding->n_state * sizeof (float);
  memset (odm_bytes_extend (&input->state, size), 0, size);
  return input;
}

/* Inputs stand in the order of their parts, their encodings and their columns, so none twice. */
static gboolean
may_follow (const OdmSpec *spec, guint kind, guint column)
{
  if (spec->n_inputs == 0)
    return TRUE;
  const OdmModelInput *last = &spec->inputs[spec->n_inputs - 1];
  OdmPart part = get_part (encodings[kind], column),
          last_part = get_part (last->encoding, last->column);
  return part != last_part    ? part > last_part
         : kind != last->kind ? kind > last->kind
                              : column > last->column;
}

OdmModelInput *
odm_spec_add_input (OdmSpec *spec, const char *encoding, const char *column)
{
  for (guint i = 0; i < G_N_ELEMENTS (encodings); i++) {
    const char *const *columns = list_columns (spec, encodings[i]);
    for (guint j = 0; g_str_equal (encodings[i]->name, encoding) && columns[j]; j++)
      if (g_str_equal (columns[j], column) && may_follow (spec, i, j))
        return add_input (spec, i, j);
  }
  return NULL;
}

gboolean
odm_spec_reads (const OdmSpec *spec, guint column, const OdmEncoding *encoding)
{
  for (guint i = 0; i < spec->n_inputs; i++) {
    const OdmModelInput *input = &spec->inputs[i];
    if (!*input->encoding->columns && input->column == column
        && (!encoding || input->encoding == encoding))
      return TRUE;
  }
  return FALSE;
}

float
odm_spec_try_column (const OdmSpec *spec, OdmExamples examples, guint column,
                     gboolean beside_baseline, float *miss)
{
  gsize n_sampled = odm_examples_count_sampled (examples), count = 0;
  g_autofree OdmCurvePoint *points = g_new (OdmCurvePoint, n_sampled);
  g_autofree float *misses = g_new (float, n_sampled);
  for (gsize i = 0; i < n_sampled; i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    const OdmInputValue *value = &example->departure.values[column];
    float number = value->n_items > 0 ? odm_value_sum_lengths (value) : value->number,
          time = odm_log (example->eta);
    float guess = odm_spec_place_trip (spec, &example->departure, NAN, FALSE).guess.time;
    misses[count] = fabsf (time - guess);
    points[count] = (OdmCurvePoint){ odm_log (number), beside_baseline ? time - guess : time };
    count += number > 0;
  }
  *miss = 2 * count > n_sampled ? odm_curve_fit (points, count, 0.5).miss : NAN;
  return *miss / odm_median (misses, count);
}

static void
try_input (OdmSpec *spec, guint kind, guint column, OdmExamples examples)
{
  OdmModelInput *input = add_input (spec, kind, column);
  if (input->encoding->fit && !input->encoding->fit (input, &spec->grounds, examples))
    odm_bytes_clear (&spec->inputs[--spec->n_inputs].state);
}

/* The lengths of links are the list whose sum tells the time best, if it beats counting them. */
void
odm_spec_choose_inputs (OdmSpec *spec, OdmExamples examples)
{
  for (OdmPart part = 0; part < ODM_N_PARTS; part++)
    for (guint i = 0; i < G_N_ELEMENTS (encodings); i++)
      for (guint column = 0; list_columns (spec, encodings[i])[column]; column++)
        if (get_part (encodings[i], column) == part)
          try_input (spec, i, column, examples);
  float least = spec->grounds.baseline.times[ODM_SIZE_LINKS].miss, miss = NAN;
  for (guint column = 0; spec->columns[column]; column++) {
    if (!odm_spec_reads (spec, column, &odm_along_encoding))
      continue;
    odm_spec_try_column (spec, examples, column, FALSE, &miss);
    spec->lengths = miss < least ? column : spec->lengths;
    least = fminf (miss, least);
  }
}

/* By its kind, since the service shares a model with the plugin, and each has its own encodings. */
const OdmModelInput *
odm_spec_find_input (const OdmSpec *spec, const OdmEncoding *encoding)
{
  for (guint i = 0; i < spec->n_inputs; i++)
    if (encodings[spec->inputs[i].kind] == encoding)
      return &spec->inputs[i];
  return NULL;
}

const OdmEncoding *
odm_spec_find_encoding (const OdmSpec *spec, guint32 bag)
{
  const OdmModelInput *input = spec->inputs;
  for (; bag >= input->encoding->n_bags; input++)
    bag -= input->encoding->n_bags;
  return input->encoding;
}

void
odm_spec_shape_network (OdmSpec *spec, OdmNetwork *network)
{
  network->n_bags = network->n_numbers = spec->most_terms = spec->terms_a_link = 0;
  guint n_pair_terms = spec->first_of_pair = 0;
  memset (network->parts, 0, sizeof network->parts);
  for (guint i = 0; i < spec->n_inputs; i++) {
    const OdmEncoding *encoding = spec->inputs[i].encoding;
    spec->inputs[i].first_number = network->n_numbers;
    network->n_bags += encoding->n_bags;
    network->n_numbers += encoding->n_numbers;
    spec->most_terms += encoding->most_terms;
    spec->terms_a_link += encoding->terms_a_link;
    n_pair_terms += encoding->is_of_pair ? encoding->most_terms : 0;
    spec->first_of_pair += encoding->is_of_pair ? 0 : 1;
    for (guint later = get_part (encoding, spec->inputs[i].column) + 1; later <= ODM_N_PARTS;
         later++) {
      network->parts[later].bag = network->n_bags;
      network->parts[later].number = network->n_numbers;
    }
  }
  g_assert (network->n_numbers - network->parts[ODM_PART_PAIR].number <= ODM_MOST_PAIR_NUMBERS);
  g_assert (network->n_bags - network->parts[ODM_PART_PAIR].bag <= ODM_MOST_PAIR_BAGS);
  g_assert (n_pair_terms <= ODM_MOST_PAIR_TERMS);
  gsize n_inputs = odm_network_count_inputs (network);
  network->n_numbers += (guint) (odm_round_up (n_inputs, ODM_LANES) - n_inputs);
}
