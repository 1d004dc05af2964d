# Name: its source and flags.
fuzz_targets = {
  'msgpack': ['reader.c', ['-DFORMAT=&odm_format_msgpack']],
  'json': ['reader.c', ['-DFORMAT=&odm_format_json']],
  'csv': ['reader.c', ['-DFORMAT=&odm_format_csv']],
  'contest': ['reader.c', ['-DFORMAT=&odm_format_contest']],
  'encoded': ['reader.c', ['-DFORMAT=NULL']],
  'track': ['track.c', []],
  'batch': ['batch.c', []],
  'saved': ['saved.c', []],
  'model': ['model.c', []],
}

# Every build compiles them, so that they keep up with the code. Only ./run can link them.
is_fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')
foreach name, target : fuzz_targets
  build_target(
    'fuzz-' + name,
    target[0],
    target_type: is_fuzzing ? 'executable' : 'static_library',
    c_args: target[1],
    link_args: is_fuzzing ? ['-fsanitize=fuzzer'] : [],
    dependencies: test_support_dep,
  )
endforeach
