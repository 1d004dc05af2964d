/* A list with a value for each link. A link counts by its share of the route. */
#pragma once

#include "model/encode/encoding.h"

enum {
  ODM_ALONG_ARE_CATEGORIES = ODM_RANK_KNOTS,
  ODM_ALONG_USUAL_SUM,  /* as a logarithm, less the baseline's time */
  ODM_ALONG_USUAL_MEAN, /* a logarithm too */
  ODM_ALONG_N_STATE
};

/* A mean that is e^3 = 20 times from the usual, and beyond nearly all items, is in another unit. */
#define ODM_ALONG_OTHER_UNIT 3.0F

ODM_SHARED gboolean
odm_along_is_number (float item)
{
  return item < ODM_FIRST_TEXT_ITEM;
}

ODM_SHARED const float *
odm_along_get_items (const OdmModelInput *input, const OdmDeparture *departure)
{
  const OdmInputValue *value = &departure->values[input->column];
  return value->n_items == departure->n_links && value->n_items > 0 ? value->items : NULL;
}

ODM_SHARED float
odm_along_log_sum (const float *items, gsize count)
{
  float sum = 0;
  for (gsize i = 0; i < count; i++)
    sum += odm_item_get_length (items[i]);
  return sum > 0 ? odm_log (sum) : NAN;
}

ODM_SHARED void
odm_along_put_ratio (float *number, float log_ratio)
{
  *number = isnan (log_ratio) ? 0 : odm_squash (3 * log_ratio, 4);
}

ODM_SHARED void
odm_encode_along (const OdmModelInput *input, G_GNUC_UNUSED const OdmGrounds *grounds,
                  OdmPlacedTrip *trip, float *numbers, OdmSheet *sheet)
{
  const float *items = odm_along_get_items (input, trip->departure),
              *state = odm_input_get_state (input);
  if (!items)
    return;
  guint32 n_links = trip->departure->n_links;
  float sum = odm_along_log_sum (items, n_links), even = sum - odm_log ((float) n_links);
  if (fabsf (even - state[ODM_ALONG_USUAL_MEAN]) > ODM_ALONG_OTHER_UNIT
      && (even < odm_log (state[0]) || even > odm_log (state[ODM_RANK_KNOTS - 1])))
    return;
  trip->known_columns |= 1U << input->column;
  odm_sheet_open_bag (sheet);
  float run = 0, mean = 0, known = 0, highest = -2;
  for (guint32 i = 0; i < n_links; i++) {
    run += odm_trip_get_link_share (trip, i);
    if (i + 1 < n_links && items[i + 1] == items[i])
      continue;
    if (state[ODM_ALONG_ARE_CATEGORIES] != 0 && !isnan (items[i]))
      odm_sheet_add (sheet, odm_mix_keys (odm_float_get_bits (items[i] + 0), input->salt), 2 * run);
    if (odm_along_is_number (items[i])) {
      float rank = odm_rank (state, items[i]);
      numbers[1] += 2 * run * rank;
      highest = MAX (highest, rank);
      mean += run * odm_item_get_length (items[i]);
      known += run;
    }
    run = 0;
  }
  numbers[0] = 1;
  numbers[2] = known > 0 ? highest / 2 : 0;
  numbers[3] = odm_along_is_number (items[0]) ? odm_rank (state, items[0]) / 2 : 0;
  numbers[4] =
      odm_along_is_number (items[n_links - 1]) ? odm_rank (state, items[n_links - 1]) / 2 : 0;
  odm_along_put_ratio (&numbers[5], sum - trip->guess.time - state[ODM_ALONG_USUAL_SUM]);
  odm_along_put_ratio (&numbers[6],
                       mean > 0 ? odm_log (mean / known) - state[ODM_ALONG_USUAL_MEAN] : NAN);
}

#ifdef ODM_FITS_ENCODINGS

/* Of a list, of which each is sampled. */
#define ITEMS_SAMPLED 4

static gboolean
fit_along (OdmModelInput *input, const OdmGrounds *grounds, OdmExamples examples)
{
  g_autofree float *numbers = g_new (float, (gsize) ITEMS_SAMPLED *ODM_MOST_SAMPLED),
                   *sums = g_new (float, ODM_MOST_SAMPLED),
                   *means = g_new (float, ODM_MOST_SAMPLED);
  gsize n_numbers = 0, n_categories = 0, n_items = 0, n_sums = 0, n_lists = 0, n_scalars = 0;
  guint64 random = 0;
  for (gsize i = 0; i < odm_examples_count_sampled (examples); i++) {
    const OdmExample *example = odm_examples_get_sampled (examples, i);
    const float *items = odm_along_get_items (input, &example->departure);
    guint32 n_links = example->departure.n_links;
    n_lists += items != NULL;
    n_scalars += !items && example->departure.values[input->column].key != 0;
    for (int sampled = 0; items && sampled < ITEMS_SAMPLED; sampled++) {
      float item = numbers[n_numbers] = items[odm_random_below (&random, n_links)];
      n_items += !isnan (item);
      n_numbers += odm_along_is_number (item) ? 1 : 0;
      n_categories += !isnan (item) && !odm_is_fraction (item);
    }
    float sum = items ? odm_along_log_sum (items, n_links) : NAN;
    sums[n_sums] = sum - odm_log (example->eta);
    means[n_sums] = sum - odm_log ((float) n_links);
    n_sums += !isnan (sum);
  }
  float *state = odm_input_get_state (input);
  odm_ranks_fit (state, numbers, n_numbers);
  state[ODM_ALONG_ARE_CATEGORIES] = (float) odm_is_most (n_categories, n_items);
  state[ODM_ALONG_USUAL_SUM] = odm_median (sums, n_sums);
  state[ODM_ALONG_USUAL_MEAN] = odm_median (means, n_sums);
  return n_items > 0 && n_lists > n_scalars && grounds->places.kind == ODM_ENDS_LINKS;
}

const OdmEncoding odm_along_encoding = {
  "along",           .n_numbers = 7,  .n_bags = 1, .n_state = ODM_ALONG_N_STATE,
  .rate = 1,         .shrinkage = 10, .fewest = 4, .fit = fit_along,
  .terms_a_link = 1,
};

#endif
