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
  ODM_FIELD_ORIGIN,
  ODM_FIELD_DESTINATION,
  ODM_FIELD_ORIGIN_LAT,
  ODM_FIELD_ORIGIN_LON,
  ODM_FIELD_DESTINATION_LAT,
  ODM_FIELD_DESTINATION_LON,
  ODM_FIELD_TRACK,
  ODM_FIELD_LATS,
  ODM_FIELD_LONS,
  ODM_FIELD_TIMES, /* this and the next two are incidental */
  ODM_FIELD_DRIVEN,
  ODM_FIELD_MOVING,
  ODM_FIELD_SLICE_ID, /* this and the rest have no column */
  ODM_FIELD_ARRIVE,
  ODM_FIELD_ORIGIN_POINT,
  ODM_FIELD_DESTINATION_POINT,
  ODM_N_FIELDS
} OdmField;

/* The sets of fields that give a trip's ends. */
#define ODM_ROUTE_FIELDS (1U << ODM_FIELD_LINK_ID)
#define ODM_ZONE_FIELDS (3U << ODM_FIELD_ORIGIN)
#define ODM_POINT_FIELDS (15U << ODM_FIELD_ORIGIN_LAT)
#define ODM_TRACK_FIELDS (1U << ODM_FIELD_TRACK)
#define ODM_LINE_FIELDS (3U << ODM_FIELD_LATS)
#define ODM_GEOMETRY_FIELDS (3U << ODM_FIELD_ORIGIN_POINT)

extern const OdmRecordType odm_trip_type;
extern const OdmOtherNames odm_trip_names[ODM_N_FIELDS];

/* Those of these fields that make up a whole set of the above. */
guint32 odm_trip_fields_find_whole (guint32 fields);

/* The kinds of ends that these fields are for. */
guint odm_fields_get_kinds (guint32 fields);

static inline const char *
odm_field_name (guint field)
{
  return odm_trip_type.fields[field].names[0];
}

/* What a history needs of a trip. A record that lacks it is left out. */
typedef struct {
  guint window; /* links between the two windows are checked, then dropped */
  gboolean needs_depart;
} OdmHistoryNeeds;

/* Takes the settings of a reader, and from ends and same what else to read.
 * `driven` and `times` are read with wants_driven, and for a copy, of which nothing is asked.
 * `settings` may be NULL, and `history` is NULL for queries. */
OdmSchema *odm_trip_schema_new (const OdmSettings *settings, const OdmHistoryNeeds *history,
                                GError **error);

GBytes *odm_trips_new_empty_block (void);

/* The record type's stages, in validate.c and columns.c. */
void odm_trips_validate (OdmRecords *records);
const char *odm_trips_explain (const OdmRecords *records, gsize row, guint field);
GBytes *odm_trips_to_block (const OdmColumn *table, gsize n_rows, guint32 fields_seen);
