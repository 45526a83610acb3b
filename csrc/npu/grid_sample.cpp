#include "csrc/npu/launch.h"
#include "csrc/npu/supports.h"
#include "csrc/sampling.h"

namespace torch_ascend_ops::npu {
namespace {

bool supports(const SamplingProblem& problem) {
  return problem.source == Source::kGrid && problem.filter != Filter::kCubic &&
         at::isFloatingType(problem.dtype) && has_arithmetic_for(problem);
}

void grid_sample(const at::Tensor& input, const Sampling& sampling, const at::Tensor& output) {
  // The kernel pads the channels of such an input to 16, so a few are better made planar.
  constexpr int64_t kLeastChannelsLast = 8;
  const at::Tensor interleaved = input.movedim(1, -1);
  const bool channels_last =
      input.size(1) >= kLeastChannelsLast && !input.is_contiguous() && interleaved.is_contiguous();
  launch("aclnnTaoGridSample", channels_last ? interleaved : input.contiguous(),
         sampling.locations.points.contiguous(), sampling.filter, sampling.padding,
         sampling.locations.align_corners, channels_last, output);
}

const SlotFiller filler(sampling_slot, at::kPrivateUse1, grid_sample, supports);

}  // namespace
}  // namespace torch_ascend_ops::npu
