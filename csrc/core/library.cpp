#include "csrc/core/library.h"

#include <ATen/core/LegacyTypeDispatch.h>

#include <map>

#include "csrc/core/node.h"
#include "csrc/core/plain_layout.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

bool torch_ascend_ops_reference_only = false;
Slot<PlainLayoutKernel> plain_layout_slot;

namespace {

bool has_tangent(const c10::IValue& argument) {
  return argument.isTensor() && argument.toTensor().defined() &&
         argument.toTensor()._fw_grad(/*level=*/0).defined();
}

bool requires_grad(const c10::IValue& argument) {
  return argument.isTensor() && argument.toTensor().requires_grad();
}

bool under_torch_func() {
  return c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::FuncTorchDynamicLayerBackMode);
}

// The derivative formulas are in Python, and a trip there costs several times a small kernel. This
// makes the trip only for calls that need it.
class AutogradLayer : public c10::OperatorKernel {
 public:
  explicit AutogradLayer(const NativeGradient* gradient) : gradient_(gradient) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) {
    const auto arguments = torch::jit::last(*stack, op.schema().arguments().size());
    const auto any = [&](auto has) { return std::any_of(arguments.begin(), arguments.end(), has); };
    const bool forward_mode = any(has_tangent);
    if (!forward_mode && !(c10::GradMode::is_enabled() && any(requires_grad))) {
      const at::AutoDispatchBelowADInplaceOrView below_autograd;
      op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
    } else if (gradient_ && !forward_mode && !under_torch_func()) {
      call_and_record(*gradient_, op, keys, *stack);
    } else {
      op.callBoxedForDispatchKey(c10::DispatchKey::Autograd, *stack);
    }
  }

 private:
  const NativeGradient* gradient_;
};

// Replaces each tensor argument with `convert(tensor)`, calls `run`, and copies back what it wrote.
template <typename Convert, typename Run>
void with_converted_tensors(const c10::OperatorHandle& op, torch::jit::Stack& stack,
                            Convert convert, Run run) {
  const std::vector<c10::Argument>& declared = op.schema().arguments();
  std::vector<std::pair<at::Tensor, at::Tensor>> written;
  for (size_t i = 0; i < declared.size(); ++i) {
    c10::IValue& argument = torch::jit::peek(stack, i, declared.size());
    if (!argument.isTensor() || !argument.toTensor().defined()) continue;
    const at::Tensor given = argument.toTensor();
    const at::Tensor converted = convert(given);
    if (converted.is_same(given)) continue;
    if (declared[i].alias_info()) {
      check_writable(op.schema().name().c_str(), declared[i].name().c_str(), given);
      written.emplace_back(given, converted);
    }
    argument = converted;
  }
  run();
  for (const auto& [given, converted] : written) {
    given.copy_(converted);
    mark_modified(given);
  }
}

// The ops take views of their arguments, which is sound only in the plain layout.
void call_in_plain_layout(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto in_plain_layout = [](const at::Tensor& tensor) {
    const auto kernel = plain_layout_slot.find(problem_of(tensor));
    return kernel ? kernel(tensor) : tensor;
  };
  with_converted_tensors(op, *stack, in_plain_layout, [&] {
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
  });
}

// torch's own handling of lazily conjugated or negated views crashes on an op that writes to one
// and returns nothing.
void call_with_signs_resolved(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const auto resolved = [](const at::Tensor& tensor) {
    return tensor.resolve_conj().resolve_neg();
  };
  with_converted_tensors(op, *stack, resolved, [&] { op.callBoxed(stack); });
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

std::string define_schema(torch::Library& library, const char* schema,
                          const NativeGradient* gradient) {
  using Key = c10::DispatchKey;
  using torch::CppFunction;
  library.def(schema, {at::Tag::pt2_compliant_tag});
  const std::string name(schema, std::string_view(schema).find('('));
  const auto bind = [&](Key key, CppFunction layer) {
    library.impl(name.c_str(), torch::dispatch(key, std::move(layer)));
  };
  for (const Key key : {Key::AutogradCPU, Key::AutogradPrivateUse1}) {
    bind(key, CppFunction::makeFromBoxedFunctor(std::make_unique<AutogradLayer>(gradient)));
  }
  for (const Key key : {Key::Conjugate, Key::Negative}) {
    bind(key, CppFunction::makeFromBoxedFunction<&call_with_signs_resolved>());
  }
  bind(Key::PrivateUse1, CppFunction::makeFromBoxedFunction<&call_in_plain_layout>());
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
