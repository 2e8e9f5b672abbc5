python_scripts += files('_memspy_uploads.py')
