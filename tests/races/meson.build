shared_module(
  'glib-order',
  'glib-order.c',
  dependencies: gst_dep,
  build_by_default: get_option('b_sanitize') == 'thread',
)
