preload_sources += files(
  'api.c',
  'calls.c',
  'instances.c',
  'layouts.c',
  'scripts.c',
  'stand_ins.c',
  'within.c',
)
python_scripts += files('_memspy.py')
