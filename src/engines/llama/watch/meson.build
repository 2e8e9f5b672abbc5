preload_sources += files(
  'attach.c',
  'buffers.c',
  'hooks.c',
  'tensors.c',
)
