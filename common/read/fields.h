/* Which key of a record holds which field of a trip. */
#pragma once

#include <glib.h>

typedef enum {
  ODM_FIELD_ORDER_ID,
  ODM_FIELD_LINK_ID,
  ODM_FIELD_ETA,
  ODM_FIELD_SIMPLE_ETA,
  ODM_FIELD_DIST,
  ODM_FIELD_DEPART,
  ODM_FIELD_SLICE_ID,
  ODM_N_FIELDS
} OdmField;

#define ODM_MOST_NAMES 4 /* of one field */
#define ODM_MOST_FIELD_KEYS (ODM_N_FIELDS * ODM_MOST_NAMES)

typedef struct {
  const char *name;
  OdmField field;
} OdmKey;

typedef struct OdmFields OdmFields;

/* `choices` is NULL, or like "eta=secs,link_id=path". */
OdmFields *odm_fields_new (const char *choices, GError **error);
void odm_fields_free (OdmFields *fields);

/* NULL for a key that we do not read. Of two keys for one field, the lower address wins. */
const OdmKey *odm_fields_find (const OdmFields *fields, const char *text, gsize size);

/* The key that `choices` gave for a field, or NULL. */
const char *odm_fields_get_choice (const OdmFields *fields, OdmField field);

const char *odm_field_name (OdmField field);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (OdmFields, odm_fields_free)
