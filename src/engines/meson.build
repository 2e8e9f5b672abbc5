subdir('cpython')
subdir('torch')
