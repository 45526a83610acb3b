#include "csrc/core/rearrange.h"

namespace torch_ascend_ops {

Slot<RearrangeKernel> rearrange_slot;

at::Tensor as_contiguous(const at::Tensor& tensor) {
  if (tensor.is_contiguous()) return tensor;
  const auto kernel = rearrange_slot.find(problem_of(tensor));
  if (!kernel) return tensor.contiguous();
  at::Tensor copy = tensor.new_empty(tensor.sizes());
  kernel(tensor, copy);
  return copy;
}

at::Tensor unexpanded(const at::Tensor& tensor) {
  at::DimVector sizes(tensor.sizes());
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.stride(dim) == 0 && sizes[dim] > 1) sizes[dim] = 1;
  }
  return tensor.sizes().equals(sizes) ? tensor : tensor.as_strided(sizes, tensor.strides());
}

}  // namespace torch_ascend_ops
