// How an op finds the code that serves its tensors.
#pragma once

#include <ATen/core/ivalue.h>

#include <vector>

#include "csrc/kernels.h"

namespace torch_ascend_ops {

// The kernels of a device; all null if it has none.
const Kernels& kernels_for(c10::DeviceType device);

// The kernels that can do arithmetic on this tensor's dtype, on its device.
inline const Kernels& arithmetic_kernels_for(const at::Tensor& tensor) {
  static const Kernels none;
  const Kernels& kernels = kernels_for(tensor.device().type());
  return tensor.element_size() < 8 || kernels.has_64_bit_arithmetic ? kernels : none;
}

// Runs the plain-torch form of an op (torch_ascend_ops/_fallback.py) and returns its results.
std::vector<at::Tensor> call_fallback(const char* op, std::vector<c10::IValue> arguments);

}  // namespace torch_ascend_ops
