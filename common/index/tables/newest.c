#include "index/tables/newest.h"

#include <string.h>

#define CHILD_BITS 4
#define N_CHILDREN (1 << CHILD_BITS)
#define MOST_LEVELS (32 / CHILD_BITS)

/* Level 0 is the entries, and the top level is one node. */
typedef struct {
  guint top;
  gsize starts[MOST_LEVELS + 2]; /* in the nodes, from level 1 */
  gsize n_entries;
} Levels;

static Levels
measure (const OdmPairTable *table)
{
  Levels levels = { .n_entries = table->starts[table->n_end_keys] };
  gsize width = levels.n_entries;
  do {
    width = (width + N_CHILDREN - 1) / N_CHILDREN;
    levels.top++;
    levels.starts[levels.top + 1] = levels.starts[levels.top] + width;
  } while (width > 1);
  return levels;
}

gsize
odm_newest_count_nodes (const OdmPairTable *table)
{
  Levels levels = measure (table);
  return levels.starts[levels.top + 1];
}

void
odm_newest_fill_nodes (const OdmNewestTree *tree, guint32 *nodes)
{
  Levels levels = measure (tree->table);
  memset (nodes, 0, levels.starts[levels.top + 1] * sizeof *nodes);
  for (gsize entry = 0; entry < levels.n_entries; entry++) {
    guint32 number =
        odm_pair_table_get_trip (tree->table, tree->sorted, tree->index, entry)->number;
    nodes[entry / N_CHILDREN] = MAX (nodes[entry / N_CHILDREN], number);
  }
  for (guint level = 1; level < levels.top; level++) {
    guint32 *children = nodes + levels.starts[level], *parents = nodes + levels.starts[level + 1];
    for (gsize child = 0; children + child < parents; child++)
      parents[child / N_CHILDREN] = MAX (parents[child / N_CHILDREN], children[child]);
  }
}

typedef struct {
  const OdmNewestTree *tree;
  Levels levels;
  guint32 lowest_wanted;
  OdmOfferFunc offer;
  gpointer data;
} Walk;

static void
offer_each (Walk *walk, OdmRange entries)
{
  const OdmNewestTree *tree = walk->tree;
  for (gsize entry = entries.end; entry-- > entries.begin;)
    walk->lowest_wanted =
        walk->offer (tree->sorted->ranks[tree->table->positions[entry]], walk->data);
}

/* The entries lie under one node of the level above. */
static void
visit (Walk *walk, guint level, OdmRange entries)
{
  if (level == 0) {
    offer_each (walk, entries);
    return;
  }
  guint shift = level * CHILD_BITS;
  gsize first = entries.begin >> shift, count = ((entries.end - 1) >> shift) + 1 - first;
  const guint32 *nodes = walk->tree->nodes + walk->levels.starts[level] + first;
  for (guint left = (1U << count) - 1; left != 0;) {
    gsize best = (gsize) __builtin_ctz (left);
    for (gsize i = best + 1; i < count; i++)
      best = (left >> i & 1) && nodes[i] > nodes[best] ? i : best;
    if (nodes[best] < walk->lowest_wanted)
      return;
    left &= ~(1U << best);
    visit (walk, level - 1,
           (OdmRange){ MAX (entries.begin, (first + best) << shift),
                       MIN (entries.end, (first + best + 1) << shift) });
  }
}

void
odm_newest_offer (const OdmNewestTree *tree, OdmRange entries, guint32 lowest_wanted,
                  OdmOfferFunc offer, gpointer data)
{
  Walk walk = { tree, measure (tree->table), lowest_wanted, offer, data };
  if (odm_range_length (entries) > 0)
    visit (&walk, tree->nodes ? walk.levels.top : 0, entries);
}
