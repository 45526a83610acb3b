#pragma once

#include <ATen/core/Tensor.h>

namespace torch_ascend_ops::npu {

// Copies `input` to the contiguous `output` of its shape, reading the `reversed` dims backwards.
void rearrange(const at::Tensor& input, at::IntArrayRef reversed, const at::Tensor& output);

}  // namespace torch_ascend_ops::npu
