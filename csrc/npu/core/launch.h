// Runs an op of our CANN package through its two-phase aclnn function.
//
// torch_npu's EXEC_NPU_CMD_EXT is not used, for three reasons: it drops the status of the first
// phase, it finds custom ops only if a variable was set before `import torch`, and it passes an
// `int` or a `float` to a function that reads 64 bits.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>

#include <cstdint>
#include <memory>
#include <type_traits>

#include "op_kernel/common/chips.h"

struct aclIntArray;
struct aclOpExecutor;
struct aclTensor;

namespace torch_ascend_ops::npu {

// The chip of this host's NPUs, or null if this install has no kernels for it.
const tao::Chip* served_chip();

// One call. Everything that needs torch_npu's headers is behind this class, in launch.cpp.
class AclnnCall {
 public:
  AclnnCall(const char* name, c10::Device device);

  // Allocates `workspace` unless it is defined.
  template <typename... Args>
  void run(at::Tensor& workspace, const Args&... args) {
    using FirstPhase = int(decltype(convert(args))..., uint64_t*, aclOpExecutor**);
    uint64_t workspace_bytes = 0;
    aclOpExecutor* executor = nullptr;
    check_first_phase(
        reinterpret_cast<FirstPhase*>(first_phase_)(convert(args)..., &workspace_bytes, &executor));
    enqueue_second_phase(workspace, workspace_bytes, executor);
  }

 private:
  struct Handles;

  // These give the parameter types that CANN generates from an OpDef.
  const aclTensor* convert(const at::Tensor& tensor);
  const aclIntArray* convert(at::IntArrayRef list);

  template <typename T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  static auto convert(T value) {
    if constexpr (std::is_same_v<T, bool>) {
      return value;
    } else if constexpr (std::is_floating_point_v<T>) {
      return static_cast<double>(value);
    } else {
      return static_cast<int64_t>(value);
    }
  }

  void check_first_phase(int status) const;
  void enqueue_second_phase(at::Tensor& workspace, uint64_t workspace_bytes,
                            aclOpExecutor* executor);

  const char* name_;
  c10::Device device_;
  c10::DeviceGuard guard_;
  void* stream_;
  void* first_phase_;
  void* second_phase_;
  std::shared_ptr<Handles> handles_;
};

// Enqueues the op on the current stream of the first input's device. `name` is a literal such as
// "aclnnTaoRotate". The arguments follow the OpDef: inputs, then attributes, then outputs.
//
//   tensor    at::Tensor: contiguous, at any storage offset; undefined for an absent optional
//   Int       any integer or enum; a uint64_t keeps its bits
//   Bool      bool
//   Float     float or double; tiling receives 32 bits
//   ListInt   whatever converts to at::IntArrayRef
template <typename... Args>
void launch(const char* name, const at::Tensor& first_input, const Args&... args) {
  at::Tensor workspace;
  AclnnCall(name, first_input.device()).run(workspace, first_input, args...);
}

// The same for one of several launches that hand data on in their workspace, as they must on a chip
// whose cores cannot wait for each other. The first gets an undefined tensor, and defines it.
template <typename... Args>
void launch_step(at::Tensor& workspace, const char* name, const at::Tensor& first_input,
                 const Args&... args) {
  AclnnCall(name, first_input.device()).run(workspace, first_input, args...);
}

}  // namespace torch_ascend_ops::npu
