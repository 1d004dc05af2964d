/* What the core asks of GDAL, which reads and writes the files of GIS tools, and knows their
 * projections. modules/gdal/ implements this. Errors are ODM_JOB_ERRORs, and name no file. */
#pragma once

#include "io/arrow-library.h"
#include "io/geo-features.h"
#include "odmatch.h"
#include "support/bytes.h"
#include "support/error.h"

/* The module's one symbol. Its number changes with this file. */
#define ODM_GEO_LIBRARY odm_geo_library_2

/* The column of a feature's shape: WKB in WGS 84 longitude, latitude. In place of a polygon it has
 * a point on its surface. */
#define ODM_GEOMETRY "geometry"

/* The column that tells the fixes of a file's several tracks apart, like "rides.gpx#2". */
#define ODM_GEO_TRACK "track_id"

typedef enum {
  ODM_GEO_TRIPS,
  ODM_GEO_FIXES,
  ODM_GEO_PLACES,
} OdmGeoUse;

typedef struct {
  OdmGeoUse use;
  gboolean has_ids;   /* the features' numbers are the user's, and make a column `id` */
  gboolean has_paths; /* the members of GeoJSON's maps are to be columns, like start.lat */
} OdmGeoWishes;

#define ODM_GEO_LINES (1U << 1)

typedef struct {
  const char *name;
  guint dimensions;         /* a bit for that of each early shape; 0 in a file's only layer */
  OdmArrowSchema types;     /* the caller may rename the columns; a time is ISO 8601 text */
  gboolean has_short_names; /* its format cuts them to ten letters */
} OdmGeoLayer;

typedef struct {
  char *name;
  OdmBytes csv;
} OdmSheet;

typedef enum {
  ODM_GEO_INTEGER,
  ODM_GEO_BOOLEAN,
  ODM_GEO_REAL,
  ODM_GEO_TEXT,
} OdmGeoFieldType;

typedef struct {
  gboolean has_value;
  gint64 integer; /* of a text: its place in `texts` */
  double real;
} OdmGeoCell;

/* A row that is written. */
typedef struct {
  OdmGeoCell *cells;
  const char *texts;
  const double *points; /* of its line: longitudes and latitudes in turn */
  gsize n_points;
} OdmGeoFeature;

typedef gboolean (*OdmGeoFeatureFunc) (gsize row, OdmGeoFeature *feature, gpointer data,
                                       GError **error);

typedef struct {
  /* The first call. */
  void (*start) (void);

  /* Adds all layers of a file, or of a folder of Shapefiles, to empty features. */
  gboolean (*read_zones) (const char *path, OdmGeoFeatures *features, GError **error);

  /* Gives the OdmGeoLayers that could be for that use, at least one. Freeing the array closes the
   * file. */
  GPtrArray *(*open) (const char *path, OdmGeoWishes wishes, GError **error);
  /* One thread at a time may read a file. `columns` are places in the layer's types. */
  gboolean (*read) (OdmGeoLayer *layer, const int *columns, gsize n_columns, OdmArrowBatchFunc take,
                    gpointer data, GError **error);

  gboolean (*is_workbook) (const char *path);
  /* Gives OdmSheets. */
  GPtrArray *(*read_workbook) (const char *path, GError **error);

  /* `system` is PROJJSON, WKT or like EPSG:2056; NULL stands for degrees. */
  gpointer (*new_projection) (const char *system, GError **error);
  void (*free_projection) (gpointer projection);
  /* On any thread: appends each cell of WKB as ODM_GEOMETRY has it, or nothing if it is no shape,
   * and notes where it ends. */
  void (*project) (gpointer projection, const OdmSpan *cells, gsize n_cells, OdmBytes *shapes,
                   gint64 *ends);
  /* Adds the rings of WKB, as those of the next feature. */
  gboolean (*add_rings) (gpointer projection, OdmSpan shape, OdmGeoFeatures *features,
                         GError **error);

  /* Starts a GeoPackage, and at once takes its name away. Once it is closed, `fd` reads it. `names`
   * ends with NULL. */
  gpointer (*new_package) (const char *path, const char *const *names, const OdmGeoFieldType *types,
                           int *fd, GError **error);
  gboolean (*add_features) (gpointer package, gsize n_rows, OdmGeoFeatureFunc get, gpointer data,
                            GError **error);
  gboolean (*close_package) (gpointer package, GError **error);
} OdmGeoLibrary;

static inline gboolean
odm_fail_without_system (double x, double y, GError **error)
{
  return odm_fail (
      error, ODM_JOB_ERROR_FORMAT,
      "its coordinates, such as (%.0f, %.0f), are not longitudes and latitudes, and it "
      "names no projection; save it with its coordinate system (a Shapefile's is its "
      ".prj file), as ogr2ogr -a_srs does",
      x, y);
}
