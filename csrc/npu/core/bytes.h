#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ascend_ops::npu {

// A contiguous tensor's memory as uint8. Each dtype that an op declares costs a build of its
// kernel, so types that it can tell apart itself go so.
inline at::Tensor flat_bytes_of(const at::Tensor& tensor) {
  // Flattening through as_strided also sets the stride of a lone element to 1, as the view needs.
  return tensor.as_strided({tensor.numel()}, {1}).view(at::kByte);
}

// The same in the tensor's shape, with one more dim for the bytes of an element.
inline at::Tensor bytes_of(const at::Tensor& tensor) {
  at::DimVector sizes(tensor.sizes());
  sizes.push_back(tensor.element_size());
  return flat_bytes_of(tensor).view(sizes);
}

// A backward op takes one element in place of a gradient that is not wanted.
inline at::Tensor bytes_to_write(const at::Tensor& gradient, const at::Tensor& like) {
  return gradient.defined() ? flat_bytes_of(gradient) : like.new_empty({1}, at::kByte);
}

}  // namespace torch_ascend_ops::npu
