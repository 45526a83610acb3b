// What a device implements for torch's and OpenCV's threshold.
#pragma once

#include "csrc/core/checks.h"
#include "csrc/core/slot.h"

namespace torch_ascend_ops {

inline bool is_threshold_dtype(at::ScalarType dtype) {
  return is_float(dtype) || dtype == at::kByte || dtype == at::kChar || dtype == at::kUInt16 ||
         dtype == at::kShort || dtype == at::kInt || dtype == at::kLong;
}

// Both comparisons are false when either side is NaN.
enum class Comparison { kGreater, kLessEqual };
enum class Selection { kValueElseInput, kValueElseZero, kInputElseZero };

// torch's rule and OpenCV's five, as `comparison(x, threshold) ? first : second`. Both constants
// are values of the tensor's dtype, given as that dtype's bits, zero-extended. They are already
// rounded so that an exact comparison in that dtype gives the op's answer.
struct ThresholdRule {
  Comparison comparison;
  Selection selection;
  uint64_t threshold_bits;
  uint64_t value_bits;
};

// Both tensors are 1-D and contiguous. They are the same memory, or do not overlap.
using ThresholdKernel = void(const at::Tensor& input, const ThresholdRule& rule,
                             const at::Tensor& output);
C10_EXPORT extern Slot<ThresholdKernel> threshold_slot;

// For a device that needs no copy of a crop: `input` has any shape and strides, beside a contiguous
// `output` of that shape which does not overlap it. Or both are one tensor, whose elements do not
// overlap each other.
C10_EXPORT extern Slot<ThresholdKernel> strided_threshold_slot;

}  // namespace torch_ascend_ops
