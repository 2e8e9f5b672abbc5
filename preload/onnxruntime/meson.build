preload_sources += files('scripts.c')
