cli_sources += files('../../src/cli/top.c')
cli_sources += files('../../src/cli/export.c')
cli_sources += files('../../src/cli/html.c')
