#include "read/record.h"

const OdmKey *
odm_record_learn_key (OdmRecord *record, gsize position, const char *text, gsize size)
{
  const OdmKey *key = odm_fields_find (record->fields, text, size);
  OdmRememberedKey *last = &record->remembered[position % ODM_REMEMBERED_KEYS];
  if (size <= sizeof last->text) {
    memcpy (last->text, text, size);
    last->size = size;
    last->key = key;
  }
  return key;
}

void
odm_record_add_link (OdmRecord *record, const OdmValue *link)
{
  OdmId id;
  if (odm_value_to_id (link, &id)) {
    odm_bytes_append (&record->links, &id.key, sizeof id.key);
  } else if (!record->has_bad_link) {
    record->has_bad_link = TRUE;
    record->bad_link = *link;
  }
}
