#include "model/spec.h"

static const OdmEncoding *const encodings[] = {
  &odm_sizes_encoding,  &odm_clock_encoding,    &odm_date_encoding,  &odm_point_encoding,
  &odm_line_encoding,   &odm_zone_encoding,     &odm_pair_encoding,  &odm_route_encoding,
  &odm_number_encoding, &odm_category_encoding, &odm_along_encoding,
};

static void
clear_input (gpointer input)
{
  odm_bytes_clear (&((OdmModelInput *) input)->state);
}

void
odm_spec_init (OdmSpec *spec, OdmEndsKind kind, const OdmZone *zone, const char *const *columns)
{
  *spec = (OdmSpec){ .grounds.zone = zone,
                     .inputs = g_array_new (FALSE, FALSE, sizeof (OdmModelInput)),
                     .columns = columns ? g_strdupv ((GStrv) columns) : g_new0 (char *, 1),
                     .lengths = ODM_MOST_INPUTS };
  g_array_set_clear_func (spec->inputs, clear_input);
  odm_places_init (&spec->grounds.places, kind);
}

void
odm_spec_clear (OdmSpec *spec)
{
  odm_places_clear (&spec->grounds.places);
  g_clear_pointer (&spec->inputs, g_array_unref);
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

static OdmModelInput *
add_input (OdmSpec *spec, const OdmEncoding *encoding, guint column)
{
  const char *name = list_columns (spec, encoding)[column];
  OdmModelInput input = { encoding, column,
                          .salt = XXH3_64bits_withSeed (
                              name, strlen (name),
                              XXH3_64bits (encoding->name, strlen (encoding->name))) };
  gsize size = encoding->n_state * sizeof (float);
  memset (odm_bytes_extend (&input.state, size), 0, size);
  g_array_append_val (spec->inputs, input);
  return &g_array_index (spec->inputs, OdmModelInput, spec->inputs->len - 1);
}

OdmModelInput *
odm_spec_add_input (OdmSpec *spec, const char *encoding, const char *column)
{
  for (gsize i = 0; i < G_N_ELEMENTS (encodings); i++) {
    const char *const *columns = list_columns (spec, encodings[i]);
    for (guint j = 0; g_str_equal (encodings[i]->name, encoding) && columns[j]; j++)
      if (g_str_equal (columns[j], column))
        return add_input (spec, encodings[i], j);
  }
  return NULL;
}

gboolean
odm_spec_reads (const OdmSpec *spec, guint column, const OdmEncoding *encoding)
{
  for (guint i = 0; i < spec->inputs->len; i++) {
    const OdmModelInput *input = &g_array_index (spec->inputs, OdmModelInput, i);
    if (!*input->encoding->columns && input->column == column
        && (!encoding || input->encoding == encoding))
      return TRUE;
  }
  return FALSE;
}

static float
sum_lengths (const OdmInputValue *value)
{
  float sum = 0;
  for (guint32 i = 0; i < value->n_items; i++)
    sum += odm_item_get_length (value->items[i]);
  return sum;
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
    float number = value->n_items > 0 ? sum_lengths (value) : value->number,
          time = odm_log (example->eta);
    float guess = odm_spec_place_trip (spec, NULL, &example->departure, FALSE).guess.time;
    misses[count] = fabsf (time - guess);
    points[count] = (OdmCurvePoint){ odm_log (number), beside_baseline ? time - guess : time };
    count += number > 0;
  }
  *miss = 2 * count > n_sampled ? odm_curve_fit (points, count, 0.5).miss : NAN;
  return *miss / odm_median (misses, count);
}

/* The lengths of links are the list whose sum tells the time best, if it beats counting them. */
void
odm_spec_choose_inputs (OdmSpec *spec, OdmExamples examples)
{
  for (gsize i = 0; i < G_N_ELEMENTS (encodings); i++)
    for (guint column = 0; list_columns (spec, encodings[i])[column]; column++)
      if (!encodings[i]->fit (add_input (spec, encodings[i], column), &spec->grounds, examples))
        g_array_set_size (spec->inputs, spec->inputs->len - 1);
  float least = spec->grounds.baseline.times[ODM_SIZE_LINKS].miss, miss = NAN;
  for (guint column = 0; spec->columns[column]; column++) {
    if (!odm_spec_reads (spec, column, &odm_along_encoding))
      continue;
    odm_spec_try_column (spec, examples, column, FALSE, &miss);
    spec->lengths = miss < least ? column : spec->lengths;
    least = fminf (miss, least);
  }
}

const OdmModelInput *
odm_spec_find_input (const OdmSpec *spec, const OdmEncoding *encoding)
{
  for (guint i = 0; i < spec->inputs->len; i++)
    if (g_array_index (spec->inputs, OdmModelInput, i).encoding == encoding)
      return &g_array_index (spec->inputs, OdmModelInput, i);
  return NULL;
}

const OdmEncoding *
odm_spec_find_encoding (const OdmSpec *spec, guint32 bag)
{
  const OdmModelInput *input = (const OdmModelInput *) spec->inputs->data;
  for (; bag >= input->encoding->n_bags; input++)
    bag -= input->encoding->n_bags;
  return input->encoding;
}

void
odm_spec_shape_network (const OdmSpec *spec, OdmNetwork *network)
{
  network->n_bags = network->n_numbers = 0;
  for (guint i = 0; i < spec->inputs->len; i++) {
    network->n_bags += g_array_index (spec->inputs, OdmModelInput, i).encoding->n_bags;
    network->n_numbers += g_array_index (spec->inputs, OdmModelInput, i).encoding->n_numbers;
  }
  gsize n_inputs = odm_network_count_inputs (network);
  network->n_numbers += (guint) (odm_round_up (n_inputs, ODM_LANES) - n_inputs);
}

/* ---- Trips ---- */

OdmTrip
odm_spec_place_trip (const OdmSpec *spec, const OdmZone *zone, const OdmDeparture *departure,
                     gboolean is_learnt)
{
  const OdmPlaces *places = &spec->grounds.places;
  OdmTrip trip = { departure, .local_time = odm_zone_to_local (zone, departure->depart),
                   .per_length = 1 / (float) MAX (departure->n_links, 1) };
  for (guint side = 0; side < 2; side++)
    trip.ends[side] = odm_places_locate (places, departure, side, is_learnt ? 1 : 0);
  trip.guess = odm_baseline_guess (&spec->grounds.baseline, places, departure, trip.ends);
  const OdmInputValue *lengths =
      spec->lengths < ODM_MOST_INPUTS ? &departure->values[spec->lengths] : NULL;
  float sum = lengths && lengths->n_items == departure->n_links ? sum_lengths (lengths) : 0;
  if (lengths && sum > 1e-20F) {
    trip.lengths = lengths->items;
    trip.per_length = 1 / sum;
  }
  return trip;
}

void
odm_spec_encode (const OdmSpec *spec, OdmTrip *trip, int fold, OdmSheet *sheet)
{
  float *numbers = odm_sheet_begin_sample (sheet, fold);
  for (guint i = 0, bag = 0; i < spec->inputs->len; i++) {
    const OdmModelInput *input = &g_array_index (spec->inputs, OdmModelInput, i);
    sheet->bag = bag;
    input->encoding->encode (input, &spec->grounds, trip, numbers, sheet);
    numbers += input->encoding->n_numbers;
    bag += input->encoding->n_bags;
  }
}
