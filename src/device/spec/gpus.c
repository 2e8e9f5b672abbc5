/* Each capacity is what PyTorch printed on such a device. It varies by up to 1% with the driver.
 * Compute capabilities are from developer.nvidia.com/cuda-gpus. */
#include "device/spec/gpus.h"

#include <string.h>

const struct gpu gpus[] = {
    {"t4", "Tesla T4", 14920, 7, 5, 40, "github.com/QwenLM/Qwen3-VL/issues/1046"},
    {"l4", "NVIDIA L4", 22563, 8, 9, 58, "Unsloth's banner, in published logs"},
    {"a10g", "NVIDIA A10G", 22587, 8, 6, 80, "get_device_properties, in a published example"},
    {"l40s", "NVIDIA L40S", 45486, 8, 9, 142, "github.com/stepfun-ai/Step-Video-T2V/issues/8"},
    {"rtx3090", "NVIDIA GeForce RTX 3090", 24268, 8, 6, 82, "github.com/GaoLii/DSP/issues/10"},
    {"rtx4090", "NVIDIA GeForce RTX 4090", 24207, 8, 9, 128,
     "github.com/3DTopia/Phidias-Diffusion/issues/8"},
    {"a100-40", "NVIDIA A100-SXM4-40GB", 40448, 8, 0, 108, "github.com/TianheWu/CoSeR/issues/10"},
    {"a100-80", "NVIDIA A100-SXM4-80GB", 81152, 8, 0, 108,
     "github.com/wbfwonderful/Vad-R1/issues/11"},
    {"h100", "NVIDIA H100 80GB HBM3", 81009, 9, 0, 132,
     "github.com/vllm-project/vllm/issues/27508"},
    {"h200", "NVIDIA H200", 143165, 9, 0, 132, "torchtitan's banner, in published logs"},
};
const size_t gpu_count = COUNT_OF(gpus);

const struct gpu *gpus_find(const char *name) {
  for (size_t i = 0; i < gpu_count; i++)
    if (strcmp(gpus[i].name, name) == 0) return &gpus[i];
  return NULL;
}
