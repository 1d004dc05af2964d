executable('citygen', 'citygen.c', 'city.c', dependencies: odm_private_dep)

bench_queries = static_library('bench-queries', 'queries.c', dependencies: odm_private_dep)
executable('recity', 'recity.c', link_with: bench_queries, dependencies: odm_private_dep)
foreach name : ['messages', 'overlap', 'parse', 'stream']
  executable(
    'bench-' + name,
    name + '.c',
    link_with: bench_queries,
    dependencies: [odm_private_dep, gst_dep],
    build_rpath: '$ORIGIN/../../common/modules',
  )
endforeach

if gst_app_dep.found()
  executable(
    'bench-live',
    'live.c',
    'events.c',
    link_with: bench_queries,
    dependencies: [odm_private_dep, gst_app_dep],
  )
endif
executable('http-load', 'http-load.c', dependencies: glib_dep)
