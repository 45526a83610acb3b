// What a device implements for the gradients of background_replace.
//
//   background    grad * (1 - mask)
//   source        grad * mask
//   mask          grad * (source - background)
//
// The gradient of a broadcast input is the sum of these terms over the dims that it lacks. A pass
// goes over the frames once. It makes one such sum, and any gradients that need none.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// Contiguous memory in the pass's shape, less the dims that it is broadcast along or summed over.
struct BlendArray {
  at::Tensor memory;         // undefined where the pass has no use for it
  uint64_t absent_dims = 0;  // bit i stands for dim i

  bool has(size_t dim) const { return (absent_dims >> dim & 1) == 0; }
};

// What a pass sums. kGrad is `grad` itself, which adds up the parts that an earlier pass left.
enum class BlendTerm { kNone, kBackground, kMask, kGrad };

struct BlendPass {
  // Of rank 1 or more, in the results' memory order, with neighbours merged wherever all arrays
  // allow: the usual forms arrive as (frames, pixels, channels) or (frames, channels, pixels).
  at::DimVector shape;
  BlendArray grad, background, source, mask;
  at::Tensor background_grad, source_grad;  // contiguous in the whole shape, or undefined

  BlendTerm term = BlendTerm::kNone;
  // `parts` arrays, one after another, that add up to the sums. How the terms are dealt out to them
  // may depend on the shape, but not on the number of threads or cores.
  BlendArray sums;
  int64_t parts = 1;
};

struct BlendBackwardProblem : Problem {
  at::ScalarType mask_dtype = at::kFloat;
  int64_t rank = 1;  // of the pass's shape
};

// Terms and sums are computed in float32, or in float64 if `grad` is.
using BackgroundReplaceBackwardKernel = void(const BlendPass& pass);
C10_EXPORT extern Slot<BackgroundReplaceBackwardKernel, BlendBackwardProblem>
    background_replace_backward_slot;

}  // namespace torch_ascend_ops
