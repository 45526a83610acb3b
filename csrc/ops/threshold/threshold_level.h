// What the CPU implements for threshold_level. Images on other devices are copied to it.
#pragma once

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

enum class LevelMethod { kOtsu, kTriangle };

// `images` is (images, pixels): uint8, uint16 or a float. `mask` is bool with that shape, or
// undefined. The pixels of an image are contiguous in both. `levels` is contiguous float64.
using ThresholdLevelKernel = void(const at::Tensor& images, const at::Tensor& mask,
                                  LevelMethod method, const at::Tensor& levels);
C10_EXPORT extern Slot<ThresholdLevelKernel> threshold_level_slot;

}  // namespace torch_ascend_ops
