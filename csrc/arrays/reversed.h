// The ops that can read an array with reversed dims where it lies, which saves a pass over it.
#pragma once

#include <ATen/core/stack.h>

#include <string_view>

#include "csrc/ops/background_replace/background_replace.h"
#include "csrc/ops/rotate/rotate.h"

namespace torch_ascend_ops::arrays {

// Takes the op's arguments, and the reversed dims of each input that is a tensor. Returns false,
// and changes nothing, for a call that it cannot serve.
using ReversedCall = bool(const torch::jit::Stack& arguments, at::ArrayRef<DimBits> reversed);

inline bool call_rotate(const torch::jit::Stack& arguments, at::ArrayRef<DimBits> reversed) {
  return rotate_reversed_into(arguments[0].toTensor(), reversed[0], arguments[1].toInt(),
                              arguments[2].toDimVector(), arguments[3].toTensor());
}

inline bool call_blend(const torch::jit::Stack& arguments, at::ArrayRef<DimBits> reversed) {
  for (const int image : {0, 1}) {
    const int64_t rank = arguments[image].toTensor().dim();
    if (reversed[image] != 0 && reversed[image] != DimBits{1} << (rank - 1)) return false;
  }
  return reversed[2] == 0 &&
         blend_reversed_into(arguments[0].toTensor(), arguments[1].toTensor(),
                             arguments[2].toTensor(), {reversed[0] != 0, reversed[1] != 0},
                             arguments[3].toTensor());
}

inline ReversedCall* reversed_call_for(std::string_view op) {
  if (op == "torch_ascend_ops::rotate_into") return call_rotate;
  return op == "torch_ascend_ops::background_replace_into" ? call_blend : nullptr;
}

}  // namespace torch_ascend_ops::arrays
