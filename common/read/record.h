/* One record's fields as a format found them, before they are given a meaning. */
#pragma once

#include "read/fields.h"
#include "read/value.h"
#include "support/bytes.h"

#define ODM_LARGEST_RECORD ((gsize) 64 << 20)
#define ODM_MOST_LINKS 1000000
#define ODM_DEEPEST_NESTING 64

#define ODM_REMEMBERED_KEYS 64

typedef struct {
  char text[24];
  gsize size;
  const OdmKey *key;
} OdmRememberedKey;

typedef struct {
  OdmValue whole;                   /* a map, unless the record is something else */
  const OdmKey *keys[ODM_N_FIELDS]; /* NULL for a field that is absent */
  OdmValue values[ODM_N_FIELDS];
  const OdmKey *second_eta_key;
  OdmBytes links; /* gint64 ids */
  gboolean has_bad_link;
  OdmValue bad_link;
  GStringChunk *texts; /* strings that had to be rewritten, and so cannot be borrowed */

  const OdmFields *fields;
  OdmRememberedKey remembered[ODM_REMEMBERED_KEYS];
} OdmRecord;

static inline void
odm_record_begin (OdmRecord *record, const OdmValue *whole)
{
  odm_value_copy (&record->whole, whole);
  memset (record->keys, 0, sizeof record->keys);
  record->second_eta_key = NULL;
}

/* For formats whose records can only be maps. */
static inline void
odm_record_begin_map (OdmRecord *record)
{
  odm_record_begin (record, &(OdmValue){ .kind = ODM_VALUE_MAP });
}

/* Between records, since a trip's key is read before the trip. */
static inline void
odm_record_forget_texts (OdmRecord *record)
{
  g_string_chunk_clear (record->texts);
}

const OdmKey *odm_record_learn_key (OdmRecord *record, gsize position, const char *text,
                                    gsize size);

/* Keys are so short that calling memcmp would cost more than comparing. The words overlap. */
static inline gboolean
odm_short_texts_equal (const char *a, const char *b, gsize size)
{
  if (size >= 8)
    return memcmp (a, b, 8) == 0 && memcmp (a + size - 8, b + size - 8, 8) == 0
           && (size <= 16 || memcmp (a + 8, b + 8, 8) == 0);
  if (size >= 4)
    return memcmp (a, b, 4) == 0 && memcmp (a + size - 4, b + size - 4, 4) == 0;
  return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

/* Records nearly always repeat the keys of the one before, in the same order. */
static inline const OdmKey *
odm_record_find_key (OdmRecord *record, gsize position, const char *text, gsize size)
{
  const OdmRememberedKey *last = &record->remembered[position % ODM_REMEMBERED_KEYS];
  if (last->size == size && odm_short_texts_equal (last->text, text, size))
    return last->key;
  return odm_record_learn_key (record, position, text, size);
}

/* Returns FALSE if the field already has a value under a better name. */
static inline gboolean
odm_record_set (OdmRecord *record, const OdmKey *key, const OdmValue *value)
{
  const OdmKey *earlier = record->keys[key->field];
  if (earlier && earlier != key) {
    if (key->field == ODM_FIELD_ETA)
      record->second_eta_key = MAX (earlier, key);
    if (earlier < key)
      return FALSE;
  }
  record->keys[key->field] = key;
  odm_value_copy (&record->values[key->field], value);
  if (key->field == ODM_FIELD_LINK_ID) {
    record->links.size = 0;
    record->has_bad_link = FALSE;
  }
  return TRUE;
}

/* Follows odm_record_set of a list for link_id, once for each item. */
void odm_record_add_link (OdmRecord *record, const OdmValue *link);
