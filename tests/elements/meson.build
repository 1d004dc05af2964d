gst_check_dep = dependency('gstreamer-check-1.0', required: false, include_type: 'system')
if not gst_check_dep.found()
  skipped = '1..0 # SKIP needs gstreamer-check-1.0'
  test('elements', find_program('echo'), args: skipped, suite: 'elements', kwargs: glib_test)
  subdir_done()
endif

rig = static_library('rig', rig_sources, dependencies: [test_support_dep, gst_check_dep])

element_env = {
  'GST_PLUGIN_PATH': plugin_dir,
  'GST_REGISTRY': meson.current_build_dir() / 'registry.bin',
  'GST_TRACERS': 'leaks',
  'G_DEBUG': 'fatal-warnings', # or the leaks tracer would exit 0
}
if get_option('b_sanitize') != 'none'
  # GStreamer's scanner has no sanitizer, so it cannot load our plugin.
  element_env += {'GST_REGISTRY_FORK': 'no', 'G_SLICE': 'always-malloc'}
  # Other plugins would then load here too, and GLib leaks when they need many quarks.
  element_env += {'GST_PLUGIN_LOADING_WHITELIST': 'gstreamer:gst-plugins-base:gst-odmatch'}
endif
element_test = glib_test + {'env': element_env, 'depends': plugin}

# Name: whether it has cases under /cuda.
element_tests = {
  'buffers': false,
  'bytes': false,
  'errors': false,
  'features': false,
  'learning': true,
  'matcher-flow': true,
  'models': false,
  'parser-flow': false,
  'reducer-flow': false,
  'sink': false,
  'sources': false,
}

foreach name, has_cuda_cases : element_tests
  program = executable(
    name,
    name + '.c',
    link_with: rig,
    dependencies: [test_support_dep, gst_check_dep],
  )
  test(name, program, args: ['-s', '/cuda'], suite: 'elements', kwargs: element_test)
  if has_cuda_cases
    # Meson aborts on two tests of one name in one suite, and a unit test may have this name too.
    test(name + '-element-cuda', program, args: ['-p', '/cuda'], suite: 'cuda', kwargs: element_test)
  endif
endforeach
