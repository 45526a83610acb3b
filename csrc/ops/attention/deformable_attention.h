// What a device implements for deformable_attention.
#pragma once

#include <vector>

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// One image of the pyramid, and the points of each query and head that read it.
struct AttentionLevel {
  int64_t height;       // At least 1.
  int64_t width;        // At least 1.
  int64_t first_pixel;  // Along S, from where the level lies row by row.
  int64_t points;       // May be 0.
  int64_t first_point;  // Along P.
};

// result[b, q, h] = the sum over p of weights[b, q, h, p] * sample(value[b, level of p, h], p).
// None of B, S, H, D, Q and P is 0.
struct Attention {
  at::Tensor value;  // (B, S, H, D), with any strides.
  // Contiguous, and of one dtype: that of `value`, or float32 beside half and bfloat16.
  at::Tensor locations;                // (B, Q, H, P, 2): x, then y.
  at::Tensor weights;                  // (B, Q, H, P).
  std::vector<AttentionLevel> levels;  // In order, and covering S and P.
  // If false, a point is bilinear at x * width - 0.5. A tap outside the level adds exactly 0, and a
  // non-finite location adds 0 and has gradients of 0.
  // If true, it reads pixel trunc(x * width + 0.5), the product being rounded before the sum. That
  // is clamped to the level, with NaN as 0, and the locations' gradient is 0.
  bool discrete;
};

// `output` is contiguous (B, Q, H * D), in the dtype of `value`.
using DeformableAttentionKernel = void(const Attention& attention, const at::Tensor& output);
C10_EXPORT extern Slot<DeformableAttentionKernel> deformable_attention_slot;

// Each is contiguous, with the shape and dtype of its tensor in `Attention`, or is undefined if it
// is not wanted. At least one is wanted, and `locations` never beside `discrete`. The kernel writes
// every element.
struct AttentionGradients {
  at::Tensor value;
  at::Tensor locations;
  at::Tensor weights;
};

// `upstream` is like `output`, and contiguous too.
using DeformableAttentionBackwardKernel = void(const at::Tensor& upstream,
                                               const Attention& attention,
                                               const AttentionGradients& gradients);
C10_EXPORT extern Slot<DeformableAttentionBackwardKernel> deformable_attention_backward_slot;

}  // namespace torch_ascend_ops
