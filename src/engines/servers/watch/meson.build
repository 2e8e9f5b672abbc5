preload_sources += files('contexts.c', 'patterns.c', 'requests.c')
python_scripts += files(
  '_memspy_for_django.py',
  '_memspy_for_flask.py',
  '_memspy_for_starlette.py',
  '_memspy_requests.py',
)
