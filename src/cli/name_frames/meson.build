cli_sources += files('name_frames.c')
