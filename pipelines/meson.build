if gst_dep.found()
  subdir('examples')
endif
