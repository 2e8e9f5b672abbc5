preload_sources += files(
  'attach.c',
  'backward.c',
  'layers.c',
  'operators.c',
  'passes.c',
  'reads.c',
  'roles.c',
  'scripts.c',
  'sequence.c',
  'shortcuts.c',
  'steps.c',
  'tensors.c',
  'version.c',
)
python_scripts += files(
  '_memspy_for_torch.py',
  '_memspy_lifetimes.py',
  '_memspy_roles.py',
)
