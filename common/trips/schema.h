/* The fields of a trip. Their table is in schema.c. */
#pragma once

#include "read/schema.h"

/* The rows of that table that code refers to. */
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

extern const OdmRecordType odm_trip_type;

static inline const char *
odm_field_name (guint field)
{
  return odm_trip_type.fields[field].names[0];
}

/* What a history needs of a trip. A record that lacks it is left out. */
typedef struct {
  guint window; /* links between the two windows are checked, then dropped */
  gboolean needs_depart, needs_order_id;
} OdmHistoryNeeds;

/* `choices` is as for odm_schema_new. `history` is NULL for queries. */
OdmSchema *odm_trip_schema_new (const char *choices, const OdmHistoryNeeds *history,
                                GError **error);

GBytes *odm_trips_new_empty_block (void);

/* The record type's two stages, in validate.c and ends.c. */
void odm_trips_validate (OdmRecords *records);
GBytes *odm_trips_add_ends (const OdmColumn *table, gsize n_rows);
