preload_sources += files('objects.c')
