/* Tells what a map at the top of an input is. The answer never depends on how many of the input's
 * bytes are in hand. */
#pragma once

#include "read/syntax.h"

/* A record may hold other records under unknown keys, before its own marker. So a map that seems to
 * be a wrapper or keyed is only believed after this many more bytes. */
#define ODM_LOOK_AHEAD ((gsize) 256 << 10)

typedef enum {
  ODM_SHAPE_RECORD,
  ODM_SHAPE_WRAPPER,
  ODM_SHAPE_KEYED,
  ODM_SHAPE_COLUMNS,

  /* These are refused. They hold records, which would be lost if the map were taken for one. */
  ODM_SHAPE_RECORD_OF_RECORDS,
  ODM_SHAPE_NESTED_WRAPPER,
  ODM_SHAPE_SPLIT_TABLE,
} OdmShape;

typedef struct {
  OdmShape shape;

  /* Where a wrapper's records start, and its two containers there. */
  const guint8 *records_at;
  OdmContainer map, list;
  gboolean has_usual_name; /* the key is the word for records, such as "trips" */
  gboolean wraps_map;      /* and not a list; records_at is then before that map's start */
  OdmShape wrapped_shape;
  gboolean is_nested; /* it is the `data` of another map, as in the replies of many services */
  OdmContainer outer_map;
} OdmMapLayout;

/* Moves the scanner as far as it had to look, which for columns is to their end. Uses the current
 * record as scratch. */
OdmScanResult odm_detect_layout (OdmScanner *scanner, gboolean may_be_empty, OdmMapLayout *layout);

/* As odm_detect_layout, for a map under a wrapper's key. RECORD means that it holds no records. */
OdmScanResult odm_detect_inner_layout (OdmScanner *scanner, OdmShape *shape);

/* Whether there is a record among the first items of the list that was just opened. */
OdmScanResult odm_detect_records (OdmScanner *scanner, OdmContainer list, gboolean *holds_records);
