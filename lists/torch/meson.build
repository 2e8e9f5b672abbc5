preload_sources += files(
  '../../preload/openmp.c',
  '../../preload/openmp_runtime.c',
  '../../preload/torch/attach.c',
  '../../preload/torch/operators.c',
  '../../preload/torch/python_api.c',
  '../../preload/torch/steps.c',
  '../../preload/torch/version.c',
)

# `memspy run` looks for this folder beside the program, and in the library folder.
python_site = meson.project_source_root() / 'src/python/site'
run_command('ln', '-sfn', python_site, meson.project_build_root() / 'memspy-site', check: true)
install_subdir(
  python_site,
  install_dir: library_dir / 'memspy-site',
  strip_directory: true,
  exclude_directories: '__pycache__',
)

unit_tests += 'tags'
