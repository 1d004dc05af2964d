if gst_dep.found()
  subdir('cli')
  subdir('examples')
endif
