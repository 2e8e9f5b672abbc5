// Programs on the stand-in for PyTorch's allocator. A device has 924 MiB beside its context.
#include <memspy.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "c10_double.h"
#include "scenario.h"

static thread_local int device;

static void use_device(int ordinal) {
  void *context;
  CHECK(cuDevicePrimaryCtxRetain(&context, device = ordinal) == 0 && cuCtxSetCurrent(context) == 0);
}

static uint64_t tensor(const char *op, size_t mebibytes) {
  MEMSPY_SCOPE(op);
  return tensor_new(device, mebibytes * MIB);
}

static void drop(uint64_t address) { tensor_delete(device, address); }

static uint64_t outside(size_t mebibytes) {
  uint64_t address;
  return cuMemAlloc_v2(&address, mebibytes * MIB) == 0 ? address : 0;
}

SCENARIO(split) {
  use_device(0);
  uint64_t workspace = outside(50);
  tensor("weights", 8);
  uint64_t activations = tensor("conv", 100), small = tensor("relu", 4);
  drop(activations);
  drop(small);
  cuMemFree_v2(workspace);
  outside(10);
}

// The tensors peak first, and the device later.
SCENARIO(peaks_apart) {
  use_device(0);
  drop(tensor("conv", 200));
  empty_cache(0);
  tensor("weights", 30);
  uint64_t workspace = outside(300);
  cuMemFree_v2(workspace);
  tensor("late", 60);
}

SCENARIO(recovers) {
  use_device(0);
  drop(tensor("first", 500));
  CHECK(tensor("second", 600));
}

SCENARIO(recovers_after_an_outsider_failed) {
  use_device(0);
  drop(tensor("first", 500));
  CHECK(!outside(700));
  CHECK(outside(10) && tensor("second", 600));
}

// Nine segments of 100 MiB, each pinned by a tensor of 10.
SCENARIO(fragmented) {
  use_device(0);
  std::vector<uint64_t> rest, kept;
  for (int i = 0; i < 9; i++) {
    drop(tensor("activation", 100));
    kept.push_back(tensor(i < 7 ? "kv_cache" : "loss", 10));
    rest.push_back(tensor("activation", 90));
  }
  for (uint64_t address : rest) drop(address);
  outside(4);
  CHECK(!tensor("logits", 200));
  for (uint64_t address : kept) drop(address);
  empty_cache(0);
  if (scenario_argv[2]) memspy_reset();
}

SCENARIO(crowded_out) {
  use_device(0);
  tensor("weights", 300);
  outside(500);
  CHECK(!tensor("logits", 200));
}

SCENARIO(first_fails) {
  use_device(0);
  CHECK(!tensor("weights", 2000));
}

static void report(uint64_t address, size_t bytes, size_t allocated, size_t reserved,
                   c10::Device where) {
  c10::reportMemoryUsageToProfiler(reinterpret_cast<void *>(address), static_cast<int64_t>(bytes),
                                   allocated, reserved, where);
}

// Steps of 100 small tensors and a large one, but the second step has the given number.
SCENARIO(small_tensors) {
  constexpr size_t kSmall = 512, kSegment = 64 * MIB;
  use_device(0);
  uint64_t base = outside(kSegment / MIB);
  for (int step = 1; step <= 1000; step++) {
    size_t end = kSmall * (step == 2 ? atoi(scenario_argv[2]) : 100);
    memspy_phase_begin(MEMSPY_FORWARD);
    memspy_op_push_as("cell", MEMSPY_LAYER);
    memspy_op_push_as("add", MEMSPY_OPERATOR);
    for (size_t at = 0; at < end; at += kSmall)
      report(base + at, kSmall, at + kSmall, kSegment, {1, 0});
    report(base + end, MIB, end + MIB, kSegment, {1, 0});
    memspy_op_pop();
    memspy_op_pop();
    memspy_phase_end(MEMSPY_FORWARD);
    memspy_block_role(reinterpret_cast<void *>(base), MEMSPY_KV_CACHE);
    report(base + end, -size_t{MIB}, end, kSegment, {1, 0});
    for (; end; end -= kSmall) report(base + end - kSmall, -kSmall, end - kSmall, kSegment, {1, 0});
    memspy_step();
  }
}

SCENARIO(turned_down) {
  use_device(0);
  tensor("weights", 8);
  c10::reportOutOfMemoryToProfiler(atoi(scenario_argv[2]) * MIB, 8 * MIB, 20 * MIB, {1, 0});
}

SCENARIO(foreign_segment) {
  use_device(0);
  drop(tensor("weights", 40));
  report(outside(64), 16 * MIB, 16 * MIB, 104 * MIB, {1, 0});
}

SCENARIO(missed_tensor) { report(1 << 20, 512, 1024, 2 * MIB, {1, 0}); }

SCENARIO(not_reported) {
  use_device(0);
  allocate_unreported(64 * MIB);
  report(1 << 20, 512, 512, 0, {0, -1});
  report(1 << 20, 512, 512, 0, {12, 0});
}

SCENARIO(threads) {
  std::vector<std::thread> threads;
  for (unsigned i = 0; i < 4; i++)
    threads.emplace_back([i]() mutable {
      use_device(i % 2);
      tensor("kept", 1 + device);
      for (int round = 0; round < 300; round++) {
        drop(tensor("churn", 1 + rand_r(&i) % 60));
        if (round % 16 == 0) empty_cache(device);
      }
    });
  for (auto &thread : threads) thread.join();
}

SCENARIO(forks) {
  use_device(0);
  uint64_t weights = tensor("weights", 30);
  CHECK(fflush(stdout) == 0);
  if (fork() == 0) return drop(weights);
  CHECK(wait(nullptr) > 0);
}
