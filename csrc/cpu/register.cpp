#include "csrc/cpu/kernels.h"

namespace torch_ascend_ops::cpu {
namespace {

__attribute__((constructor)) void register_on_load() {
  Kernels kernels;
  kernels.has_64_bit_arithmetic = true;
  register_kernels(c10::DeviceType::CPU, kernels);
}

}  // namespace
}  // namespace torch_ascend_ops::cpu
