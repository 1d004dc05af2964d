gst_app_dep = dependency('gstreamer-app-1.0', required: false, include_type: 'system')
if gst_app_dep.found()
  executable('embed', 'embed.c', dependencies: [libodmatch_dep, gst_app_dep])
endif

nats_dep = dependency('libnats', version: '>= 3.4', required: false, include_type: 'system')
if gst_app_dep.found() and nats_dep.found()
  executable(
    'nats-ingest',
    ['nats/broker.c', 'nats/checkpoints.c', 'nats/ledger.c', 'nats/main.c', 'nats/service.c'],
    dependencies: [gst_app_dep, nats_dep],
  )
endif

# Not installed, and not in the plugins' folder: users build it as they would their own.
shared_module('gsttripspeed', 'gsttripspeed.c', dependencies: [libodmatch_dep, gst_dep])
