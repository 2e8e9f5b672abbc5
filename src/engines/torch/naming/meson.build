preload_sources += files('choice.c', 'stack.c')
