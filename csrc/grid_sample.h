// What a device implements for grid_sample.
#pragma once

#include "csrc/slot.h"

namespace torch_ascend_ops {

enum class Interpolation { kBilinear, kNearest };
enum class Padding { kZeros, kBorder, kReflection };

struct GridSampleOptions {
  Interpolation interpolation;
  Padding padding;
  bool align_corners;
};

// `input` is 4-D or 5-D with no empty dim. `grid` has its dtype, or float32 beside half and
// bfloat16. `output` is contiguous.
using GridSampleKernel = void(const at::Tensor& input, const at::Tensor& grid,
                              const GridSampleOptions& options, const at::Tensor& output);
C10_EXPORT extern Slot<GridSampleKernel> grid_sample_slot;

}  // namespace torch_ascend_ops
