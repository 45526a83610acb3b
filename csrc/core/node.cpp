#include "csrc/core/node.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>
#include <torch/csrc/dynamo/compiled_autograd.h>

namespace torch_ascend_ops {
namespace {

namespace autograd = torch::autograd;
namespace compiled = torch::dynamo::autograd;
using autograd::variable_list;
using Arguments = c10::SmallVector<c10::IValue, 6>;

variable_list differentiate(const NativeGradient& gradient, const at::Tensor& upstream,
                            at::ArrayRef<c10::IValue> arguments, NativeGradient::Wanted wanted) {
  if (!upstream.defined()) return variable_list(gradient.tensor_count);
  // Without a second derivative to record, an op's autograd layer would only box its arguments.
  std::optional<at::AutoDispatchBelowADInplaceOrView> below_autograd;
  if (!c10::GradMode::is_enabled() && !autograd::isFwGradDefined(upstream))
    below_autograd.emplace();
  return gradient.backward(upstream, arguments, wanted);
}

class Node : public autograd::TraceableFunction {
 public:
  Node(const NativeGradient& gradient, at::ArrayRef<c10::IValue> arguments)
      : gradient_(gradient), options_(arguments.slice(gradient.tensor_count)) {
    autograd::edge_list edges;
    edges.reserve(gradient.tensor_count);
    for (const c10::IValue& argument : arguments.slice(0, gradient.tensor_count)) {
      const at::Tensor& tensor = argument.toTensor();
      edges.push_back(tensor.defined() ? autograd::impl::gradient_edge(tensor) : autograd::Edge());
      tensors_.emplace_back(tensor, /*is_output=*/false);
    }
    set_next_edges(std::move(edges));
  }

  std::string name() const override { return gradient_.node_name; }

  variable_list apply(variable_list&& upstream) override {
    const std::lock_guard lock(mutex_);
    return differentiate(gradient_, upstream[0], arguments(), wanted());
  }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (autograd::SavedVariable& tensor : tensors_) tensor.reset_data();
  }

  // These two serve compiled autograd. A graph is made for the options' values.
  void compiled_args(compiled::CompiledNodeArgs& key) const override {
    key.collect(name());
    for (const autograd::SavedVariable& tensor : tensors_) key.collect(tensor, /*is_output=*/false);
    for (const c10::IValue& option : options_) {
      option.isScalar() ? key.collect(option.toScalar()) : key.collect(option);
    }
  }

  variable_list apply_with_saved(const variable_list& upstream,
                                 compiled::SwapSavedVariables& proxies) override {
    proxies.before(tensors_);
    const Arguments given = arguments();
    const autograd::ivalue_list tensors(given.begin(), given.begin() + tensors_.size());
    const auto traced = [&gradient = gradient_, options = options_, wanted = wanted()](
                            const variable_list& upstream, const autograd::ivalue_list& tensors) {
      Arguments arguments(tensors.begin(), tensors.end());
      arguments.append(options);
      return differentiate(gradient, upstream[0], arguments, wanted);
    };
    const auto& compiler = compiled::getPyCompilerInterface();
    const std::string function = compiler->bind_function(
        proxies.get_py_compiler(), name(), traced, {tensors.size(), at::TensorType::get()},
        /*is_custom_function=*/true, /*is_traceable=*/true);
    const auto shapes = compiled::get_input_metadata(next_edges());
    variable_list gradients = compiler->call_function(
        proxies.get_py_compiler(), "apply_functional", function, upstream, tensors,
        compiled::IValuePacker<std::remove_const_t<decltype(shapes)>>::pack(shapes));
    proxies.after(tensors_);
    return gradients;
  }

 private:
  Arguments arguments() const {
    Arguments arguments;
    for (const autograd::SavedVariable& tensor : tensors_) arguments.emplace_back(tensor.unpack());
    arguments.append(options_);
    return arguments;
  }

  NativeGradient::Wanted wanted() const {
    return {task_should_compute_output(0), tensors_.size() > 1 && task_should_compute_output(1)};
  }

  const NativeGradient& gradient_;
  c10::SmallVector<autograd::SavedVariable, 2> tensors_;
  c10::SmallVector<c10::IValue, 3> options_;
};

// Which kind of pointer holds a node depends on torch's version.
template <typename T>
auto new_node(const auto&... arguments) {
  if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, T>) {
    return c10::make_intrusive<T>(arguments...);
  } else {
    // This deleter does not recurse along a deep graph.
    return std::shared_ptr<T>(new T(arguments...), [](T* node) { deleteNode(node); });
  }
}

}  // namespace

void call_and_record(const NativeGradient& gradient, const c10::OperatorHandle& op,
                     c10::DispatchKeySet keys, torch::jit::Stack& stack) {
  const auto node =
      new_node<Node>(gradient, torch::jit::last(stack, op.schema().arguments().size()));
  {
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    op.redispatchBoxed(keys & c10::after_autograd_keyset, &stack);
  }
  // An integer image's samples have no gradient, whatever the grid asks for.
  const at::Tensor& result = stack.back().toTensor();
  if (result.is_floating_point()) autograd::set_history(result, node);
}

}  // namespace torch_ascend_ops
