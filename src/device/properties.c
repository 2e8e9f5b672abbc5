/* What a device says of itself. Programs choose their kernels and workspaces by these figures. */
#include <string.h>

#include "device/api.h"
#include "device/machine.h"
#include "device/unknown.h"

/* By compute capability, from the table of limits in the CUDA programming guide. */
static const struct limits {
  int capability, threads, blocks, shared_kib;
} limits[] = {
    {75, 1024, 16, 64},  {80, 2048, 32, 164}, {86, 1536, 16, 100},
    {89, 1536, 24, 100}, {90, 2048, 32, 228},
};

/* A figure has a number as an attribute, and a place in the cudaDeviceProp of CUDA 12 and in that
 * of CUDA 13, or 0 for none. */
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the rows below read best in this order
struct property {
  int16_t attribute, offsets[2];
  int64_t value;
  bool is_size; /* a size_t in the struct, and otherwise an int */
};

enum { LAST_ATTRIBUTE = 148, PROPERTIES_12_BYTES = 1032, PROPERTIES_13_BYTES = 1008 };

/* Every other attribute up to LAST_ATTRIBUTE is 0: a feature that this device lacks. */
static void each_property(int ordinal, void (*visit)(const struct property *, void *), void *with) {
  const struct gpu *gpu = machine_get()->gpu;
  const struct limits *limit = limits;
  while (limit->capability != 10 * gpu->major + gpu->minor) limit++;
  int64_t reserved_bytes = gpu->major >= 8 ? KIB : 0;
  const struct property properties[] = {
      {0, {288, 288}, machine_get()->capacity_bytes, true},
      {1, {320, 320}, 1024}, /* threads in a block, in all and along each axis */
      {2, {324, 324}, 1024},
      {3, {328, 328}, 1024},
      {4, {332, 332}, 64},
      {5, {336, 336}, INT32_MAX}, /* blocks in a grid */
      {6, {340, 340}, 65535},
      {7, {344, 344}, 65535},
      {8, {296, 296}, 48 * KIB, true},   /* shared memory of a block */
      {9, {352, 352}, 64 * KIB, true},   /* constant memory */
      {10, {308, 308}, 32},              /* threads in a warp */
      {11, {312, 312}, INT32_MAX, true}, /* the largest pitch */
      {12, {304, 304}, 65536},           /* registers of a block */
      {13, {348}, 1400000},              /* the clock, in kHz; nominal */
      {14, {368, 368}, 512, true},       /* the alignment of textures */
      {16, {388, 384}, gpu->processors},
      {19, {400, 392}, true}, /* it maps host memory */
      {31, {576, 560}, true}, /* it runs kernels concurrently */
      {33, {584, 568}, machine_bus(machine_get()->indexes[ordinal])},
      {36, {608}, 1200000},       /* the memory's clock; nominal */
      {37, {612, 592}, 4096},     /* the bits of its bus; nominal */
      {38, {616, 596}, 40 * MIB}, /* the L2 cache; nominal */
      {39, {624, 604}, limit->threads},
      {40, {600, 584}, 2},    /* copy engines */
      {41, {604, 588}, true}, /* unified addressing */
      {75, {360, 360}, gpu->major},
      {76, {364, 364}, gpu->minor},
      {78, {628, 608}, true}, /* streams have priorities */
      {81, {640, 624}, limit->shared_kib * KIB, true},
      {82, {648, 632}, 65536}, /* registers of a processor */
      {83, {652, 636}, true},  /* managed memory */
      {89, {676, 656}, true},  /* and concurrent access to it */
      {95, {688, 668}, true},  /* cooperative launches */
      {97, {696, 672}, limit->shared_kib * KIB - reserved_bytes, true},
      {99, {728, 704}, true}, /* host memory can be registered */
      {102, {0}, true},       /* virtual memory management */
      {106, {712, 688}, limit->blocks},
      {111, {720, 696}, reserved_bytes, true},
      {115, {744, 720}, true},            /* memory pools */
      {120, {772, 748}, gpu->major >= 9}, /* clusters */
      {127, {0}, gpu->major >= 9},        /* tensor maps */
  };
  for (size_t i = 0; i < COUNT_OF(properties); i++) visit(&properties[i], with);
}

static void take_if_asked(const struct property *property, void *asked) {
  if (property->attribute == ((struct property *)asked)->attribute)
    *(struct property *)asked = *property;
}

API(cuDeviceGetAttribute, (int *out, int attribute, int ordinal)) {
  if (!machine_has(ordinal)) return CUDA_INVALID_DEVICE;
  if (attribute <= 0 || attribute > LAST_ATTRIBUTE)
    return unknown_variant("cuDeviceGetAttribute", attribute);
  struct property asked = {attribute};
  each_property(ordinal, take_if_asked, &asked);
  *out = (int)asked.value;
  return CUDA_OK;
}

API(cudaDeviceGetAttribute, (int *out, int attribute, int ordinal)) {
  return api_runtime_result(cuDeviceGetAttribute(out, attribute, ordinal));
}

API(cuDeviceGetName, (char *out, int room, int ordinal)) {
  if (!machine_has(ordinal)) return CUDA_INVALID_DEVICE;
  (void)snprintf(out, (size_t)room, "%s", machine_get()->product);
  return CUDA_OK;
}

API(cuDeviceGetUuid_v2, (unsigned char *out, int ordinal)) {
  if (!machine_has(ordinal)) return CUDA_INVALID_DEVICE;
  memset(out, 0, 16);
  out[15] = (unsigned char)machine_get()->indexes[ordinal];
  return CUDA_OK;
}

API(cuDeviceTotalMem_v2, (size_t * out, int ordinal)) {
  *out = (size_t)machine_get()->capacity_bytes;
  return machine_has(ordinal) ? CUDA_OK : CUDA_INVALID_DEVICE;
}

API(cudaDeviceGetPCIBusId, (char *out, int room, int ordinal)) {
  if (!machine_has(ordinal)) return api_runtime_result(CUDA_INVALID_DEVICE);
  (void)snprintf(out, (size_t)room, "0000:%02X:00.0", machine_bus(machine_get()->indexes[ordinal]));
  return CUDA_OK;
}

struct filling {
  char *out;
  bool is_13;
};

static void put(const struct property *property, void *with) {
  const struct filling *filling = with;
  char *place = filling->out + property->offsets[filling->is_13];
  if (place == filling->out) return;
  if (property->is_size) {
    *(int64_t *)place = property->value;
  } else {
    *(int *)place = (int)property->value;
  }
}

static int fill(char *out, int ordinal, bool is_13) {
  enum { NAME_BYTES = 256 }; /* the UUID follows */
  if (!machine_has(ordinal)) return api_runtime_result(CUDA_INVALID_DEVICE);
  memset(out, 0, is_13 ? PROPERTIES_13_BYTES : PROPERTIES_12_BYTES);
  cuDeviceGetName(out, NAME_BYTES, ordinal);
  cuDeviceGetUuid_v2((unsigned char *)out + NAME_BYTES, ordinal);
  each_property(ordinal, put, &(struct filling){out, is_13});
  return CUDA_OK;
}

API(cudaGetDeviceProperties_v2, (char *out, int ordinal)) { return fill(out, ordinal, false); }

/* CUDA 11 has a smaller struct under the same name. */
API(cudaGetDeviceProperties, (char *out, int ordinal)) {
  if (unknown_has_runtime("libcudart.so.11"))
    return api_runtime_result(unknown_call("cudaGetDeviceProperties of CUDA 11"));
  return fill(out, ordinal, true);
}
