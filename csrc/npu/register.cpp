// Hands the NPU's kernels to the ops when this library loads.
#include "csrc/npu/kernels.h"

namespace torch_ascend_ops::npu {
namespace {

[[maybe_unused]] const bool kRegistered = [] {
  Kernels kernels;
  kernels.in_plain_layout = in_plain_layout;
  kernels.grid_sample = grid_sample;
  kernels.threshold = threshold;
  kernels.rotate = rotate;
  kernels.background_replace = background_replace;
  kernels.roiaware_pool3d = roiaware_pool3d;
  register_kernels(c10::DeviceType::PrivateUse1, kernels);
  return true;
}();

}  // namespace
}  // namespace torch_ascend_ops::npu
