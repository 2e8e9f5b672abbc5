cli_sources += files(
  'cgroup.c',
  'child.c',
  'install_paths.c',
  'monitor.c',
  'pss.c',
  'shared_files.c',
  'tree.c',
  'watch.c',
  'watchable.c',
)
