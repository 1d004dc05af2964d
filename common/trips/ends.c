#include "trips/ends.h"

#include "batch/batch.h"
#include "trips/schema.h"

static const OdmColumn *
find (const OdmBatch *batch, OdmField field, OdmType type)
{
  return odm_batch_find_of_type (batch, odm_field_name (field), type);
}

OdmEndColumns
odm_end_columns_find (const OdmBatch *batch)
{
  OdmEndColumns ends = { find (batch, ODM_FIELD_LINK_ID, ODM_TYPE_LIST),
                         find (batch, ODM_FIELD_ORIGIN, ODM_TYPE_ID),
                         .destinations = find (batch, ODM_FIELD_DESTINATION, ODM_TYPE_ID) };
  if (ends.routes && ends.routes->children->type != ODM_TYPE_INT64)
    ends.routes = NULL;
  for (guint i = 0; i < G_N_ELEMENTS (ends.points); i++) {
    if (!(ends.points[i] = find (batch, ODM_FIELD_ORIGIN_LAT + i, ODM_TYPE_FLOAT64))) {
      ends.points[0] = NULL;
      break;
    }
  }
  return ends;
}

gboolean
odm_ends_require_routes (const OdmBatch *batch, GError **error)
{
  const OdmColumn *routes = odm_batch_require_column (batch, "link_id", ODM_TYPE_LIST, error);
  return routes
         && (routes->children->type == ODM_TYPE_INT64
             || odm_fail (error, ODM_JOB_ERROR_FORMAT,
                          "the column 'link_id' is not a list of integers; give your own column "
                          "another name"));
}

gboolean
odm_ends_require_ids (const OdmBatch *batch, GError **error)
{
  for (OdmField field = ODM_FIELD_ORIGIN; field <= ODM_FIELD_DESTINATION; field++)
    if (!find (batch, field, ODM_TYPE_ID)
        && !odm_batch_require_column (batch, odm_field_name (field), ODM_TYPE_INT64, error))
      return FALSE;
  return TRUE;
}

/* ---- Kinds ---- */

guint
odm_ends_find_kinds (const OdmBatch *batch)
{
  OdmEndColumns ends = odm_end_columns_find (batch);
  return (ends.routes && ends.routes->children->length > 0 ? 1U << ODM_ENDS_LINKS : 0)
         | (odm_ends_may_have_zones (&ends) ? 1U << ODM_ENDS_ZONES : 0)
         | (ends.points[0] ? 1U << ODM_ENDS_POINTS : 0);
}

OdmEndsKind
odm_ends_get_first (guint kinds)
{
  return kinds ? (OdmEndsKind) __builtin_ctz (kinds) : ODM_ENDS_LINKS;
}

gboolean
odm_ends_fail_mismatch (const char *trips, guint kinds, OdmEndsKind wanted, GError **error)
{
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "%s have %s for their ends, but the history is matched by %s; give both the same "
      "kind, or choose one that both have with %s",
      trips, odm_ends_name (odm_ends_get_first (kinds)), odm_ends_name (wanted), ODM_NAME ("ends"));
}

/* ---- Tracks ---- */

OdmColumnBuilder *
odm_tracks_add_column (OdmColumnBuilder *table)
{
  OdmColumnBuilder *tracks = odm_column_builder_add_child (table, "track", ODM_TYPE_LIST);
  odm_column_builder_add_child (odm_column_builder_add_child (tracks, "item", ODM_TYPE_LIST),
                                "item", ODM_TYPE_FLOAT64);
  return tracks;
}

void
odm_tracks_add (OdmColumnBuilder *tracks, const double *numbers, gsize n_points)
{
  OdmColumnBuilder *points = odm_column_builder_get_child (tracks, 0);
  for (gsize i = 0; i < n_points; i++) {
    memcpy (
        odm_column_builder_extend (odm_column_builder_get_child (points, 0), 2, sizeof *numbers),
        numbers + 2 * i, 2 * sizeof *numbers);
    odm_column_builder_end_row (points);
  }
  (n_points > 0 ? odm_column_builder_end_row : odm_column_builder_add_missing) (tracks);
}
