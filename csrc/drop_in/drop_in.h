// The drop-in: under patch() or enable(), some of torch's ops run our kernels.
//
// It stands at the last dispatch key before a device's kernel, which every call passes. So
// autograd, autocast, tensor subclasses, tracing and export have all seen torch's own op by then,
// and what they record or save is the same with and without it. Each op's part has a file here.
#pragma once

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <string_view>

namespace torch_ascend_ops::drop_in {

inline constexpr c10::DispatchKey kKey = c10::DispatchKey::BackendSelect;

// A constant of this type has `install` add kernels to torch's ops when the drop-in is first
// switched on. A program that never does so finds torch untouched.
struct AtFirstUse {
  explicit AtFirstUse(void (*install)(torch::Library& aten));
};

// Whether this thread is inside patch(), or in a backward pass that such a thread started, or
// enable() holds.
bool is_on();

// Whether the running node of a backward pass was recorded while the drop-in was on.
bool was_on_for_current_node();

// Whether the running node of a backward pass is the one that torch's op recorded. `name` begins
// its name.
bool current_node_is(std::string_view name);

// Lets `was_on_for_current_node` recognise the node that made `result`.
void mark_node_of(const at::Tensor& result);

// torch has one autograd kernel for all devices, and under this key nothing hides it.
inline c10::DispatchKeySet to_torch_autograd(c10::DispatchKeySet keys) {
  return (keys & c10::after_autograd_keyset).add(c10::DispatchKey::AutogradOther);
}

template <typename TorchOp, typename Signature = typename TorchOp::schema>
struct RecordAndMark;

template <typename TorchOp, typename Result, typename... Args>
struct RecordAndMark<TorchOp, Result(Args...)> {
  static Result call(c10::DispatchKeySet keys, Args... args) {
    Result result = TorchOp::redispatch(to_torch_autograd(keys), args...);
    mark_node_of(result);
    return result;
  }
};

// Marks the nodes that this op of torch's records while the drop-in is on.
template <typename TorchOp>
void watch_nodes_of(torch::Library& aten) {
  for (const auto key : {c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutogradPrivateUse1}) {
    aten.impl(TorchOp::name, torch::dispatch(key, &RecordAndMark<TorchOp>::call));
  }
}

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

// What `judge` returns, or false if it runs one of our ops' checks and that fails. Whatever we
// would refuse is left to torch, which may take it, or has its own words for it.
template <typename Judge>
bool unless_refused(Judge judge) {
  try {
    return judge();
  } catch (const c10::Error&) {
    return false;
  }
}

// Runs one of our ops on arguments that autocast and autograd are done with.
template <typename Op, typename... Args>
auto run(const Op& op, const Args&... args) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  if constexpr (std::is_function_v<Op>) {
    return op(args...);
  } else {
    return op.call(args...);
  }
}

}  // namespace torch_ascend_ops::drop_in
