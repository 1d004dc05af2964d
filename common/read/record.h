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
  char text[32];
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

  const OdmFields *fields;
  OdmRememberedKey remembered[ODM_REMEMBERED_KEYS];
} OdmRecord;

static inline void
odm_record_begin (OdmRecord *record, const OdmValue *whole)
{
  record->whole = *whole;
  memset (record->keys, 0, sizeof record->keys);
  record->second_eta_key = NULL;
}

const OdmKey *odm_record_learn_key (OdmRecord *record, gsize position, const char *text,
                                    gsize size);

/* Records nearly always repeat the keys of the one before, in the same order. */
static inline const OdmKey *
odm_record_find_key (OdmRecord *record, gsize position, const char *text, gsize size)
{
  const OdmRememberedKey *last = &record->remembered[position % ODM_REMEMBERED_KEYS];
  if (last->size == size && memcmp (last->text, text, size) == 0)
    return last->key;
  return odm_record_learn_key (record, position, text, size);
}

/* Returns FALSE if the field already has a value under a better name. */
gboolean odm_record_set (OdmRecord *record, const OdmKey *key, const OdmValue *value);

/* Follows odm_record_set of a list for link_id, once for each item. */
void odm_record_add_link (OdmRecord *record, const OdmValue *link);
