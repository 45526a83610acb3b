// Where an op's result goes: into a new tensor, or into one that the caller gave.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_cpu_dispatch.h>
#include <ATen/ops/empty_strided_cpu_dispatch.h>
#include <c10/core/InferenceMode.h>

#include <algorithm>
#include <numeric>

#include "csrc/core/checks.h"

namespace torch_ascend_ops {

// Its results can come straight from the CPU's allocator, which spares a small call three trips
// through the dispatcher.
inline bool is_plain_cpu_tensor(const at::Tensor& tensor) {
  return tensor.key_set().has(c10::DispatchKey::CPU) && !tensor.key_set().has_any(c10::python_ks);
}

// Contiguous, with the dtype and device of `like`.
inline at::Tensor new_result(const at::Tensor& like, c10::SymIntArrayRef shape) {
  return is_plain_cpu_tensor(like)
             ? at::cpu::empty(C10_AS_INTARRAYREF_SLOW(shape), like.scalar_type(), {}, {}, {}, {})
             : like.new_empty_symint(shape);
}

// An elementwise result keeps a dense input's layout, and is contiguous otherwise.
inline at::Tensor new_elementwise_result(const at::Tensor& input) {
  if (!input.is_non_overlapping_and_dense()) return new_result(input, input.sym_sizes());
  return is_plain_cpu_tensor(input)
             ? at::cpu::empty_strided(input.sizes(), input.strides(), input.scalar_type(), {}, {},
                                      {})
             : input.new_empty_strided_symint(input.sym_sizes(), input.sym_strides());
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
