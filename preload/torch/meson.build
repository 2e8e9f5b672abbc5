preload_sources += files('hooks.c', 'python_api.c')
