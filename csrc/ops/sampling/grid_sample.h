// grid_sample's two ops, for the C++ that calls them.
#pragma once

#include <array>
#include <tuple>

#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops {

// Raises whatever the op would.
Sampling checked_grid_sampling(const at::Tensor& input, const at::Tensor& grid,
                               c10::string_view mode, c10::string_view padding_mode,
                               bool align_corners);

at::Tensor grid_sample(const at::Tensor& input, const at::Tensor& grid, c10::string_view mode,
                       c10::string_view padding_mode, bool align_corners);

std::tuple<at::Tensor, at::Tensor> grid_sample_backward(
    const at::Tensor& upstream, const at::Tensor& input, const at::Tensor& grid,
    c10::string_view mode, c10::string_view padding_mode, bool align_corners,
    std::array<bool, 2> wanted);

}  // namespace torch_ascend_ops
