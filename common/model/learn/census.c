#include "model/learn/census.h"

#include <stdlib.h>

#include "support/sort.h"

#define EXAMPLES_A_TASK 16384

static gboolean
run_tasks (const OdmTeacher *teacher, OdmExamples examples, OdmTaskFunc run, gpointer data,
           GError **error)
{
  return odm_pool_run (teacher->pool, (examples.count + EXAMPLES_A_TASK - 1) / EXAMPLES_A_TASK, run,
                       data, teacher->cancel, error);
}

static gsize
find_task_end (OdmExamples examples, gsize task)
{
  return MIN ((task + 1) * EXAMPLES_A_TASK, examples.count);
}

/* ---- Sorting ---- */

typedef struct {
  OdmExamples examples;
  OdmEndsKind kind;
  guint n_values;
  guint64 *ages; /* which order as the departs do, with NaN as 0 */
  int is_unsorted;
  OdmKeySort sort;
} Sorting;

static guint64
get_age (const OdmExample *example)
{
  return odm_time_get_sort_key (example->departure.depart + 0) + 1;
}

static gboolean
list_ages (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  Sorting *own = data;
  gsize first = task * EXAMPLES_A_TASK;
  guint64 last = first > 0 ? get_age (own->examples.each[first - 1]) : 0;
  gboolean is_unsorted = FALSE;
  for (gsize i = first; i < find_task_end (own->examples, task); last = own->ages[i++])
    is_unsorted |= (own->ages[i] = get_age (own->examples.each[i])) < last;
  if (is_unsorted)
    g_atomic_int_set (&own->is_unsorted, TRUE);
  return TRUE;
}

static gboolean
set_sort_keys (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sorting *own = data;
  for (gsize i = task * EXAMPLES_A_TASK; i < find_task_end (own->examples, task); i++)
    odm_key_sort_set (&own->sort, i, own->ages[i]);
  return TRUE;
}

static gboolean
list_sorted (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Sorting *own = data;
  for (gsize i = task * EXAMPLES_A_TASK; i < find_task_end (own->examples, task); i++)
    ((const OdmExample **) own->sort.spare)[i] = own->examples.each[(guint32) own->sort.items[i]];
  return TRUE;
}

static gboolean
sort_by_age (Sorting *own, const OdmTeacher *teacher, GError **error)
{
  OdmExamples examples = own->examples;
  guint64 *room = odm_try_alloc (examples.count * (2 * sizeof (guint64) + sizeof (guint32)), error);
  if (!room)
    return FALSE;
  own->sort = (OdmKeySort){ room, room + examples.count, (guint32 *) (room + 2 * examples.count) };
  gboolean is_well = run_tasks (teacher, examples, set_sort_keys, own, error);
  if (is_well)
    odm_key_sort_run (&own->sort, examples.count, teacher->pool);
  is_well = is_well && run_tasks (teacher, examples, list_sorted, own, error);
  if (is_well)
    memcpy ((gpointer) examples.each, own->sort.spare, examples.count * sizeof (gconstpointer));
  odm_free (room);
  return is_well && run_tasks (teacher, examples, list_ages, own, error);
}

typedef struct {
  guint64 hash;
  const OdmExample *example;
} Tie;

static guint64
hash_example (const OdmExample *example, OdmEndsKind kind, guint n_values)
{
  const OdmDeparture *departure = &example->departure;
  const double numbers[] = { example->eta, departure->dist > 0 ? departure->dist : 0,
                             departure->simple_eta > 0 ? departure->simple_eta : 0,
                             odm_positive_part (example->driven) };
  guint64 key = XXH3_64bits (numbers, sizeof numbers);
  key = kind == ODM_ENDS_POINTS
            ? XXH3_64bits_withSeed (departure->points, sizeof departure->points, key)
        : kind == ODM_ENDS_ZONES
            ? XXH3_64bits_withSeed (departure->ids, sizeof departure->ids, key)
            : XXH3_64bits_withSeed (departure->links, departure->n_links * sizeof (gint64), key);
  for (const OdmInputValue *value = departure->values; n_values-- > 0; value++)
    key = XXH3_64bits_withSeed (
        value->items, value->n_items * sizeof *value->items,
        odm_mix_keys (key, value->key + odm_float_get_bits (fmaxf (value->number, -1))));
  return key;
}

static int
compare_ties (const void *one, const void *other)
{
  guint64 a = ((const Tie *) one)->hash, b = ((const Tie *) other)->hash;
  return (a > b) - (a < b);
}

/* A task takes the runs of one depart that begin among its examples. */
static gboolean
break_ties (gsize task, gpointer data, GError **error)
{
  const Sorting *own = data;
  const OdmExample **each = own->examples.each;
  g_auto (OdmBytes) room = { 0 };
  for (gsize first = task * EXAMPLES_A_TASK, end; first < find_task_end (own->examples, task);
       first = end) {
    end = first + 1;
    if (own->ages[first] == 0 || (first > 0 && own->ages[first - 1] == own->ages[first]))
      continue;
    while (end < own->examples.count && own->ages[end] == own->ages[first])
      end++;
    if (end == first + 1)
      continue;
    room.size = 0;
    Tie *ties = odm_bytes_try_extend (&room, (end - first) * sizeof *ties, error);
    if (!ties)
      return FALSE;
    for (gsize i = first; i < end; i++)
      ties[i - first] = (Tie){ hash_example (each[i], own->kind, own->n_values), each[i] };
    qsort (ties, end - first, sizeof *ties, compare_ties);
    for (gsize i = first; i < end; i++)
      each[i] = ties[i - first].example;
  }
  return TRUE;
}

gboolean
odm_examples_sort (OdmExamples examples, OdmEndsKind kind, guint n_values,
                   const OdmTeacher *teacher, GError **error)
{
  Sorting own = { examples, kind, n_values,
                  .ages = odm_try_alloc (examples.count * sizeof (guint64), error) };
  gboolean is_well = own.ages && run_tasks (teacher, examples, list_ages, &own, error)
                     && (!own.is_unsorted || sort_by_age (&own, teacher, error))
                     && run_tasks (teacher, examples, break_ties, &own, error);
  odm_free (own.ages);
  return is_well;
}

/* ---- Picking ---- */

typedef struct {
  OdmExamples examples;
  OdmExampleTest test;
  gconstpointer data;
  guint8 *passes;
  gsize *starts; /* of each task's among the picked; at first the count of the task before */
  const OdmExample **picked;
} Picking;

static gboolean
try_examples (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Picking own = *(const Picking *) data;
  gsize count = 0;
  for (gsize i = task * EXAMPLES_A_TASK, end = find_task_end (own.examples, task); i < end; i++) {
    if (own.test)
      odm_prefetch_bytes (own.examples.each[MIN (i + 12, end - 1)], sizeof (OdmExample));
    count += own.passes[i] = !own.test || own.test (own.examples.each[i], i, own.data);
  }
  own.starts[task + 1] = count;
  return TRUE;
}

static gboolean
list_picked (gsize task, gpointer data, G_GNUC_UNUSED GError **error)
{
  const Picking own = *(const Picking *) data;
  for (gsize i = task * EXAMPLES_A_TASK, at = own.starts[task];
       i < find_task_end (own.examples, task); i++)
    if (own.passes[i])
      own.picked[at++] = own.examples.each[i];
  return TRUE;
}

gboolean
odm_examples_pick (OdmExamples examples, OdmExampleTest test, gconstpointer data,
                   const OdmTeacher *teacher, OdmExamples *picked, GError **error)
{
  gsize n_tasks = (examples.count + EXAMPLES_A_TASK - 1) / EXAMPLES_A_TASK;
  g_autofree gsize *starts = g_new0 (gsize, n_tasks + 1);
  Picking own = { examples, test, data, odm_try_alloc (examples.count, error), starts, NULL };
  gboolean is_well = own.passes && run_tasks (teacher, examples, try_examples, &own, error);
  for (gsize task = 0; task < n_tasks; task++)
    starts[task + 1] += starts[task];
  is_well = is_well
            && (own.picked = odm_try_alloc ((starts[n_tasks] + 1) * sizeof (gconstpointer), error))
            && run_tasks (teacher, examples, list_picked, &own, error);
  odm_free (own.passes);
  if (!is_well)
    odm_free ((gpointer) own.picked);
  *picked = (OdmExamples){ is_well ? own.picked : NULL, starts[n_tasks] };
  return is_well;
}

/* ---- Counting ---- */

typedef struct {
  gsize n_examples;
  OdmCountFunc count;
  gpointer data;
  OdmCancel *cancel;
  int next_fold;
  gsize n_tasks;
  OdmKeyMap (*shards)[ODM_N_SHARDS]; /* for each task */
  OdmCensus *census;
} Counting;

static gsize
find_fold_start (gsize fold, gsize n_examples)
{
  return (fold * n_examples + ODM_TALLY_FOLDS - 1) / ODM_TALLY_FOLDS;
}

static gboolean
count_folds (gsize task, gpointer data, GError **error)
{
  Counting *own = data;
  OdmKeyMap *shards = own->shards[task];
  gboolean is_well = TRUE;
  for (gsize i = 0; is_well && i < ODM_N_SHARDS; i++)
    is_well = odm_key_map_reserve (&shards[i], 1, error);
  for (gsize fold;
       is_well && (fold = (gsize) g_atomic_int_add (&own->next_fold, 1)) < ODM_TALLY_FOLDS;) {
    gsize start = find_fold_start (fold, own->n_examples);
    for (gsize end = find_fold_start (fold + 1, own->n_examples), first; is_well && end > start;
         end = first) {
      first = end - MIN (end - start, EXAMPLES_A_TASK);
      is_well = own->count (first, end, shards, own->data, error)
                && odm_cancel_check (own->cancel, error);
    }
  }
  return is_well;
}

static gboolean
merge_shard (gsize shard, gpointer data, GError **error)
{
  const Counting *own = data;
  OdmKeyMap into = own->shards[0][shard];
  own->shards[0][shard] = (OdmKeyMap){ 0 };
  gboolean is_well = TRUE;
  for (gsize task = 1; task < own->n_tasks; task++) {
    g_auto (OdmKeyMap) from = own->shards[task][shard];
    own->shards[task][shard] = (OdmKeyMap){ 0 };
    for (gsize i = 0; is_well && i < from.n_slots; i++) {
      const OdmKeySlot *slot = &from.slots[i];
      odm_key_map_prefetch (&into, from.slots[MIN (i + 32, from.n_slots - 1)].key);
      is_well =
          slot->key == 0 || odm_census_count (&into, slot->key, slot->number, slot->count, error);
    }
  }
  own->census->shards[shard] = into;
  return is_well;
}

static int
compare_counts (const void *one, const void *other)
{
  const OdmKeySlot *a = one, *b = other;
  return a->count != b->count ? (a->count < b->count ? 1 : -1)
                              : (a->key > b->key) - (a->key < b->key);
}

static gboolean
list_keys (OdmCensus *census, OdmKeyTest keeps, gconstpointer data, GError **error)
{
  gsize most = 1;
  for (gsize i = 0; i < ODM_N_SHARDS; i++)
    most += census->shards[i].count;
  OdmKeySlot *keys = odm_try_alloc (most * sizeof *keys, error);
  if (!(census->keys = keys))
    return FALSE;
  for (const OdmKeyMap *shard = census->shards; shard < census->shards + ODM_N_SHARDS; shard++)
    for (gsize i = 0; i < shard->n_slots; i++)
      if (shard->slots[i].key != 0 && (!keeps || keeps (&shard->slots[i], data)))
        keys[census->n_keys++] = shard->slots[i];
  qsort (keys, census->n_keys, sizeof *keys, compare_counts);
  return TRUE;
}

gboolean
odm_census_take (OdmCensus *census, gsize n_examples, OdmKeyTest keeps, OdmCountFunc count,
                 gpointer data, const OdmTeacher *teacher, GError **error)
{
  Counting own = { n_examples,
                   count,
                   data,
                   teacher->cancel,
                   .n_tasks = MIN (MIN (odm_pool_get_threads (teacher->pool), ODM_TALLY_FOLDS),
                                   n_examples / EXAMPLES_A_TASK + 1),
                   .census = census };
  *census = (OdmCensus){ 0 };
  own.shards = g_malloc0_n (own.n_tasks, sizeof *own.shards);
  gboolean is_well =
      odm_pool_run (teacher->pool, own.n_tasks, count_folds, &own, NULL, error)
      && odm_pool_run (teacher->pool, ODM_N_SHARDS, merge_shard, &own, teacher->cancel, error);
  for (gsize i = 0; i < own.n_tasks * ODM_N_SHARDS; i++)
    odm_key_map_clear (&own.shards[i / ODM_N_SHARDS][i % ODM_N_SHARDS]);
  g_free (own.shards);
  return is_well && list_keys (census, keeps, data, error);
}

void
odm_census_clear (OdmCensus *census)
{
  for (gsize i = 0; i < ODM_N_SHARDS; i++)
    odm_key_map_clear (&census->shards[i]);
  odm_free ((gpointer) census->keys);
}
