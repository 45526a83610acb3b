// F.threshold and nn.Threshold under patch() and enable().
#include <ATen/core/Tensor.h>
#include <ATen/ops/threshold_backward_meta_dispatch.h>
#include <ATen/ops/threshold_backward_ops.h>
#include <ATen/ops/threshold_meta_dispatch.h>
#include <ATen/ops/threshold_ops.h>

#include "csrc/core/results.h"
#include "csrc/drop_in/drop_in.h"
#include "csrc/ops/threshold/threshold.h"
#include "csrc/ops/threshold/threshold_backward.h"

namespace torch_ascend_ops::drop_in {
namespace {

bool serves(c10::DispatchKeySet keys, const at::Tensor& input) {
  return is_on() && are_plain_tensors(keys) && is_threshold_dtype(input.scalar_type()) &&
         threshold_slot.find(problem_of(input));
}

// Gives our result the strides that torch's would have. `compute` takes an order of the dims, and
// works on its operands permuted so. torch_npu's results are always contiguous.
template <typename Describe, typename Compute>
at::Tensor in_torch_layout(const at::Tensor& input, Describe describe, Compute compute) {
  const at::Tensor model = input.is_cpu() ? describe() : input.new_empty(input.sizes(), at::kMeta);
  const at::Tensor result = compute(memory_order(model)).contiguous();
  return result.as_strided(model.sizes(), model.strides());
}

at::Tensor forward(c10::DispatchKeySet keys, const at::Tensor& input, const at::Scalar& threshold,
                   const at::Scalar& value) {
  if (!serves(keys, input)) {
    return at::_ops::threshold::redispatch(to_torch(keys), input, threshold, value);
  }
  return in_torch_layout(
      input, [&] { return at::meta::threshold(input, threshold, value); },
      [&](at::IntArrayRef order) {
        return run("torch_ascend_ops::threshold", {input.permute(order), threshold, value})[0]
            .toTensor();
      });
}

at::Tensor& in_place(c10::DispatchKeySet keys, at::Tensor& input, const at::Scalar& threshold,
                     const at::Scalar& value) {
  // torch writes even to a tensor whose elements share memory.
  if (!serves(keys, input) || may_overlap_itself(input)) {
    return at::_ops::threshold_::redispatch(to_torch(keys), input, threshold, value);
  }
  // This alias has its own version counter: torch has counted the write already.
  run("torch_ascend_ops::threshold_", {input.variable_data(), threshold, value});
  return input;
}

// ReLU's gradient is this op of torch's too, and is none of our business. So the node decides.
at::Tensor backward(c10::DispatchKeySet keys, const at::Tensor& upstream, const at::Tensor& input,
                    const at::Scalar& threshold) {
  if (!(was_on_for_current_node() && are_plain_tensors(keys) && upstream.sizes() == input.sizes() &&
        upstream.scalar_type() == input.scalar_type() &&
        threshold_backward_slot.find(problem_of(input)))) {
    return at::_ops::threshold_backward::redispatch(to_torch(keys), upstream, input, threshold);
  }
  return in_torch_layout(
      input, [&] { return at::meta::threshold_backward(upstream, input, threshold); },
      [&](at::IntArrayRef order) {
        return run("torch_ascend_ops::_threshold_backward",
                   {upstream.permute(order), input.permute(order), threshold, /*greater=*/false,
                    /*passes=*/false})[0]
            .toTensor();
      });
}

TORCH_LIBRARY_FRAGMENT(aten, aten) {
  aten.impl("threshold", torch::dispatch(kKey, &forward));
  aten.impl("threshold_", torch::dispatch(kKey, &in_place));
  aten.impl("threshold_backward", torch::dispatch(kKey, &backward));
  watch_nodes_of(aten, "threshold");
  watch_nodes_of(aten, "threshold_");
}

}  // namespace
}  // namespace torch_ascend_ops::drop_in
