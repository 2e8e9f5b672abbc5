# What only a wheel installs. meson-python unpacks the data folder at the top of the environment.
data = get_option('datadir')
install_data('../include/memspy.h', install_dir: data / 'include')
install_data('../docs/reference/memspy.1', install_dir: data / 'share/man/man1')
install_subdir(
  '../src/python/memspy',
  install_dir: import('python').find_installation().get_install_dir(),
  exclude_directories: '__pycache__',
)
# `pip install --target` throws the folder lib away, and a wheel cannot hold a link.
foreach name, library : {'libmemspy.so': libmemspy, 'memspy-device.so': device_library}
  custom_target(
    input: library,
    output: name,
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: data / 'libexec/memspy',
  )
endforeach
