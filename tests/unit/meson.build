# Name: whether it has cases under /cuda.
unit_tests = {
  'adapt': false,
  'batch': false,
  'build': true,
  'cuts': false,
  'dates': false,
  'engine': false,
  'hot-spots': true,
  'learning': true,
  'lines': false,
  'matching': true,
  'model-devices': true,
  'model-file': false,
  'numbers': false,
  'placement': true,
  'saved': true,
  'scanners': false,
  'schemas': false,
  'scores': false,
  'self-join': true,
  'stored-answers': false,
  'support': false,
  'threads': false,
  'training': false,
  'zone-shapes': true,
}

town = static_library('town', 'fleet.c', 'town.c', dependencies: test_support_dep)
foreach name, has_cuda_cases : unit_tests
  program = executable(
    name,
    name + '.c',
    c_args: '-DDATA_FOLDER="@0@"'.format(meson.project_source_root() / 'tests/data'),
    link_with: town,
    dependencies: test_support_dep,
  )
  test(name, program, args: ['-s', '/cuda'], suite: 'unit', kwargs: glib_test)
  if has_cuda_cases
    test(name + '-cuda', program, args: ['-p', '/cuda'], suite: 'cuda', kwargs: glib_test)
  endif
endforeach

link_values = executable(
  'link-values',
  'link-values.c',
  dependencies: test_support_dep,
  build_rpath: '$ORIGIN/../../common/modules',
)
test('link-values', link_values, suite: 'unit', kwargs: glib_test)

full_gpu = executable('full-gpu', 'full-gpu.c', dependencies: test_support_dep)
test('full-gpu', full_gpu, suite: 'cuda', is_parallel: false, kwargs: glib_test)

test('runs', executable('runs', 'runs.c', dependencies: odm_private_dep), suite: 'unit', kwargs: glib_test)

# Other processors test the NEON versions under an emulator.
if host_machine.cpu_family() != 'aarch64'
  arm_cc = find_program('aarch64-linux-gnu-gcc', required: false)
  qemu = find_program('qemu-aarch64', 'qemu-aarch64-static', required: false)
  if arm_cc.found() and qemu.found()
    common_dir = meson.project_source_root() / 'common'
    arm_runs = custom_target(
      input: ['runs.c', common_dir / 'read/formats/runs.c', common_dir / 'read/formats/runs-neon.c'],
      depend_files: common_dir / 'read/formats/runs.h',
      output: 'runs-aarch64',
      command: [
        [arm_cc, '-std=c11', '-D_GNU_SOURCE', '-O3', '-static', '-Wall', '-Wextra'],
        get_option('werror') ? ['-Werror'] : [],
        ['-I', common_dir, '@INPUT@', '-o', '@OUTPUT@'],
      ],
    )
    test('runs-neon', qemu, args: arm_runs, suite: 'unit', kwargs: glib_test)
  else
    skipped = '1..0 # SKIP needs aarch64-linux-gnu-gcc and qemu-aarch64'
    test('runs-neon', find_program('echo'), args: skipped, suite: 'unit', kwargs: glib_test)
  endif
endif
