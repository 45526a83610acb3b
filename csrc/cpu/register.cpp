#include "csrc/cpu/kernels.h"

namespace torch_ascend_ops::cpu {
namespace {

__attribute__((constructor)) void register_on_load() {
  Kernels kernels;
  kernels.has_64_bit_arithmetic = true;
  kernels.threshold_takes_strides = true;
  kernels.threshold = threshold;
  kernels.histogram = histogram;
  kernels.rotate = rotate;
  kernels.background_replace = background_replace;
  kernels.grid_sample = grid_sample;
  kernels.roiaware_pool3d = roiaware_pool3d;
  kernels.roiaware_pairs = roiaware_pairs;
  register_kernels(c10::DeviceType::CPU, kernels);
}

}  // namespace
}  // namespace torch_ascend_ops::cpu
