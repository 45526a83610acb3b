#include "csrc/ops/sampling/grid_sample.h"

#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/node.h"
#include "csrc/ops/sampling/sampling_call.h"

namespace torch_ascend_ops {
namespace {

constexpr const char* kOp = "grid_sample";
constexpr const char* kBackward = "_grid_sample_backward";

std::vector<at::Tensor> differentiate(const at::Tensor& upstream, at::ArrayRef<c10::IValue> given,
                                      NativeGradient::Wanted wanted) {
  static const auto op = find_op<decltype(grid_sample_backward)>(kBackward);
  const auto [of_input, of_grid] =
      op.call(upstream, given[0].toTensor(), given[1].toTensor(), given[2].toStringView(),
              given[3].toStringView(), given[4].toBool(), wanted);
  return {of_input, of_grid};
}

constexpr NativeGradient kGradient{"GridSampleBackward", 2, differentiate};

}  // namespace

Sampling checked_grid_sampling(const at::Tensor& input, const at::Tensor& grid,
                               c10::string_view mode, c10::string_view padding_mode,
                               bool align_corners) {
  const Filter filter = choose_filter(kOp, mode);
  const auto padding = choose<Padding>(kOp, "padding_mode", padding_mode,
                                       {{"zeros", Padding::kConstant},
                                        {"border", Padding::kBorder},
                                        {"reflection", Padding::kReflection}});
  check_sampled_input(kOp, input, filter);
  TORCH_CHECK(grid.dim() == input.dim(), kOp, ": grid must be ", input.dim(),
              "-D like input, but has shape ", grid.sym_sizes());
  TORCH_SYM_CHECK(grid.sym_size(0).sym_eq(input.sym_size(0)), kOp,
                  ": grid must have the batch size of input (", input.sym_size(0),
                  "), but has shape ", grid.sym_sizes());
  TORCH_SYM_CHECK(grid.sym_size(-1).sym_eq(input.dim() - 2), kOp, ": grid must have ",
                  input.dim() - 2, " coordinates in its last dim, but has shape ",
                  grid.sym_sizes());
  TORCH_CHECK(!input.is_floating_point() || grid.scalar_type() == input.scalar_type() ||
                  (grid.scalar_type() == at::kFloat && input.element_size() == 2),
              kOp, ": grid must have the dtype of input (", dtype_name(input.scalar_type()),
              "), or be float32 beside half or bfloat16, but got ", dtype_name(grid.scalar_type()));
  check_points(kOp, "grid", grid, input);
  return {
      {.source = Source::kGrid, .points = grid, .align_corners = align_corners}, filter, padding};
}

at::Tensor grid_sample(const at::Tensor& input, const at::Tensor& grid, c10::string_view mode,
                       c10::string_view padding_mode, bool align_corners) {
  Sampling sampling = checked_grid_sampling(input, grid, mode, padding_mode, align_corners);
  at::Tensor output = new_result(input, sampled_shape(input, size_of_points(grid)));
  if (try_sampling(input, std::move(sampling), output)) return output;
  return call_fallback(kOp, {input, grid, mode, padding_mode, align_corners})[0].contiguous();
}

std::tuple<at::Tensor, at::Tensor> grid_sample_backward(
    const at::Tensor& upstream, const at::Tensor& input, const at::Tensor& grid,
    c10::string_view mode, c10::string_view padding_mode, bool align_corners,
    std::array<bool, 2> wanted) {
  Sampling sampling = checked_grid_sampling(input, grid, mode, padding_mode, align_corners);
  check_upstream(kBackward, upstream, input, sampled_shape(input, size_of_points(grid)));
  const SamplingGradients gradients{new_gradient(input, wanted[0]), new_gradient(grid, wanted[1])};
  if (try_sampling_backward(upstream, input, std::move(sampling), gradients)) {
    return {gradients.input, gradients.points};
  }
  const auto results =
      call_fallback(kBackward, {upstream, input, grid, mode, padding_mode, align_corners, wanted});
  return {results[0], results[1]};
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "grid_sample(Tensor input, Tensor grid, str mode='bilinear', str padding_mode='zeros', "
            "bool align_corners=False) -> Tensor",
            &grid_sample, &kGradient);
  define_op(library,
            "_grid_sample_backward(Tensor upstream, Tensor input, Tensor grid, str mode, "
            "str padding_mode, bool align_corners, bool[2] wanted) -> (Tensor, Tensor)",
            &grid_sample_backward);
}

}  // namespace torch_ascend_ops
