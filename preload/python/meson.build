preload_sources += files('hooks.c', 'package.c')
