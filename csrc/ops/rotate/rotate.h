// What a device implements for rotate.
#pragma once

#include <optional>

#include "csrc/core/slot.h"

namespace torch_ascend_ops {

// A clockwise turn of the plane whose rows run along `row_dim` and columns along `column_dim`:
// torch.rot90(input, -quarter_turns, (row_dim, column_dim)).
struct Rotation {
  int64_t quarter_turns;  // 1, 2 or 3
  int64_t row_dim;        // 0 <= row_dim < column_dim
  int64_t column_dim;
};

// `output` is contiguous and does not overlap `input`.
using RotateKernel = void(const at::Tensor& input, const Rotation& rotation,
                          const at::Tensor& output);
C10_EXPORT extern Slot<RotateKernel> rotate_slot;

// Bit i stands for dim i.
using DimBits = uint64_t;

// torch.flip and then any rotation, with tensors as above. The CPU has it, for NumPy's negative
// strides.
using FlipKernel = void(const at::Tensor& input, DimBits dims, std::optional<Rotation> rotation,
                        const at::Tensor& output);
C10_EXPORT extern Slot<FlipKernel> flip_slot;

// The op `rotate_into` for a CPU input whose `reversed` dims run backwards. False, with nothing
// done, if `dst` is not contiguous or overlaps it.
C10_EXPORT bool rotate_reversed_into(const at::Tensor& input, DimBits reversed, int64_t angle,
                                     at::IntArrayRef dims, const at::Tensor& dst);

inline bool has_at_most_8_bytes(const Problem& problem) {
  return c10::elementSize(problem.dtype) <= 8;
}

}  // namespace torch_ascend_ops
