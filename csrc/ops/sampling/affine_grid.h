// What a device implements for affine_grid.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// `theta` is (N, d, d + 1). `grid` is contiguous (N, *size, d) in the same float dtype, and gets
// theta @ [x, y, (z,) 1]. Along an axis of n pixels, pixel i has the coordinate (2i + 1 - n) / n.
// With `align_corners` it has (2i + 1 - n) / (n - 1), or 0 where n is 1.
using AffineGridKernel = void(const at::Tensor& theta, bool align_corners, const at::Tensor& grid);
C10_EXPORT extern Slot<AffineGridKernel> affine_grid_slot;

// `upstream` has the grid's shape, any strides and at least one element. `theta_gradient` is
// contiguous.
using AffineGridBackwardKernel = void(const at::Tensor& upstream, bool align_corners,
                                      const at::Tensor& theta_gradient);
C10_EXPORT extern Slot<AffineGridBackwardKernel> affine_grid_backward_slot;

}  // namespace torch_ascend_ops
