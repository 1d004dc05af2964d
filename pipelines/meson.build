if gst_dep.found()
  subdir('cli')
  subdir('serve')
  subdir('examples')
endif
