# Meson's own CUDA support misses header changes and links cudart_static as a shared library, so
# nvcc is called directly. The runtime is static so that the plugin loads without a driver.
gpu_objects = []
gpu_deps = []

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found() and (get_option('cuda').enabled() or not meson.is_cross_build())
if not have_cuda
  subdir_done()
endif

find_cuda = find_program('find-cuda')
architectures = get_option('cuda-architectures')
if architectures.length() == 0
  architectures = run_command(find_cuda, 'architectures', nvcc, check: true).stdout().split()
endif

nvcc_args = ['-std=c++17', '-O3', '-lineinfo', '-gencode=arch=compute_75,code=compute_75']
foreach architecture : architectures
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
nvcc_args += '--fmad=false' # as -ffp-contract=off
nvcc_args += '-Xcompiler=-fPIC,-fvisibility=hidden,-Wall,-Wextra'
if get_option('werror')
  nvcc_args += ['-Werror=all-warnings', '-Xcompiler=-Werror']
endif
nvcc_args += ['-I' + meson.project_source_root() / 'common', '-I' + meson.current_source_dir(), glib_args]
nvcc_args += ['-include', meson.current_source_dir() / 'glib-first.h']
foreach flag : run_command('pkg-config', '--cflags-only-I', 'glib-2.0', check: true).stdout().split()
  nvcc_args += ['-isystem', flag.substring(2)]
endforeach

probe_args = ['-c', files('probe.cu'), '-o', meson.current_build_dir() / 'probe.o']
probe = run_command(nvcc, nvcc_args, probe_args, check: false)
cudart = run_command(find_cuda, 'runtime', nvcc, check: false).stdout().strip()
have_cuda = probe.returncode() == 0 and cudart != ''
if not have_cuda
  cause = 'has no libcudart_static.a'
  if probe.returncode() != 0
    cause = 'cannot compile gpu/probe.cu:\n' + (probe.stdout() + probe.stderr()).strip()
  endif
  if get_option('cuda').enabled()
    error(nvcc.full_path(), cause)
  endif
  warning('Building for the CPU only, since', nvcc.full_path(), cause)
  subdir_done()
endif

gpu_sources = [
  'answer-pool.cpp',
  'backend.cpp',
  'build.cu',
  'context.cpp',
  'copier.cpp',
  'join.cpp',
  'join-kernels.cu',
  'model/answers.cu',
  'model/cells.cu',
  'model/course.cu',
  'model/device-model.cpp',
  'model/steps.cu',
  'pair-tables.cu',
  'resident.cu',
  'runtime.cpp',
  'search-kernels.cu',
  'search-stream.cpp',
]
foreach source : gpu_sources
  gpu_objects += custom_target(
    input: source,
    output: source.replace('/', '-') + '.o',
    depfile: source.replace('/', '-') + '.d',
    command: [nvcc, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach
alias_target('gpu-objects', gpu_objects)

gpu_deps += declare_dependency(link_args: [cudart, '-lstdc++', '-ldl', '-lrt'])
