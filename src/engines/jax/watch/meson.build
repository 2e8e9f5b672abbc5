preload_sources += files('calls.c', 'closures.c', 'tasks.c')
python_scripts += files('_memspy_for_jaxlib.py')
