#include "csrc/drop_in/drop_in.h"

#include <ATen/ThreadLocalPythonObjects.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <atomic>
#include <string>

namespace torch_ascend_ops::drop_in {
namespace {

std::atomic<bool> enabled = false;

// torch hands this table from thread to thread with the grad mode, so it reaches the threads that
// run an accelerator's backward pass. Our entry holds no Python object: it is null or not.
using ThreadState = at::impl::ThreadLocalPythonObjects;
const std::string kPatched = "torch_ascend_ops.patched";

bool is_patched() { return ThreadState::contains(kPatched) && ThreadState::get(kPatched); }

// Does nothing but stay with a node.
struct Mark : torch::autograd::FunctionPreHook {
  torch::autograd::variable_list operator()(const torch::autograd::variable_list& grads) override {
    return grads;
  }
  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs&) const override {}
};

void record_and_mark(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
  const at::Tensor& result = stack->back().toTensor();
  if (!c10::GradMode::is_enabled() || !result.requires_grad() || !is_on()) return;
  // A write to a view is recorded on its base.
  const at::TensorBase& recorded = result.is_view() ? result._base() : result;
  if (const auto& node = recorded.grad_fn()) node->add_pre_hook(std::make_unique<Mark>());
}

}  // namespace

bool is_on() { return enabled.load(std::memory_order_relaxed) || is_patched(); }

bool was_on_for_current_node() {
  const auto node = torch::autograd::get_current_node();
  return node &&
         std::any_of(node->pre_hooks().begin(), node->pre_hooks().end(),
                     [](const auto& hook) { return dynamic_cast<const Mark*>(hook.get()); });
}

bool current_node_is(std::string_view name) {
  const auto node = torch::autograd::get_current_node();
  return node && node->name().starts_with(name);
}

void watch_nodes_of(torch::Library& aten, const char* op) {
  for (const auto key : {c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutogradPrivateUse1}) {
    aten.impl(op,
              torch::dispatch(key, torch::CppFunction::makeFromBoxedFunction<&record_and_mark>()));
  }
}

std::vector<c10::IValue> run(const char* op, std::vector<c10::IValue> arguments) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  const at::AutoDispatchBelowADInplaceOrView no_autograd;
  c10::Dispatcher::singleton().findSchemaOrThrow(op, "").callBoxed(arguments);
  return arguments;
}

// For Python. They are not ops, so that no tracer records them.
extern "C" {

C10_EXPORT bool torch_ascend_ops_drop_in_is_on() { return is_on(); }

C10_EXPORT void torch_ascend_ops_set_enabled(bool on) { enabled = on; }

// Returns what it was before.
C10_EXPORT bool torch_ascend_ops_set_patched(bool on) {
  const bool before = is_patched();
  ThreadState::set(kPatched, on ? std::make_shared<c10::SafePyObject>(nullptr, nullptr) : nullptr);
  return before;
}
}

}  // namespace torch_ascend_ops::drop_in
