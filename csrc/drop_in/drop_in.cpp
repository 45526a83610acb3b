#include "csrc/drop_in/drop_in.h"

#include <ATen/ThreadLocalPythonObjects.h>
#include <torch/csrc/autograd/function.h>

#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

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

auto& installers() {
  static std::vector<void (*)(torch::Library&)> all;
  return all;
}

}  // namespace

AtFirstUse::AtFirstUse(void (*install)(torch::Library&)) { installers().push_back(install); }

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

void mark_node_of(const at::Tensor& result) {
  if (!c10::GradMode::is_enabled() || !result.requires_grad() || !is_on()) return;
  // A write to a view is recorded on its base.
  const at::TensorBase& recorded = result.is_view() ? result._base() : result;
  if (const auto& node = recorded.grad_fn()) node->add_pre_hook(std::make_unique<Mark>());
}

// For Python. They are not ops, so that no tracer records them.
extern "C" {

// Called once. Returns null, or why torch refused, in which case none of its ops has changed.
C10_EXPORT const char* torch_ascend_ops_install_drop_in() {
  try {
    auto aten = std::make_unique<torch::Library>(torch::Library::IMPL, "aten", std::nullopt,
                                                 __FILE__, __LINE__);
    for (const auto install : installers()) install(*aten);
    aten.release();  // Its kernels last as long as it does.
    return nullptr;
  } catch (const c10::Error& error) {
    static const std::string reason = error.msg();
    return reason.c_str();
  }
}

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
