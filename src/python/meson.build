python_scripts += files(
  '_memspy_for_pytest.py',
  'memspy/__init__.py',
  'memspy/_library.py',
  'memspy/_magic.py',
  'memspy/_measure.py',
  'memspy/_measured.py',
  'memspy/_op.py',
  'memspy/_pytest_plugin.py',
  'memspy/_tasks.py',
  'memspy/_wrappers.py',
)
