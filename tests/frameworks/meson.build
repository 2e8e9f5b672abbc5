shared_module(
  'libcuda.so',
  'programs/small_gpu.c',
  objects: device_library.extract_all_objects(recursive: false),
  name_prefix: '',
  name_suffix: '1',
  include_directories: includes,
  c_args: device_args,
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,-soname,libcuda.so.1',
    '-Wl,-z,now',
    '-Wl,--wrap=getenv,--wrap=books_take,--wrap=books_allow',
  ],
)
