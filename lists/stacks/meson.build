record_sources += files('../../src/record/modules.c')
record_sources += files('../../src/record/stacks.c')
record_sources += files('../../src/record/unwind.c')
report_sources += files('../../src/report/stacks.c')
report_sources += files('../../src/report/stacks_text.c')
cli_sources += files('../../src/cli/binary.c')
cli_sources += files('../../src/cli/demangle.c')
cli_sources += files('../../src/cli/runtimes.c')
cli_sources += files('../../src/cli/symbolise.c')
cli_dependencies += [dependency('libdw'), dependency('libelf'), cc.find_library('stdc++')]
# Whatever links the recorder gets a private copy of libgcc's unwinder: see src/record/unwind.c.
add_project_link_arguments('-static-libgcc', language: 'c')
