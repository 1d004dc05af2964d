executable('citygen', 'citygen.c', 'city.c', dependencies: common_deps)

bench_queries = static_library('bench-queries', 'queries.c', dependencies: odm_private_dep)
foreach name : ['overlap', 'parse', 'stream']
  executable(
    'bench-' + name,
    name + '.c',
    link_with: bench_queries,
    dependencies: [odm_private_dep, gst_dep],
  )
endforeach
