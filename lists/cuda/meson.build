record_sources += files(
  '../../src/record/cuda.c',
  '../../src/record/cuda_memory.c',
  '../../src/record/devices.c',
  '../../src/record/failures.c',
  '../../src/record/kernels.c',
)
report_sources += files(
  '../../src/report/cuda.c',
  '../../src/report/devices.c',
  '../../src/report/failure.c',
  '../../src/report/kernels.c',
)
preload_sources += files(
  '../../preload/cuda/apart.c',
  '../../preload/cuda/arrays.c',
  '../../preload/cuda/dlsym.c',
  '../../preload/cuda/driver.c',
  '../../preload/cuda/hooks.c',
  '../../preload/cuda/kernel_api.c',
  '../../preload/cuda/launch.c',
  '../../preload/cuda/lookup.c',
  '../../preload/cuda/memory.c',
  '../../preload/cuda/nvtx.c',
  '../../preload/cuda/runtime.c',
  '../../preload/cuda/targets.c',
)

# The library itself never sees the toolkit.
nvcc = find_program('nvcc', required: false, native: true)
if nvcc.found()
  declarations = files('../../tests/cuda/declarations.cu')
  test('cuda_declarations', nvcc, args: ['-x', 'c++', '-std=c++17', '-c', declarations, '-o', 'cuda_declarations.o'], timeout: 120)
else
  test('cuda_declarations', find_program('sh'), args: ['-c', 'echo "needs the CUDA toolkit: nvcc is not on PATH"; exit 77'])
endif
