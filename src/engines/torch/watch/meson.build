preload_sources += files(
  'attach.c',
  'backward.c',
  'layers.c',
  'operators.c',
  'roles.c',
  'sequence.c',
  'steps.c',
  'tensors.c',
  'version.c',
)
