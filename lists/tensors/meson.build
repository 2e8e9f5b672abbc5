record_sources += files('../../src/record/tensors.c')
report_sources += files('../../src/report/tensors.c', '../../src/report/tensors_text.c')
preload_sources += files('../../preload/torch/tensors.c')
cli_sources += files('../../src/cli/saved_tensors.c')
