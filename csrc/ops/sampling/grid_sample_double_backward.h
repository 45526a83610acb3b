// What a device implements for the second derivatives of grid_sample.
#pragma once

#include "csrc/ops/sampling/sampling.h"

namespace torch_ascend_ops {

// The gradients of sum(direction * the grid's gradient). Each is undefined unless it is wanted; at
// least one is. They are contiguous, with their tensor's shape and dtype.
struct SecondGradients {
  at::Tensor upstream;
  at::Tensor input;
  at::Tensor grid;
};

// As `SamplingBackwardKernel`, for a grid and a filter other than nearest. `direction` has the
// grid's shape and dtype.
using GridSampleDoubleBackwardKernel = void(const at::Tensor& upstream, const at::Tensor& input,
                                            const Sampling& sampling, const at::Tensor& direction,
                                            const SecondGradients& gradients);
C10_EXPORT extern Slot<GridSampleDoubleBackwardKernel, SamplingProblem>
    grid_sample_double_backward_slot;

}  // namespace torch_ascend_ops
