installed_plugins = get_option('prefix') / get_option('libdir') / 'gstreamer-1.0'
plugins_from_bindir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  installed_plugins,
  check: true,
).stdout().strip()

cli_args = []
foreach name, text : {
  'VERSION': meson.project_version(),
  'INSTALLED_PLUGINS': installed_plugins,
  'PLUGINS_FROM_BINDIR': plugins_from_bindir,
  'PLUGINS_FROM_BUILD_FOLDER': '../../plugins',
  'GSTREAMER_PLUGINS': dependency('gstreamer-1.0').get_variable('pluginsdir'),
}
  cli_args += '-D@0@="@1@"'.format(name, text)
endforeach

cli_library = static_library(
  'cli',
  'arguments.c',
  'commands.c',
  'commands/backtest.c',
  'commands/backtest-report.c',
  'commands/explain.c',
  'commands/features.c',
  'commands/info.c',
  'commands/match.c',
  'commands/matrix.c',
  'commands/save.c',
  'commands/score.c',
  'commands/serve.c',
  'commands/train.c',
  'commands/trips.c',
  'console.c',
  'devices.c',
  'failure.c',
  'help.c',
  'interrupts.c',
  'locations.c',
  'options.c',
  'outputs.c',
  'pipeline.c',
  'plugin.c',
  'probes.c',
  'progress.c',
  'results.c',
  'rows.c',
  'run.c',
  'table.c',
  '../../plugins/base/buffers.c',
  '../../plugins/base/launcher.c',
  '../../plugins/base/model-query.c',
  '../../plugins/base/needs-query.c',
  '../../plugins/base/reports.c',
  c_args: cli_args,
  include_directories: '../../plugins',
  dependencies: [odm_private_dep, gst_dep],
)
cli_dep = declare_dependency(
  link_with: cli_library,
  compile_args: cli_args,
  include_directories: '.',
  dependencies: [odm_private_dep, gst_dep],
)

executable(
  'odmatch',
  'main.c',
  dependencies: cli_dep,
  build_rpath: '$ORIGIN/../../common/modules',
  install_rpath: '$ORIGIN' / plugins_from_bindir / '../odmatch',
  install: true,
)

if meson.can_run_host_binaries()
  custom_target(
    output: 'odmatch.1',
    command: executable('print-manual', 'manual.c', dependencies: cli_dep),
    capture: true,
    env: {'ASAN_OPTIONS': 'detect_leaks=0'},
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
endif

test(
  'gpu-listing',
  executable('gpu-listing', '../../tests/command/gpu-listing.c', dependencies: cli_dep),
  suite: 'command',
  protocol: 'tap',
)
