#include <ATen/Context.h>

#include "csrc/core/rearrange.h"
#include "csrc/npu/core/bytes.h"
#include "csrc/npu/core/launch.h"
#include "csrc/npu/core/supports.h"
#include "csrc/npu/sampling/sampling.h"
#include "op_kernel/sampling/sampling_backward_tiling.h"

namespace torch_ascend_ops::npu {
namespace {

// In the layout in which the kernel reads it best.
at::Tensor input_to_read(const at::Tensor& input, const Sampling& sampling,
                         const SamplingGradients& gradients) {
  // Its own gradient needs only its shape, which the result has without a copy.
  if (!gradients.points.defined() && !gradients.matrix.defined()) return gradients.input;
  // The 64 taps of 16 interleaved channels would not fit UB.
  return input.dim() == 5 && sampling.filter == Filter::kCubic ? as_contiguous(input) : input;
}

void sample_backward(const at::Tensor& upstream, const at::Tensor& input, const Sampling& sampling,
                     const SamplingGradients& gradients) {
  // The forward's nearest filter moves bits, but this pass computes in every mode.
  Sampling interpolating = sampling;
  interpolating.filter = Filter::kLinear;
  SamplingArguments arguments = sampling_arguments(input_to_read(input, sampling, gradients),
                                                   interpolating, upstream.sizes().slice(2));
  arguments.problem.filter = sampling.filter;

  const auto& [of_input, of_points, of_matrix] = gradients;
  const bool is_flow = of_points.defined() && sampling.locations.source == Source::kTransform;
  launch("aclnnTaoSamplingBackward", arguments.input, arguments.points, arguments.matrix,
         arguments.fills, flat_bytes(upstream), ToList(arguments.problem), of_input.defined(),
         of_points.defined(), of_matrix.defined(), at::globalContext().deterministicAlgorithms(),
         bytes_to_write(of_input, input),
         bytes_to_write(is_flow ? of_points.movedim(-1, 1) : of_points, input),
         of_matrix.defined() ? of_matrix.view(-1) : input.new_empty({1}, at::kFloat));
}

const SlotFiller filler(sampling_backward_slot, at::kPrivateUse1, sample_backward,
                        [](const SamplingProblem& problem) {
                          return computes<tao::sampling::kSamplingBackwardNeeds>(problem);
                        });

}  // namespace
}  // namespace torch_ascend_ops::npu
