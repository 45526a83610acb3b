// The drop-in: under patch() or enable(), some of torch's ops run our kernels.
//
// It stands at the last dispatch key before a device's kernel, which every call passes. So
// autograd, autocast, tensor subclasses, tracing and export have all seen torch's own op by then,
// and what they record or save is the same with and without it. csrc/<op>_drop_in.cpp has each op's
// part.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <string_view>
#include <vector>

namespace torch_ascend_ops::drop_in {

inline constexpr c10::DispatchKey kKey = c10::DispatchKey::BackendSelect;

// Whether this thread is inside patch(), or in a backward pass that such a thread started, or
// enable() holds.
bool is_on();

// Whether the running node of a backward pass was recorded while the drop-in was on.
bool was_on_for_current_node();

// Whether the running node of a backward pass is the one that torch's op recorded. `name` begins
// its name.
bool current_node_is(std::string_view name);

// Lets `was_on_for_current_node` recognise the nodes of this op of torch's.
void watch_nodes_of(torch::Library& aten, const char* op);

// The keys with which a call goes on to torch's kernel.
inline c10::DispatchKeySet to_torch(c10::DispatchKeySet keys) {
  return keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey);
}

// False for sparse, quantized, nested and meta tensors, and for devices that we have no library
// for.
inline bool are_plain_tensors(c10::DispatchKeySet keys) {
  const c10::DispatchKey next = to_torch(keys).highestPriorityTypeId();
  return next == c10::DispatchKey::CPU || next == c10::DispatchKey::PrivateUse1;
}

// Runs one of our ops on arguments that autocast and autograd are done with.
std::vector<c10::IValue> run(const char* op, std::vector<c10::IValue> arguments);

}  // namespace torch_ascend_ops::drop_in
