// Where an op's result goes: into a new tensor, or into one that the caller gave.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <numeric>

#include "csrc/core/checks.h"

namespace torch_ascend_ops {

// An elementwise result keeps a dense input's layout, and is contiguous otherwise.
inline at::Tensor new_elementwise_result(const at::Tensor& input) {
  return input.is_non_overlapping_and_dense()
             ? input.new_empty_strided_symint(input.sym_sizes(), input.sym_strides())
             : input.new_empty_symint(input.sym_sizes());
}

// The tensor's dims, from the one with the longest stride to the one with the shortest.
inline at::DimVector memory_order(const at::Tensor& tensor) {
  at::DimVector order(tensor.dim());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return tensor.stride(a) > tensor.stride(b); });
  return order;
}

// False for every slice, transposition and step of a dense tensor.
inline bool may_overlap_itself(const at::Tensor& tensor) {
  if (tensor.is_non_overlapping_and_dense()) return false;
  const at::DimVector order = memory_order(tensor);
  int64_t last = 0;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    if (tensor.size(*dim) > 1 && tensor.stride(*dim) <= last) return true;
    last += (tensor.size(*dim) - 1) * tensor.stride(*dim);
  }
  return false;
}

inline void check_writable(const char* op, const char* name, const at::Tensor& tensor) {
  TORCH_CHECK(!tensor.is_inference() || c10::InferenceMode::is_enabled(), op, ": ", name,
              " is an inference tensor, which can be changed only inside inference mode");
}

inline void check_destination(const char* op, const char* name, const at::Tensor& dst,
                              const at::Tensor& input, c10::SymIntArrayRef shape) {
  check_writable(op, name, dst);
  check_same_device(op, name, dst, "the input", input);
  check_same_dtype(op, name, dst, "the input", input);
  TORCH_CHECK(has_data_dependent_size(dst) || dst.sym_sizes() == shape, op, ": ", name,
              " must have the result's shape ", shape, ", but got ", dst.sym_sizes());
}

// Lets autograd see that a saved tensor changed.
inline void mark_modified(const at::Tensor& tensor) {
  tensor.unsafeGetTensorImpl()->bump_version();
}

// Compares addresses rather than storages, since two views of one NumPy array arrive with a storage
// each. Both tensors have elements.
inline bool may_overlap(const at::Tensor& a, const at::Tensor& b) {
  const auto begin = [](const at::Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.const_data_ptr());
  };
  const auto end = [&](const at::Tensor& tensor) {
    int64_t last = 0;
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      last += (tensor.size(dim) - 1) * tensor.stride(dim);
    }
    return begin(tensor) + (last + 1) * tensor.element_size();
  };
  return begin(a) < end(b) && begin(b) < end(a);
}

}  // namespace torch_ascend_ops
