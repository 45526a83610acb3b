// What a device implements for background_replace.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// The mask as it broadcasts to `source`: one with a value for each pixel gains its channel dim.
// Raises if no reading of it fits, or two that differ.
at::Tensor broadcastable_mask(const at::Tensor& mask, const at::Tensor& source);

// All four tensors have one shape, of rank 1 or more: the dims are in the result's memory order,
// dims of size 1 are dropped, and neighbours are merged wherever all four allow. `output` is
// contiguous; a broadcast dim of `background` or `mask` has stride 0. So the usual forms arrive as
// (frames, pixels, channels), (frames, channels, pixels) or a part of those. `background` has the
// dtype of `source`. `mask` is bool, uint8 (0 to 255), half, bfloat16 or float32; beside a float64
// source it is always float64. An input is either exactly `output`, or does not overlap it.
using BackgroundReplaceKernel = void(const at::Tensor& background, const at::Tensor& source,
                                     const at::Tensor& mask, const at::Tensor& output);
C10_EXPORT extern Slot<BackgroundReplaceKernel> background_replace_slot;

// The images whose last dim runs backwards, as in NumPy's `frame[..., ::-1]`.
struct ReversedChannels {
  bool background = false;
  bool source = false;
};
inline constexpr int64_t kMaxReversedPixelBytes = 16;

// The same for those, on the CPU. The rank is 2 or more, and the last dim is a pixel of at most
// kMaxReversedPixelBytes.
using ReversedBlendKernel = void(const at::Tensor& background, const at::Tensor& source,
                                 const at::Tensor& mask, const at::Tensor& output,
                                 ReversedChannels reversed);
C10_EXPORT extern Slot<ReversedBlendKernel> reversed_blend_slot;

// The op `background_replace_into` for such images. False, with nothing done, if that kernel does
// not take them.
C10_EXPORT bool blend_reversed_into(const at::Tensor& background, const at::Tensor& source,
                                    const at::Tensor& mask, ReversedChannels reversed,
                                    const at::Tensor& out);

}  // namespace torch_ascend_ops
