cc.has_header('uthash.h', required: true)

# For code that runs inside the watched program. The stack protector would need the loader as a
# library on some machines, and a fortified longjmp aborts on a coroutine's stack.
guest_args = ['-fno-stack-protector', '-U_FORTIFY_SOURCE', '-fasynchronous-unwind-tables', '-fno-plt']

# Reads captures and renders reports, for both the library and the command line.
report_sources = files(
  'base/arena.c',
  'base/buffer.c',
  'base/number.c',
  'base/options.c',
  'base/sys.c',
  'base/utf8.c',
  'report/advice.c',
  'report/holders.c',
  'report/json.c',
  'report/json_writer.c',
  'report/model.c',
  'report/page.c',
  'report/pool_model.c',
  'report/read.c',
  'report/read_spaces.c',
  'report/read_warnings.c',
  'report/text.c',
)

# The accounting. It knows no hook, so a unit test can link it without replacing malloc.
record_sources = files(
  'record/blocks.c',
  'record/callers.c',
  'record/capture.c',
  'record/classes.c',
  'record/guard.c',
  'record/heap.c',
  'record/ledger.c',
  'record/lock.c',
  'record/notes.c',
  'record/ops.c',
  'record/origin.c',
  'record/own.c',
  'record/recorder.c',
  'record/shadow.c',
  'record/space.c',
  'record/table.c',
  'record/tags.c',
  'record/thread.c',
)
