#include "read/dialect/layouts/envelopes.h"

#include "read/dialect/layouts/layout.h"

#define MOST_NESTED 3

/* Of two keys, the earlier holds the content. */
static const char *const content_keys[] = { "after", "new",    "fullDocument", "payload",
                                            "value", "data",   "message",      "body",
                                            "event", "record", "detail",       "_source" };
static const char *const replaced_keys[] = { "before", "old", "old_record",
                                             "fullDocumentBeforeChange" };

/* The place of the name among the words, or else their number. */
static gsize
find_word (const OdmValue *name, const char *const *words, gsize n_words)
{
  gsize place = 0;
  while (
      place < n_words
      && (name->kind != ODM_VALUE_STRING || !odm_text_is_word (odm_text_of (name), words[place])))
    place++;
  return place;
}

static OdmScanResult find_content (OdmScanner *scanner, guint depth, const guint8 **content);

/* Gives the record that the next value is, or that it holds as an envelope; or NULL. */
static OdmScanResult
find_record (OdmScanner *scanner, gboolean may_be_envelope, guint depth, const guint8 **record)
{
  OdmScanner inside = *scanner;
  ODM_TRY (scanner->syntax->record (scanner));
  gboolean is_map = odm_records_current (scanner->records)->whole.kind == ODM_VALUE_MAP;
  *record = odm_records_get_marker (scanner->records) > ODM_MARKER_FAULTY ? inside.at : NULL;
  return !*record && is_map && may_be_envelope && depth < MOST_NESTED
             ? find_content (&inside, depth + 1, record)
             : ODM_SCAN_OK;
}

static OdmScanResult
find_content (OdmScanner *scanner, guint depth, const guint8 **content)
{
  const gsize n_content = G_N_ELEMENTS (content_keys), n_replaced = G_N_ELEMENTS (replaced_keys);
  OdmValue header = { 0 }, name = { 0 };
  const guint8 *best = NULL, *deleted = NULL, *record;
  gsize best_rank = n_content;
  gboolean has_item, has_replaced = FALSE;
  *content = NULL;
  ODM_TRY (scanner->syntax->value (scanner, &header));
  for (OdmContainer map = odm_container_open (&header); map.is_map; odm_container_count (&map)) {
    ODM_TRY (scanner->syntax->next (scanner, &map, &has_item));
    if (!has_item)
      break;
    ODM_TRY (scanner->syntax->key (scanner, &name));
    gsize rank = find_word (&name, content_keys, n_content);
    gboolean is_replaced = find_word (&name, replaced_keys, n_replaced) < n_replaced;
    const guint8 *start = scanner->at;
    ODM_TRY (find_record (scanner, rank < n_content, depth, &record));
    if (record && rank == n_content && !is_replaced)
      return ODM_SCAN_OK; /* its keys are ids */
    has_replaced |= record && is_replaced;
    deleted = !record && rank < 2 ? start : deleted;
    if (record && rank < best_rank) {
      best = record;
      best_rank = rank;
    }
  }
  *content = best ? best : has_replaced ? deleted : NULL;
  return ODM_SCAN_OK;
}

OdmScanResult
odm_open_envelope (OdmScanner *scanner, const guint8 **content)
{
  OdmScanner near = *scanner;
  gboolean is_cut = (gsize) (near.end - near.at) >= ODM_LOOK_AHEAD;
  near.end = is_cut ? near.at + ODM_LOOK_AHEAD : near.end;
  OdmScanResult result = find_content (&near, 0, content);
  if (result == ODM_SCAN_OK && *content)
    scanner->at = near.at;
  else
    *content = NULL;
  /* A fault is met again in its place. */
  return result == ODM_SCAN_SHORT && !is_cut ? result : ODM_SCAN_OK;
}
