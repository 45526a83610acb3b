// A node of autograd's graph, for the ops that stand in for torch's own. Gradients are declared in
// Python, but a node there would cost a tiny training step half as much again, and even
// torch::autograd::Function a tenth. Forward mode and torch.func still go to Python.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <array>
#include <vector>

namespace torch_ascend_ops {

// The gradient of an op that has one result, and whose tensors are its first one or two arguments.
struct NativeGradient {
  using Wanted = std::array<bool, 2>;

  const char* node_name;  // as `grad_fn` shows it
  size_t tensor_count;
  // Returns a gradient for each tensor. `arguments` are the op's.
  std::vector<at::Tensor> (*backward)(const at::Tensor& upstream,
                                      at::ArrayRef<c10::IValue> arguments, Wanted wanted);
};

// Runs the op on the stack's arguments, and records it for a backward pass.
void call_and_record(const NativeGradient& gradient, const c10::OperatorHandle& op,
                     c10::DispatchKeySet keys, torch::jit::Stack& stack);

}  // namespace torch_ascend_ops
