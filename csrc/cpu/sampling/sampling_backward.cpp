// The sampler's backward pass on the CPU, for grid_sample, remap and warp, and the backward pass of
// that for grid_sample.
//
// It has two halves, and only the wanted ones run:
//   - points_gradient.h gathers, as the forward pass does. Threads share out the points.
//   - input_gradient.h scatters. Threads share out the pixels, so that no two add to the same
//     one, and each pixel's sum is taken in one order whatever the number of threads.
#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/backward/input_gradient.h"
#include "csrc/cpu/sampling/backward/points_gradient.h"
#include "csrc/cpu/sampling/backward/small_images.h"
#include "csrc/cpu/sampling/tensors.h"
#include "csrc/ops/sampling/grid_sample_double_backward.h"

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

Pass pass_of(const at::Tensor& upstream, const at::Tensor& input, const Sampling& how) {
  const Images pixels = images_of(input);
  return {.input = pixels,
          .upstream = images_of(upstream),
          .batch = input.size(0),
          .channels = input.size(1),
          .locations = locations_of(how.locations, pixels.layout, upstream),
          .rule = rule_of(how),
          .fill = how.fill};
}

bool needs_double(const Pass& pass) {
  return pass.input.dtype == at::kDouble || needs_double_positions(pass.input.layout, pass.rule);
}

template <typename Real>
void run_halves(const Pass& pass, const Result& input, const PointsResults& points) {
  std::optional<InputGradient<Real>> of_input;
  if (input.data) of_input.emplace(pass, input);
  if (points.points.data || points.matrix.data) {
    write_points_gradient<Real>(pass, points, of_input ? &of_input->bands() : nullptr);
  }
  if (of_input) of_input->run();
}

void write_gradients(const Pass& pass, const SamplingGradients& gradients) {
  const at::Tensor &points = gradients.points, &matrix = gradients.matrix;
  const auto is_shared = [&](const at::Tensor& gradient) {
    return gradient.defined() && gradient.size(0) != pass.batch;
  };
  PointsResults results{.points = result_of(points),
                        .is_planar = points.defined() && !points.is_contiguous(),
                        .shares_points = is_shared(points),
                        .matrix = result_of(matrix),
                        .shares_matrix = is_shared(matrix)};
  if (pass.rule.filter == Filter::kNearest) {  // a step has no slope
    if (points.defined()) points.zero_();
    if (matrix.defined()) matrix.zero_();
    results = {};
  }
  const Result input = result_of(gradients.input);
  if (try_small_images(pass, input, results)) return;
  (needs_double(pass) ? run_halves<double> : run_halves<float>)(pass, input, results);
}

void sampling_backward(const at::Tensor& upstream, const at::Tensor& input, const Sampling& how,
                       const SamplingGradients& gradients) {
  write_gradients(pass_of(upstream, input, how), gradients);
}

void double_backward(const at::Tensor& upstream, const at::Tensor& input, const Sampling& how,
                     const at::Tensor& direction, const SecondGradients& gradients) {
  Pass pass = pass_of(upstream, input, how);
  const PlainLocations steps = locations_of({.source = Source::kPositions, .points = direction},
                                            pass.input.layout, upstream);
  pass.direction = &steps;
  write_gradients(pass, {gradients.input, gradients.grid});
  if (!gradients.upstream.defined()) return;
  const auto write =
      needs_double(pass) ? write_rates_of_samples<double> : write_rates_of_samples<float>;
  write(pass, result_of(gradients.upstream));
}

const SlotFiller filler(sampling_backward_slot, at::kCPU, sampling_backward);
const SlotFiller double_filler(grid_sample_double_backward_slot, at::kCPU, double_backward);

}  // namespace
}  // namespace torch_ascend_ops::cpu::sampling::backward
