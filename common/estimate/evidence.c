#include "estimate/evidence.h"

#include <math.h>
#include <string.h>

#include "model/arithmetic.h"

#define MOST_BYTES ((gsize) 40 << 20) /* and up to as many are spare */
#define LAST_MINUTE ((gint64) 1 << 40)

static const double half_lives[ODM_N_HALF_LIVES] = { 4 * 24 * 60, 8 * 60, 90, 9 }; /* minutes */

#define STORED_SERIES offsetof (OdmSeries, n_totalled)
#define STORED_ENTRY offsetof (OdmEntry, total)

static void
free_series (gpointer series)
{
  g_free (((OdmSeries *) series)->entries);
  g_free (series);
}

OdmEvidence *
odm_evidence_new (void)
{
  OdmEvidence *evidence = g_new0 (OdmEvidence, 1);
  evidence->series = g_ptr_array_new_with_free_func (free_series);
  for (int i = 0; i < 2 * 256; i++) {
    for (int life = 0; life < ODM_N_HALF_LIVES; life++) {
      float share =
          odm_exp ((float) (G_LN2 * (i < 256 ? -i : -256 * (i - 256)) / half_lives[life]));
      evidence->fading[i / 256][i % 256][life] = share < 1e-9F ? 0 : share;
    }
  }
  return evidence;
}

void
odm_evidence_free (OdmEvidence *evidence)
{
  g_ptr_array_unref (evidence->series);
  odm_key_map_clear (&evidence->map);
  g_free (evidence);
}

/* ---- Keys ---- */

OdmSeries *
odm_evidence_find_or_add (OdmEvidence *evidence, guint64 key)
{
  guint32 number = odm_key_map_add (&evidence->map, key, NULL);
  if (number == evidence->series->len)
    g_ptr_array_add (evidence->series, g_memdup2 (&(OdmSeries){ .key = key }, sizeof (OdmSeries)));
  return number == ODM_NO_NUMBER ? NULL : evidence->series->pdata[number];
}

/* ---- A series ---- */

static inline OdmFaded
add_faded (const OdmEvidence *evidence, OdmFaded to, const OdmFaded *from, gint64 minutes)
{
  guint age = (guint) MIN (minutes, G_MAXUINT16);
  OdmByHalfLife share = evidence->fading[0][age % 256] * evidence->fading[1][age / 256];
  return (OdmFaded){ to.sum + share * from->sum, to.weight + share * from->weight,
                     to.count + share * from->count };
}

/* Of the entries up to that minute. Minutes differ, so it is no further from the cursor than the
 * minute is, and in a busy series just as far. */
static inline guint32
count_until (const OdmSeries *series, gint64 minute)
{
  const OdmEntry *entries = series->entries;
  gint64 low = 0, high = series->count, cursor = series->cursor;
  if (cursor > 0 && entries[cursor - 1].minute > minute) {
    high = cursor - 1;
    low = MAX (cursor - (entries[high].minute - minute), 0);
    high = entries[low].minute > minute ? low : high;
  } else if (cursor < high) {
    low = cursor;
    high = CLAMP (cursor + 1 + minute - entries[cursor].minute, low, high);
    low = high > low && entries[high - 1].minute <= minute ? high : low;
  } else {
    low = high;
  }
  while (low < high) {
    gint64 middle = (low + high) / 2;
    gboolean is_before = entries[middle].minute <= minute;
    low = is_before ? middle + 1 : low;
    high = is_before ? high : middle;
  }
  return (guint32) low;
}

OdmFaded
odm_series_look (const OdmEvidence *evidence, OdmSeries *series, gint64 minute)
{
  if (!series || (series->cursor = count_until (series, minute)) == 0)
    return (OdmFaded){ 0 };
  for (; series->n_totalled < series->cursor; series->n_totalled++) {
    OdmEntry *entry = &series->entries[series->n_totalled];
    entry->total = entry == series->entries ? entry->own
                                            : add_faded (evidence, entry->own, &entry[-1].total,
                                                         entry->minute - entry[-1].minute);
  }
  const OdmEntry *last = &series->entries[series->cursor - 1];
  return add_faded (evidence, (OdmFaded){ 0 }, &last->total, minute - last->minute);
}

gint64
odm_series_find_next (const OdmSeries *series, gint64 minute)
{
  guint32 place = count_until (series, minute);
  return place < series->count ? series->entries[place].minute : G_MAXINT64;
}

/* The first entry takes in those before it, so no look from its minute on changes by a bit. */
static void
keep_only (OdmEvidence *evidence, OdmSeries *series, guint32 first, guint32 end)
{
  OdmEntry *entries = series->entries;
  entries[first].own = odm_series_look (evidence, series, entries[first].minute);
  evidence->n_entries -= series->count - (end - first);
  series->count = end - first;
  series->n_totalled = series->cursor = 0;
  memmove (entries, entries + first, series->count * sizeof *entries);
  series->entries = g_renew (OdmEntry, entries, (gsize) 1 << g_bit_storage (series->count - 1));
}

static OdmEntry *
insert (OdmEvidence *evidence, OdmSeries *series, guint32 place, gint64 minute)
{
  /* There is room up to the next power of two. */
  if ((series->count & (series->count - 1)) == 0)
    series->entries = g_renew (OdmEntry, series->entries, MAX (2 * series->count, 1));
  OdmEntry *entry = &series->entries[place];
  /* Their totals are lost anyway. */
  for (OdmEntry *to = &series->entries[series->count++]; to > entry; to--)
    memcpy (to, to - 1, STORED_ENTRY);
  entry->minute = minute;
  entry->own = (OdmFaded){ 0 };
  evidence->n_entries++;
  return entry;
}

guint32
odm_series_seek_or_insert (OdmEvidence *evidence, OdmSeries *series, gint64 minute)
{
  guint32 place = count_until (series, minute - 1);
  if (place == series->count || series->entries[place].minute != minute)
    insert (evidence, series, place, minute);
  return place;
}

/* The end that is further from now gives way. */
void
odm_series_make_room (OdmEvidence *evidence, OdmSeries *series)
{
  guint32 first =
      count_until (series, series->now) > ODM_MOST_ENTRIES / 2 ? ODM_MOST_ENTRIES / 4 : 0;
  keep_only (evidence, series, first, first + ODM_MOST_ENTRIES / 4 * 3);
}

void
odm_series_add_many (OdmEvidence *evidence, OdmSeries *series, const OdmAdditions *additions,
                     const float *sums, const float *weights, guint32 least_past)
{
  const OdmAdditions all = *additions;
  for (guint i = 0; series && i < all.count; i++) {
    OdmEntry *entries = series->entries;
    gint64 offset = odm_series_guess_offset (series);
    guint64 count = series->count, first = count;
    for (guint64 place; i < all.count && (place = (guint64) (all.minutes[i] + offset)) < count
                        && entries[place].minute == all.minutes[i];
         i++) {
      odm_entry_add (&entries[place], evidence->fading[0][all.ages[i]], sums[i], weights[i],
                     all.counts[i]);
      first = MIN (first, place);
    }
    odm_series_note_addition (evidence, series, (guint32) first, all.now, least_past);
    if (i < all.count)
      odm_series_add (evidence, series,
                      (OdmAddition){ all.now, all.minutes[i], sums[i], weights[i], all.counts[i],
                                     least_past, all.ages[i] });
  }
}

/* ---- Forgetting ---- */

static gsize
count_bytes (const OdmEvidence *evidence)
{
  return evidence->n_entries * sizeof (OdmEntry)
         + evidence->series->len * (sizeof (OdmSeries) + 4 * sizeof (OdmKeySlot));
}

static int
compare_additions (gconstpointer one, gconstpointer other)
{
  guint64 a = (*(OdmSeries *const *) one)->last_addition,
          b = (*(OdmSeries *const *) other)->last_addition;
  return (a < b) - (a > b);
}

gboolean
odm_evidence_trim (OdmEvidence *evidence)
{
  GPtrArray *all = evidence->series;
  if (G_LIKELY (count_bytes (evidence) <= MOST_BYTES))
    return FALSE;
  for (guint i = 0; i < all->len; i++) {
    OdmSeries *series = all->pdata[i];
    guint32 n_past = count_until (series, series->now);
    if (n_past > series->least_past + 1)
      keep_only (evidence, series, n_past - series->least_past - 1, series->count);
  }
  g_ptr_array_sort (all, compare_additions);
  while (count_bytes (evidence) > MOST_BYTES / 3 * 2) {
    evidence->n_entries -= ((OdmSeries *) all->pdata[all->len - 1])->count;
    g_ptr_array_remove_index (all, all->len - 1);
  }
  /* The map keeps its slots, so this cannot fail. */
  memset (evidence->map.slots, 0, evidence->map.n_slots * sizeof (OdmKeySlot));
  evidence->map.count = 0;
  for (guint i = 0; i < all->len; i++)
    odm_key_map_add (&evidence->map, ((OdmSeries *) all->pdata[i])->key, NULL);
  return TRUE;
}

/* ---- Storing: the start of each OdmSeries, followed by that of each of its entries ---- */

void
odm_evidence_write (const OdmEvidence *evidence, OdmBytes *bytes)
{
  for (guint i = 0; i < evidence->series->len; i++) {
    const OdmSeries *series = evidence->series->pdata[i];
    odm_bytes_append (bytes, series, STORED_SERIES);
    for (guint32 j = 0; j < series->count; j++)
      odm_bytes_append (bytes, &series->entries[j], STORED_ENTRY);
  }
}

static gboolean
take (OdmSpan *bytes, gpointer to, gsize size)
{
  if (bytes->size < size)
    return FALSE;
  memcpy (to, bytes->data, size);
  *bytes = (OdmSpan){ (const guint8 *) bytes->data + size, bytes->size - size };
  return TRUE;
}

static gboolean
is_sound (const OdmEntry *entry, gint64 after)
{
  const OdmFaded *own = &entry->own;
  for (int life = 0; life < ODM_N_HALF_LIVES; life++)
    if (!(fabsf (own->sum[life]) + own->weight[life] + own->count[life] < 1e20F
          && own->weight[life] >= 0 && own->count[life] >= 0))
      return FALSE;
  return entry->minute > after && entry->minute < LAST_MINUTE;
}

OdmEvidence *
odm_evidence_read (OdmSpan bytes)
{
  g_autoptr (OdmEvidence) evidence = odm_evidence_new ();
  while (bytes.size > 0) {
    OdmSeries stored, *series;
    OdmEntry entry = { .minute = -LAST_MINUTE };
    if (!take (&bytes, &stored, STORED_SERIES) || stored.key == 0
        || stored.count >= ODM_MOST_ENTRIES || stored.least_past >= ODM_MOST_ENTRIES
        || stored.now <= -LAST_MINUTE || stored.now >= LAST_MINUTE
        || odm_evidence_find (evidence, stored.key)
        || !(series = odm_evidence_find_or_add (evidence, stored.key)))
      return NULL;
    memcpy (series, &stored, offsetof (OdmSeries, count));
    evidence->n_additions = MAX (evidence->n_additions, stored.last_addition);
    while (series->count < stored.count) {
      gint64 after = entry.minute;
      if (!take (&bytes, &entry, STORED_ENTRY) || !is_sound (&entry, after))
        return NULL;
      *insert (evidence, series, series->count, entry.minute) = entry;
    }
  }
  return g_steal_pointer (&evidence);
}
