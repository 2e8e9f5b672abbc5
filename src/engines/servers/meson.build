subdir('watch')
