json_reference = executable(
  'print-json-reference',
  'json-reference.c',
  include_directories: includes,
  link_with: report_library,
)
json_page = files('../docs/reference/json.md')
run_target('json-reference', command: ['sh', '-c', '"$0" >"$1"', json_reference, json_page])
test('json_reference_is_current', find_program('sh'), args: ['-c', '"$0" | diff -u "$1" -', json_reference, json_page])

if not get_option('unit_only')
  manual_page = files('../docs/reference/memspy.1')
  run_target('manual-page', command: ['sh', '-c', '"$0" "$1" >"$2"', files('manual-page'), memspy, manual_page])
endif
