preload_sources += files('hooks.c')
