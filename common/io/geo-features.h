/* The polygons and points of a GIS file, whole and in memory, with their columns as text. */
#pragma once

#include <glib.h>

/* The last column: the file's own number for each feature. */
#define ODM_FEATURE_NUMBER "FID"

/* A hole follows its polygon's outer ring. A lone point is a ring of one. */
typedef struct {
  guint feature, first_point, n_points;
  gboolean is_hole;
} OdmGeoRing;

typedef struct OdmGeoFeatures {
  GPtrArray *columns; /* their names */
  GPtrArray *cells;   /* UTF-8, feature by feature; empty if missing */
  GArray *rings;
  GArray *points; /* two doubles each: longitude and latitude in WGS 84 */
} OdmGeoFeatures;

static inline OdmGeoFeatures
odm_geo_features_new (void)
{
  return (OdmGeoFeatures){ g_ptr_array_new_with_free_func (g_free),
                           g_ptr_array_new_with_free_func (g_free),
                           g_array_new (FALSE, FALSE, sizeof (OdmGeoRing)),
                           g_array_new (FALSE, FALSE, sizeof (double[2])) };
}

static inline void
odm_geo_features_clear (OdmGeoFeatures *features)
{
  g_clear_pointer (&features->columns, g_ptr_array_unref);
  g_clear_pointer (&features->cells, g_ptr_array_unref);
  g_clear_pointer (&features->rings, g_array_unref);
  g_clear_pointer (&features->points, g_array_unref);
}

static inline guint
odm_geo_features_count (const OdmGeoFeatures *features)
{
  return features->cells->len / MAX (features->columns->len, 1);
}

static inline const char *
odm_geo_features_get_cell (const OdmGeoFeatures *features, guint feature, guint column)
{
  return features->cells->pdata[feature * features->columns->len + column];
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (OdmGeoFeatures, odm_geo_features_clear)
