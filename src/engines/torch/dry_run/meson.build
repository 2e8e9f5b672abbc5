python_scripts += files(
  '_memspy_collectives.py',
  '_memspy_dispatch.py',
  '_memspy_dry_run.py',
  '_memspy_guesses.py',
  '_memspy_repeat.py',
  '_memspy_triton.py',
  '_memspy_values.py',
)
