cli_sources += files('../../src/cli/diff.c')
cli_sources += files('../../src/cli/check.c')
