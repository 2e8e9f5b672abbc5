record_sources += files('../../src/record/stacks.c')
report_sources += files('../../src/report/stacks.c')
cli_sources += files('../../src/cli/symbolise.c')
