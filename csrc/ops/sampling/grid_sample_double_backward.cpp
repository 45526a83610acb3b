#include "csrc/ops/sampling/grid_sample_double_backward.h"

#include "csrc/core/batch_sum.h"
#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/ops/sampling/grid_sample.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops {

Slot<GridSampleDoubleBackwardKernel, SamplingProblem> grid_sample_double_backward_slot;

namespace {

constexpr const char* kOp = "_grid_sample_double_backward";

std::tuple<at::Tensor, at::Tensor, at::Tensor> grid_sample_double_backward(
    const at::Tensor& direction, const at::Tensor& upstream, const at::Tensor& input,
    const at::Tensor& grid, c10::string_view mode, c10::string_view padding_mode,
    bool align_corners, std::array<bool, 3> wanted) {
  const Sampling sampling = checked_grid_sampling(input, grid, mode, padding_mode, align_corners);
  check_upstream(kOp, upstream, input, sampled_shape(input, size_of_points(grid)));
  check_same_device(kOp, "direction", direction, "grid", grid);
  check_same_dtype(kOp, "direction", direction, "grid", grid);
  TORCH_CHECK(direction.sym_sizes() == grid.sym_sizes(), kOp,
              ": direction must have the shape of grid ", grid.sym_sizes(), ", but got ",
              direction.sym_sizes());
  const SecondGradients gradients{new_gradient(upstream, wanted[0]), new_gradient(input, wanted[1]),
                                  new_gradient(grid, wanted[2])};
  const std::tuple results{gradients.upstream, gradients.input, gradients.grid};
  if (input.is_meta() || !(wanted[0] || wanted[1] || wanted[2])) return results;
  if (upstream.numel() == 0 || sampling.filter == Filter::kNearest) {
    for (const at::Tensor& gradient : {gradients.upstream, gradients.input, gradients.grid}) {
      if (gradient.defined()) cleared(gradient);
    }
    return results;
  }
  if (const auto kernel = grid_sample_double_backward_slot.find(problem_of(input, sampling))) {
    kernel(upstream, input, sampling, direction, gradients);
    return results;
  }
  const auto found = call_fallback(
      kOp, {direction, upstream, input, grid, mode, padding_mode, align_corners, wanted});
  return {found[0], found[1], found[2]};
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "_grid_sample_double_backward(Tensor direction, Tensor upstream, Tensor input, "
            "Tensor grid, str mode, str padding_mode, bool align_corners, bool[3] wanted) "
            "-> (Tensor, Tensor, Tensor)",
            &grid_sample_double_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
