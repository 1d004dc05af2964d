# The limit is there to end a hang, and leaves room for sanitizers on a busy machine.
glib_test = {'protocol': 'tap', 'timeout': 600}

subdir('support')
subdir('unit')
subdir('fuzz')
if gst_dep.found()
  subdir('elements')
  subdir('races')
  subdir('bench')
endif
