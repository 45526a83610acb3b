// The sampler's backward pass on the CPU, for grid_sample, remap and warp.
//
// It has two halves, and only the wanted ones run:
//   - points_gradient.h gathers, as the forward pass does. Threads share out the points.
//   - input_gradient.h scatters. Threads share out the pixels, so that no two add to the same
//     one, and each pixel's sum is taken in one order whatever the number of threads.
#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/backward/input_gradient.h"
#include "csrc/cpu/sampling/backward/points_gradient.h"
#include "csrc/cpu/sampling/tensors.h"

namespace torch_ascend_ops::cpu::sampling::backward {
namespace {

Images images_of(const at::Tensor& tensor) {
  return {tensor.const_data_ptr(), tensor.scalar_type(), tensor.stride(0), layout_of(tensor)};
}

Result result_of(const at::Tensor& gradient) {
  if (!gradient.defined()) return {};
  prefer_huge_pages(gradient);
  return {gradient.mutable_data_ptr(), gradient.scalar_type()};
}

template <typename Real>
void run_passes(const Pass& pass, const SamplingGradients& gradients) {
  std::optional<InputGradient<Real>> of_input;
  if (gradients.input.defined()) of_input.emplace(pass, result_of(gradients.input));
  const at::Tensor &points = gradients.points, &matrix = gradients.matrix;
  if (pass.rule.filter == Filter::kNearest) {  // a step has no slope
    if (points.defined()) points.zero_();
    if (matrix.defined()) matrix.zero_();
  } else if (points.defined() || matrix.defined()) {
    const bool is_planar = points.defined() && !points.is_contiguous();
    PointsGradient<Real>(pass, {result_of(points), is_planar, result_of(matrix)})
        .run(of_input ? &of_input->bands() : nullptr);
  }
  if (of_input) of_input->run();
}

void sampling_backward(const at::Tensor& upstream, const at::Tensor& input, const Sampling& how,
                       const SamplingGradients& gradients) {
  const Images pixels = images_of(input);
  const Pass pass{.input = pixels,
                  .upstream = images_of(upstream),
                  .batch = input.size(0),
                  .channels = input.size(1),
                  .locations = locations_of(how.locations, pixels.layout, upstream),
                  .rule = rule_of(how),
                  .fill = how.fill};
  const bool needs_double = pixels.dtype == at::kDouble || pixels.layout.has_long_axis();
  needs_double ? run_passes<double>(pass, gradients) : run_passes<float>(pass, gradients);
}

const SlotFiller filler(sampling_backward_slot, at::kCPU, sampling_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu::sampling::backward
