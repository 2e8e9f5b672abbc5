cli_sources += files(
  '../../src/cli/budgets.c',
  '../../src/cli/check.c',
  '../../src/cli/choices.c',
  '../../src/cli/diff.c',
  '../../src/cli/measure.c',
  '../../src/cli/ranks.c',
  '../../src/cli/rows.c',
  '../../src/cli/runs.c',
  '../../src/cli/saved.c',
  '../../src/cli/saved_cuda.c',
  '../../src/cli/saved_fields.c',
  '../../src/cli/saved_resident.c',
  '../../src/cli/saved_stacks.c',
  '../../src/cli/saved_time.c',
  '../../src/cli/verdict.c',
  '../../src/cli/views.c',
)
cli_dependencies += dependency('jansson')
# A capture or a JSON report may hold any number: sums must wrap, not be undefined.
cli_args += '-fwrapv'
