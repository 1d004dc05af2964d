is_big_endian = host_machine.endian() == 'big'
byte_order = {
  'MSGPACK_ENDIAN_BIG_BYTE': is_big_endian ? 1 : 0,
  'MSGPACK_ENDIAN_LITTLE_BYTE': is_big_endian ? 0 : 1,
}
foreach header : ['pack_template.h', 'sysdep.h']
  configure_file(
    input: meson.project_source_root() / 'cmake' / header + '.in',
    output: header,
    configuration: byte_order,
  )
endforeach
