#include "write/geopackage.h"

#include <errno.h>
#include <unistd.h>

#include "batch/logical-type.h"
#include "batch/text.h"
#include "io/geo-loader.h"

#define COPY_SIZE ((gsize) 1 << 20)

struct OdmGeoPackage {
  const OdmGeoLibrary *library;
  char *location;
  gpointer handle;
  int fd;
  OdmGeoFieldType *types; /* NULL before the first rows */

  const OdmTable *table; /* of the call at hand */
  OdmBytes numbers, texts;
};

OdmGeoPackage *
odm_geo_package_new (const char *location, GError **error)
{
  OdmGeoPackage package = { odm_geo_library_get (error), .fd = -1 };
  if (!package.library)
    return NULL;
  package.location = g_strdup (location);
  return g_memdup2 (&package, sizeof package);
}

static gboolean
close_file (OdmGeoPackage *package, GError **error)
{
  ODM_HOLD_WRITE_SIGNALS;
  return !package->handle
         || package->library->close_package (g_steal_pointer (&package->handle), error);
}

void
odm_geo_package_free (OdmGeoPackage *package)
{
  close_file (package, NULL);
  if (package->fd >= 0)
    close (package->fd);
  odm_bytes_clear (&package->numbers);
  odm_bytes_clear (&package->texts);
  g_free (package->types);
  g_free (package->location);
  g_free (package);
}

/* ---- Cells ---- */

static gboolean
are_integers (const OdmColumn *ids, gsize first, gsize end)
{
  for (gsize row = first; row < end; row++) {
    OdmIdForm form = odm_get_id (ids, row).form;
    if (odm_has_value (ids, row) && form != ODM_ID_SIGNED && form != ODM_ID_ROW_NUMBER)
      return FALSE;
  }
  return TRUE;
}

/* For rows first .. end - 1. */
static OdmGeoFieldType
find_type (const OdmColumn *column, gsize first, gsize end)
{
  OdmLogicalKind kind = odm_format_get_kind (column->format);
  if (column->type == ODM_TYPE_FLOAT64)
    return ODM_GEO_REAL;
  if (kind == ODM_LOGICAL_BOOLEAN)
    return ODM_GEO_BOOLEAN;
  return kind == ODM_LOGICAL_PLAIN
                 && (column->type == ODM_TYPE_INT64 || column->type == ODM_TYPE_UINT8
                     || (column->type == ODM_TYPE_ID && are_integers (column, first, end)))
             ? ODM_GEO_INTEGER
             : ODM_GEO_TEXT;
}

/* Returns FALSE if it does not fit the type. A text's cell holds its place among the texts. */
static gboolean
get_cell (OdmGeoPackage *package, const OdmColumn *column, gsize row, OdmGeoFieldType type,
          OdmGeoCell *cell)
{
  OdmSpan text;
  if (!(cell->has_value = (column = odm_column_find_holder (column, row)) != NULL))
    return TRUE;
  if (type == ODM_GEO_TEXT) {
    cell->integer = (gint64) package->texts.size;
    if (odm_column_find_text (column, row, &text))
      odm_print_text (&package->texts, text, odm_print_char);
    else
      odm_print_bare (&package->texts, column, row);
    odm_print_char (&package->texts, '\0');
    return TRUE;
  }
  OdmGeoFieldType own = find_type (column, row, row + 1);
  if (own != type && !(own == ODM_GEO_INTEGER && type == ODM_GEO_REAL))
    return FALSE;
  if (column->type == ODM_TYPE_FLOAT64) {
    cell->real = ((const double *) column->values)[row];
    return TRUE;
  }
  cell->integer = column->type == ODM_TYPE_UINT8 ? ((const guint8 *) column->values)[row]
                                                 : ((const gint64 *) column->values)[row];
  cell->real = (double) cell->integer;
  return TRUE;
}

static gboolean
get_feature (gsize row, OdmGeoFeature *feature, gpointer data, GError **error)
{
  OdmGeoPackage *package = data;
  const OdmTable *table = package->table;
  package->texts.size = 0;
  for (gsize i = 0; i < table->n_columns; i++)
    if (!get_cell (package, table->columns[i], row, package->types[i], &feature->cells[i]))
      return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                       "%s in row %s does not fit the type that the first rows gave that column; "
                       "write GeoJSON",
                       table->columns[i]->name, ODM_COUNT (table->n_rows_before + row));
  feature->texts = (const char *) package->texts.data;
  feature->n_points = odm_line_get (&table->lines, row, &package->numbers);
  feature->points = (const double *) package->numbers.data;
  return TRUE;
}

/* ---- The file ---- */

static gboolean
name_error (const OdmGeoPackage *package, GError **error)
{
  g_autofree char *name = g_filename_display_name (package->location);
  g_prefix_error (error, "%s: ", name);
  return FALSE;
}

static gboolean
create_file (OdmGeoPackage *package, const OdmTable *table, GError **error)
{
  g_autofree const char **names = g_new0 (const char *, table->n_columns + 1);
  package->types = g_new (OdmGeoFieldType, table->n_columns + 1);
  for (gsize i = 0; i < table->n_columns; i++) {
    names[i] = table->columns[i]->name;
    for (gsize other = 0; other < i; other++)
      if (g_ascii_strcasecmp (names[other], names[i]) == 0)
        return odm_fail (error, ODM_JOB_ERROR_FORMAT,
                         "a GeoPackage cannot tell the column %s from %s; "
                         "leave one out of columns, or write GeoJSON",
                         names[other], names[i]);
    package->types[i] = find_type (table->columns[i], 0, table->columns[i]->length);
  }
  g_autofree char *path = odm_new_temporary_path (package->location);
  package->handle =
      package->library->new_package (path, names, package->types, &package->fd, error);
  return package->handle != NULL;
}

gboolean
odm_geo_package_add (OdmGeoPackage *package, const OdmTable *table, gsize n_rows, GError **error)
{
  ODM_HOLD_WRITE_SIGNALS;
  package->table = table;
  return ((package->types || create_file (package, table, error))
          && package->library->add_features (package->handle, n_rows, get_feature, package, error))
         || name_error (package, error);
}

gboolean
odm_geo_package_finish (OdmGeoPackage *package, OdmOutput *output, GError **error)
{
  if (!package->types && !odm_geo_package_add (package, &(OdmTable){ 0 }, 0, error))
    return FALSE;
  if (!close_file (package, error))
    return name_error (package, error);
  g_autofree guint8 *chunk = g_malloc (COPY_SIZE);
  for (gssize size; (size = read (package->fd, chunk, COPY_SIZE)) != 0;) {
    if (size < 0)
      return odm_fail (error, ODM_JOB_ERROR_WRITE, "%s: cannot be written: %s",
                       odm_output_get_name (output), g_strerror (errno));
    if (!odm_output_write (output, &(OdmSpan){ chunk, (gsize) size }, NULL, error))
      return FALSE;
  }
  return TRUE;
}
