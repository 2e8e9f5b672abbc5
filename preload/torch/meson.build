preload_sources += files('hooks.c', 'scripts.c')
