#include "csrc/grid_sample.h"
#include "csrc/npu/launch.h"
#include "csrc/npu/supports.h"

namespace torch_ascend_ops::npu {
namespace {

void grid_sample(const at::Tensor& input, const at::Tensor& grid, const GridSampleOptions& options,
                 const at::Tensor& output) {
  // The kernel pads the channels of such an input to 16, so a few are better made planar.
  constexpr int64_t kLeastChannelsLast = 8;
  const at::Tensor interleaved = input.movedim(1, -1);
  const bool channels_last =
      input.size(1) >= kLeastChannelsLast && !input.is_contiguous() && interleaved.is_contiguous();
  launch("aclnnTaoGridSample", channels_last ? interleaved : input.contiguous(), grid.contiguous(),
         options.interpolation, options.padding, options.align_corners, channels_last, output);
}

const SlotFiller filler(grid_sample_slot, at::kPrivateUse1, grid_sample, has_arithmetic_for);

}  // namespace
}  // namespace torch_ascend_ops::npu
