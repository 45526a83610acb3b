// F.threshold and nn.Threshold under patch() and enable().
#include <ATen/core/Tensor.h>
#include <ATen/ops/threshold_backward_meta_dispatch.h>
#include <ATen/ops/threshold_backward_ops.h>
#include <ATen/ops/threshold_meta_dispatch.h>
#include <ATen/ops/threshold_ops.h>

#include "csrc/core/library.h"
#include "csrc/core/results.h"
#include "csrc/drop_in/drop_in.h"
#include "csrc/ops/threshold/threshold.h"
#include "csrc/ops/threshold/threshold_backward.h"
#include "csrc/ops/threshold/threshold_rule.h"

namespace torch_ascend_ops::drop_in {
namespace {

using Scalar = const at::Scalar&;

// Our ops reach the NPU on a stack of values, which holds no integer beyond int64.
bool fits_a_stack(Scalar number) { return number.type() != at::kUInt64; }

bool serves(c10::DispatchKeySet keys, const at::Tensor& input, Scalar threshold, Scalar value) {
  return is_on() && are_plain_tensors(keys) && is_threshold_dtype(input.scalar_type()) &&
         threshold_slot.find(problem_of(input)) && fits_a_stack(threshold) && fits_a_stack(value) &&
         unless_refused([&] {
           torch_threshold_rule(input.scalar_type(), threshold, value);
           return true;
         });
}

// Gives the result of `compute(operands...)` the strides that torch's would have. `describe` makes
// a meta tensor with those of the CPU; torch_npu's results are always contiguous.
template <typename Describe, typename Compute, typename... Others>
at::Tensor in_torch_layout(Describe describe, Compute compute, const at::Tensor& input,
                           const Others&... others) {
  if (input.is_contiguous() && (others.is_contiguous() && ...)) {
    at::Tensor result = compute(input, others...);
    // Ours has the input's strides also along dims of size 1.
    result.unsafeGetTensorImpl()->empty_tensor_restride(at::MemoryFormat::Contiguous);
    return result;
  }
  const at::Tensor model = input.is_cpu() ? describe() : input.new_empty(input.sizes(), at::kMeta);
  const at::DimVector order = memory_order(model);
  const at::Tensor result = compute(input.permute(order), others.permute(order)...).contiguous();
  return result.as_strided(model.sizes(), model.strides());
}

at::Tensor forward(c10::DispatchKeySet keys, const at::Tensor& input, Scalar threshold,
                   Scalar value) {
  if (!serves(keys, input, threshold, value)) {
    return at::_ops::threshold::redispatch(to_torch(keys), input, threshold, value);
  }
  static const auto ours = find_op<at::Tensor(const at::Tensor&, Scalar, Scalar)>("threshold");
  return in_torch_layout([&] { return at::meta::threshold(input, threshold, value); },
                         [&](const at::Tensor& x) { return run(ours, x, threshold, value); },
                         input);
}

at::Tensor& in_place(c10::DispatchKeySet keys, at::Tensor& input, Scalar threshold, Scalar value) {
  // torch writes even to a tensor whose elements share memory.
  if (!serves(keys, input, threshold, value) || may_overlap_itself(input) ||
      (input.is_inference() && !c10::InferenceMode::is_enabled())) {
    return at::_ops::threshold_::redispatch(to_torch(keys), input, threshold, value);
  }
  static const auto ours = find_op<void(const at::Tensor&, Scalar, Scalar)>("threshold_");
  // This alias has its own version counter: torch has counted the write already.
  run(ours, input.variable_data(), threshold, value);
  return input;
}

// ReLU's gradient is this op of torch's too, and is none of our business. So the node decides.
at::Tensor backward(c10::DispatchKeySet keys, const at::Tensor& upstream, const at::Tensor& input,
                    Scalar threshold) {
  if (!(was_on_for_current_node() && are_plain_tensors(keys) && upstream.sizes() == input.sizes() &&
        upstream.scalar_type() == input.scalar_type() && fits_a_stack(threshold) &&
        threshold_backward_slot.find(problem_of(input)))) {
    return at::_ops::threshold_backward::redispatch(to_torch(keys), upstream, input, threshold);
  }
  return in_torch_layout([&] { return at::meta::threshold_backward(upstream, input, threshold); },
                         [&](const at::Tensor& x, const at::Tensor& gradient) {
                           return run(torch_threshold_backward, gradient, x, threshold);
                         },
                         input, upstream);
}

const AtFirstUse installer([](torch::Library& aten) {
  aten.impl("threshold", torch::dispatch(kKey, &forward));
  aten.impl("threshold_", torch::dispatch(kKey, &in_place));
  aten.impl("threshold_backward", torch::dispatch(kKey, &backward));
  watch_nodes_of<at::_ops::threshold>(aten);
  watch_nodes_of<at::_ops::threshold_>(aten);
});

}  // namespace
}  // namespace torch_ascend_ops::drop_in
