preload_sources += files(
  'elf_names.c',
  'frames.c',
  'helper.c',
  'plain_name.c',
)
