#include "csrc/library.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <map>

#include "csrc/plain_layout.h"

namespace torch_ascend_ops {

Slot<PlainLayoutKernel> plain_layout_slot;

namespace {

bool needs_derivative(const c10::IValue& argument) {
  if (!argument.isTensor()) return false;
  const at::Tensor& tensor = argument.toTensor();
  return (tensor.requires_grad() && c10::GradMode::is_enabled()) ||
         (tensor.defined() && tensor._fw_grad(/*level=*/0).defined());
}

// The derivative formulas are in Python, and a trip there costs several times a small kernel. This
// makes the trip only for calls that need a derivative.
void skip_idle_autograd(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                        torch::jit::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
  if (std::any_of(arguments.begin(), arguments.end(), needs_derivative)) {
    op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
    return;
  }
  at::AutoDispatchBelowADInplaceOrView below_autograd;
  op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
}

// The ops take views of their arguments, which is sound only in the plain layout.
void call_in_plain_layout(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::vector<c10::Argument>& declared = op.schema().arguments();
  std::vector<std::pair<at::Tensor, at::Tensor>> written;
  for (size_t i = 0; i < declared.size(); ++i) {
    c10::IValue& argument = torch::jit::peek(*stack, i, declared.size());
    if (!argument.isTensor() || !argument.toTensor().is_privateuseone()) continue;
    const at::Tensor given = argument.toTensor();
    const auto in_plain_layout = plain_layout_slot.find(problem_of(given));
    const at::Tensor plain = in_plain_layout ? in_plain_layout(given) : given;
    if (plain.is_same(given)) continue;
    if (declared[i].alias_info()) written.emplace_back(given, plain);
    argument = plain;
  }
  op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
  for (const auto& [given, plain] : written) given.copy_(plain);
}

auto& listed_kernels() {
  static std::map<std::string, std::function<bool(const Problem&)>> kernels;
  return kernels;
}

c10::Dict<std::string, bool> kernels_on(c10::Device device) {
  c10::Dict<std::string, bool> served;
  for (const auto& [name, serves] : listed_kernels())
    served.insert(name, serves({device, at::kFloat}));
  return served;
}

TORCH_LIBRARY(torch_ascend_ops, library) {
  library.def("_kernels_on(Device device) -> Dict(str, bool)", &kernels_on);
}

}  // namespace

void list_kernel(const char* name, std::function<bool(const Problem&)> serves) {
  listed_kernels()[name] = std::move(serves);
}

std::string define_schema(torch::Library& library, const char* schema) {
  using Key = c10::DispatchKey;
  using torch::CppFunction;
  library.def(schema, {at::Tag::pt2_compliant_tag});
  const std::string name(schema, std::string_view(schema).find('('));
  for (const Key key : {Key::AutogradCPU, Key::AutogradPrivateUse1}) {
    library.impl(name.c_str(),
                 torch::dispatch(key, CppFunction::makeFromBoxedFunction<&skip_idle_autograd>()));
  }
  library.impl(name.c_str(),
               torch::dispatch(Key::PrivateUse1,
                               CppFunction::makeFromBoxedFunction<&call_in_plain_layout>()));
  return name;
}

std::vector<at::Tensor> call_fallback(const char* op, std::vector<c10::IValue> arguments) {
  const std::string name = std::string("torch_ascend_ops_fallback::") + op;
  c10::Dispatcher::singleton().findSchemaOrThrow(name.c_str(), "").callBoxed(arguments);
  std::vector<at::Tensor> results;
  for (c10::IValue& result : arguments) results.push_back(std::move(result).toTensor());
  return results;
}

}  // namespace torch_ascend_ops
