// F.grid_sample under patch() and enable().
#include <ATen/core/Tensor.h>
#include <ATen/ops/grid_sampler_2d_backward_ops.h>
#include <ATen/ops/grid_sampler_2d_ops.h>
#include <ATen/ops/grid_sampler_3d_backward_ops.h>
#include <ATen/ops/grid_sampler_3d_ops.h>

#include "csrc/core/checks.h"
#include "csrc/drop_in/drop_in.h"
#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops::drop_in {
namespace {

// In the order of torch's numbers.
constexpr std::array kModes{"bilinear", "nearest", "bicubic"};
constexpr std::array kFilters{Filter::kLinear, Filter::kNearest, Filter::kCubic};
constexpr std::array kPaddingModes{"zeros", "border", "reflection"};
constexpr std::array kPaddings{Padding::kConstant, Padding::kBorder, Padding::kReflection};

// Whatever our op would refuse is left to torch, which may take it, or has its own words for it.
template <typename Slot>
bool serves(const Slot& slot, int64_t rank, const at::Tensor& input, const at::Tensor& grid,
            uint64_t mode, uint64_t padding_mode) {
  const at::ScalarType dtype = input.scalar_type();
  const bool takes_float32_grid =
      is_float(dtype) ? dtype != at::kDouble : at::isIntegralType(dtype, /*includeBool=*/true);
  const bool valid_dtypes = grid.scalar_type() == at::kFloat
                                ? takes_float32_grid
                                : is_float(dtype) && grid.scalar_type() == dtype;
  return valid_dtypes && input.dim() == rank + 2 && grid.device() == input.device() &&
         mode < kModes.size() && padding_mode < kPaddings.size() &&
         slot.find({problem_of(input), Source::kGrid, kFilters[mode], kPaddings[padding_mode]});
}

template <typename TorchOp, int kRank>
at::Tensor forward(c10::DispatchKeySet keys, const at::Tensor& input, const at::Tensor& grid,
                   int64_t mode, int64_t padding_mode, bool align_corners) {
  if (!(is_on() && are_plain_tensors(keys) &&
        serves(sampling_slot, kRank, input, grid, mode, padding_mode))) {
    return TorchOp::redispatch(to_torch(keys), input, grid, mode, padding_mode, align_corners);
  }
  return run("torch_ascend_ops::grid_sample",
             {input, grid, kModes[mode], kPaddingModes[padding_mode], align_corners})[0]
      .toTensor();
}

template <typename TorchOp, int kRank>
std::tuple<at::Tensor, at::Tensor> backward(c10::DispatchKeySet keys, const at::Tensor& upstream,
                                            const at::Tensor& input, const at::Tensor& grid,
                                            int64_t mode, int64_t padding_mode, bool align_corners,
                                            std::array<bool, 2> wanted) {
  if (!((is_on() || was_on_for_current_node()) && are_plain_tensors(keys) &&
        serves(sampling_backward_slot, kRank, input, grid, mode, padding_mode))) {
    return TorchOp::redispatch(to_torch(keys), upstream, input, grid, mode, padding_mode,
                               align_corners, wanted);
  }
  // torch's op always returns the grid's gradient. Only its own node is known to ignore it.
  if (!current_node_is("GridSampler")) wanted[1] = true;
  const auto gradients = run(
      "torch_ascend_ops::_grid_sample_backward",
      {upstream, input, grid, kModes[mode], kPaddingModes[padding_mode], align_corners, wanted});
  return {wanted[0] ? gradients[0].toTensor() : at::Tensor(),
          wanted[1] ? gradients[1].toTensor() : at::Tensor()};
}

TORCH_LIBRARY_FRAGMENT(aten, aten) {
  using namespace at::_ops;
  aten.impl("grid_sampler_2d", torch::dispatch(kKey, &forward<grid_sampler_2d, 2>));
  aten.impl("grid_sampler_3d", torch::dispatch(kKey, &forward<grid_sampler_3d, 3>));
  aten.impl("grid_sampler_2d_backward",
            torch::dispatch(kKey, &backward<grid_sampler_2d_backward, 2>));
  aten.impl("grid_sampler_3d_backward",
            torch::dispatch(kKey, &backward<grid_sampler_3d_backward, 3>));
  watch_nodes_of(aten, "grid_sampler_2d");
  watch_nodes_of(aten, "grid_sampler_3d");
}

}  // namespace
}  // namespace torch_ascend_ops::drop_in
