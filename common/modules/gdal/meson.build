gdal_dep = dependency('gdal', version: '>= 3.4', include_type: 'system', required: get_option('gdal'))
gdal_sources = files(
  '../../support/error.c',
  'dataset.c',
  'guard.c',
  'module.c',
  'projection.c',
  'zones.c',
)
