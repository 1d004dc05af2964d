gdal_dep = dependency('gdal', version: '>= 3.4', include_type: 'system', required: get_option('gdal'))
gdal_sources = files(
  '../../support/error.c',
  'archive.c',
  'dataset.c',
  'features.c',
  'guard.c',
  'kml.c',
  'layers.c',
  'module.c',
  'package.c',
  'projection.c',
  'shapefile.c',
  'workbook.c',
  'zones.c',
)
