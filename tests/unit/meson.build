# Name: whether it has cases under /cuda.
unit_tests = {
  'hot-spots': true,
  'matching': true,
}

foreach name, has_cuda_cases : unit_tests
  program = executable(name, name + '.c', dependencies: test_support_dep)
  test(name, program, args: ['-s', '/cuda'], suite: 'unit', kwargs: glib_test)
  if has_cuda_cases
    test(name + '-cuda', program, args: ['-p', '/cuda'], suite: 'cuda', kwargs: glib_test)
  endif
endforeach
