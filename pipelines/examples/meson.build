gst_app_dep = dependency('gstreamer-app-1.0', required: false, include_type: 'system')
if gst_app_dep.found()
  executable('embed', 'embed.c', dependencies: [libodmatch_dep, gst_app_dep])
endif
