cli_sources += files(
  'binary.c',
  'demangle.c',
  'functions.c',
  'signature.c',
  'symbolise.c',
)
