foreach source : ['base', 'budget', 'leaks', 'leaks_signal', 'levels', 'model', 'model_threads', 'pack', 'ranges', 'recent_traces', 'sampler', 'secrets', 'shortcuts', 'stopwatch', 'table', 'tags']
  name = 'test_' + source
  test(
    name,
    executable(
      name,
      [name + '.c', 'host.c'],
      include_directories: includes,
      dependencies: [cmocka, dependency('threads'), cc.find_library('m')],
      link_with: [record_library, report_library],
      link_args: source == 'shortcuts' ? ['-Wl,--wrap=ledger_cell'] : [],
    ),
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 900,
  )
endforeach

test(
  'test_dynamic',
  executable(
    'test_dynamic',
    ['test_dynamic.c', '../../src/loader/dynamic.c'],
    include_directories: includes,
    dependencies: cmocka,
  ),
  protocol: 'tap',
  env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
)

tensors_fixture = meson.project_source_root() / 'tests/fixtures/example-17118-18f484a235422d11.memspy'
test(
  'test_records',
  executable(
    'test_records',
    'test_records.c',
    include_directories: includes,
    c_args: '-DFIXTURE="@0@"'.format(tensors_fixture),
    dependencies: cmocka,
    link_with: report_library,
  ),
  protocol: 'tap',
  env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
)
