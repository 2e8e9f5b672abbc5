cc.has_header('uthash.h', required: true)

# For code that runs inside the watched program. The stack protector would need the loader as a
# library on some machines, and a fortified longjmp aborts on a coroutine's stack.
guest_args = ['-fno-stack-protector', '-U_FORTIFY_SOURCE', '-fasynchronous-unwind-tables', '-fno-plt']

# Reads captures and renders reports, for both the library and the command line.
report_sources = files(
  'released.c',
  'base/arena.c',
  'base/buffer.c',
  'base/number.c',
  'base/options.c',
  'base/secret_names.c',
  'base/secrets.c',
  'base/sys.c',
  'base/utf8.c',
  'capture/pack.c',
  'report/analyse/advice.c',
  'report/model/migration.c',
  'report/model/engine.c',
  'report/model/model.c',
  'report/model/path.c',
  'report/model/place.c',
  'report/model/pool_model.c',
  'report/model/section.c',
  'report/model/sites.c',
  'report/model/sum.c',
  'report/read/failures.c',
  'report/read/read.c',
  'report/read/sites.c',
  'report/read/spaces.c',
  'report/read/warnings.c',
  'report/render/failure.c',
  'report/render/holders.c',
  'report/render/json.c',
  'report/render/json_writer.c',
  'report/render/page.c',
  'report/render/tables.c',
  'report/render/tables_walk.c',
  'report/render/text.c',
  'report/report.c',
)

# The accounting. It knows no hook, so a unit test can link it without replacing malloc.
record_sources = files(
  'capture/packing.c',
  'capture/writer.c',
  'guest/budget.c',
  'guest/local.c',
  'guest/lock.c',
  'guest/private_memory.c',
  'guest/proc/origin.c',
  'guest/proc/own_memory.c',
  'guest/proc/quick_smaps.c',
  'guest/proc/quick_unwind.c',
  'guest/proc/recent_traces.c',
  'guest/proc/resident_pages.c',
  'guest/proc/smaps.c',
  'guest/proc/unwind.c',
  'guest/ranges.c',
  'guest/sampler.c',
  'guest/stopwatch.c',
  'guest/table.c',
  'record/blocks/block_map.c',
  'record/blocks/blocks.c',
  'record/blocks/failures.c',
  'record/blocks/heap.c',
  'record/blocks/mappings.c',
  'record/blocks/repeats.c',
  'record/ledger/cells.c',
  'record/ledger/classes.c',
  'record/ledger/invariants.c',
  'record/ledger/ledger.c',
  'record/ledger/levels.c',
  'record/ledger/notes.c',
  'record/ledger/ops.c',
  'record/ledger/space.c',
  'record/ledger/state.c',
  'record/recorder.c',
  'record/sites/samples.c',
  'record/sites/sites.c',
  'record/sites/streams.c',
  'record/threads/callers.c',
  'record/threads/guard.c',
  'record/threads/tags.c',
  'record/threads/thread.c',
  'record/threads/uses.c',
)

# What only the preloaded library holds: the hooks, and what reaches into the program's libraries.
preload_sources = []
# The Python code that it holds.
python_scripts = []

# The scripts that features add to the HTML page.
html_sources = []

subdir('features')
subdir('facts')
subdir('loader')
subdir('device')
subdir('engines')

# It names the functions of all the others.
html_sources += files('features/sections.js')

subdir('python')
preload_sources += custom_target(
  input: python_scripts,
  output: 'python_scripts.inc',
  command: [find_program('../scripts/embed-python'), '@INPUT@'],
  capture: true,
)
