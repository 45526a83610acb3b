// grid_sample's node in autograd's graph. One in Python would cost a tiny step half as much again.
#include <torch/csrc/autograd/custom_function.h>

#include "csrc/core/library.h"
#include "csrc/ops/sampling/grid_sample.h"

namespace torch_ascend_ops {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct GridSample : torch::autograd::Function<GridSample> {
  static constexpr bool is_traceable = true;  // By compiled autograd.

  static at::Tensor forward(AutogradContext* ctx, const at::Tensor& input, const at::Tensor& grid,
                            const c10::IValue* options) {
    static const auto op = find_op<decltype(grid_sample)>("grid_sample");
    ctx->save_for_backward({input, grid});
    ctx->saved_data["options"] = c10::ivalue::Tuple::create(options[0], options[1], options[2]);
    const at::AutoDispatchBelowADInplaceOrView below_autograd;
    return op.call(input, grid, options[0].toStringView(), options[1].toStringView(),
                   options[2].toBool());
  }

  static variable_list backward(AutogradContext* ctx, const variable_list& upstream) {
    static const auto op = find_op<decltype(grid_sample_backward)>("_grid_sample_backward");
    const variable_list saved = ctx->get_saved_variables();
    const auto& options = ctx->saved_data.at("options").toTupleRef().elements();
    // Without a second derivative to record, the op's autograd layer would only box its arguments.
    std::optional<at::AutoDispatchBelowADInplaceOrView> below_autograd;
    const bool has_tangent = upstream[0]._fw_grad(/*level=*/0).defined();
    if (!c10::GradMode::is_enabled() && !has_tangent) below_autograd.emplace();
    auto [of_input, of_grid] = op.call(upstream[0], saved[0], saved[1], options[0].toStringView(),
                                       options[1].toStringView(), options[2].toBool(),
                                       {ctx->needs_input_grad(0), ctx->needs_input_grad(1)});
    return {std::move(of_input), std::move(of_grid), at::Tensor()};
  }
};

void record_grid_sample(torch::jit::Stack& stack) {
  constexpr size_t kArgumentCount = 5;
  const auto arguments = torch::jit::last(stack, kArgumentCount);
  at::Tensor result =
      GridSample::apply(arguments[0].toTensor(), arguments[1].toTensor(), &arguments[2]);
  torch::jit::drop(stack, kArgumentCount);
  stack.emplace_back(std::move(result));
}

}  // namespace torch_ascend_ops
