plugin_sources = files(
  'base/buffers.c',
  'base/coalescer.c',
  'base/element.c',
  'base/file-conflicts.c',
  'base/inputs.c',
  'base/input-names.c',
  'base/launcher.c',
  'base/loader.c',
  'base/model-query.c',
  'base/needs.c',
  'base/needs-query.c',
  'base/properties.c',
  'base/queued-element.c',
  'base/reports.c',
  'base/source.c',
  'base/task-pool.c',
  'base/upstream-files.c',
  'gstetareduce.c',
  'gstetascore.c',
  'gstetatrain.c',
  'gstmsgpacksink.c',
  'gstmsgpacksrc.c',
  'gstodfeatures.c',
  'gstodmatchgpu.c',
  'gsttripcut.c',
  'gsttripenc.c',
  'gsttripparse.c',
  'gsttriptestsrc.c',
  'plugin.c',
  'typefind.c',
)

plugin = shared_module(
  'gstodmatch',
  plugin_sources,
  c_args: [
    '-DPACKAGE="@0@"'.format(meson.project_name()),
    '-DVERSION="@0@"'.format(meson.project_version()),
  ],
  # An application may have another version of libodmatch or of the CUDA runtime loaded.
  link_args: ['-Wl,--exclude-libs,ALL', get_option('b_lundef') ? '-Wl,--no-undefined' : []],
  dependencies: [odm_private_dep, gst_dep],
  gnu_symbol_visibility: 'hidden',
  build_rpath: '$ORIGIN/../common/modules',
  install_rpath: '$ORIGIN/../odmatch',
  install: true,
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

plugin_dir = meson.current_build_dir()
devenv = environment()
devenv.prepend('GST_PLUGIN_PATH', plugin_dir)
meson.add_devenv(devenv)
