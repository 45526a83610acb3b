#include "csrc/ops/threshold/threshold_backward.h"

#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"
#include "csrc/core/results.h"
#include "csrc/ops/threshold/threshold_rule.h"

namespace torch_ascend_ops {

Slot<ThresholdBackwardKernel> threshold_backward_slot("threshold backward");

namespace {

constexpr const char* kOp = "_threshold_backward";

// The elements of `tensor`, in the order in which the dense `model` has its own in memory.
at::Tensor in_order_of(const at::Tensor& tensor, const at::Tensor& model) {
  if (model.is_contiguous()) return as_contiguous(tensor);
  return as_contiguous(tensor.permute(memory_order(model)));
}

at::Tensor threshold_backward(const at::Tensor& grad, const at::Tensor& input,
                              const at::Scalar& threshold, bool greater, bool passes) {
  check_float(kOp, "input", input);
  check_same_device(kOp, "grad", grad, "input", input);
  check_same_dtype(kOp, "grad", grad, "input", input);
  TORCH_CHECK(grad.sym_sizes() == input.sym_sizes(), kOp, ": grad must have the shape of input ",
              input.sym_sizes(), ", but got ", grad.sym_sizes());
  at::Tensor result = new_elementwise_result(input);
  if (result.is_meta() || result.numel() == 0) return result;

  const auto kernel = threshold_backward_slot.find(problem_of(input));
  if (!kernel) {
    result.copy_(call_fallback(kOp, {grad, input, threshold, greater, passes})[0]);
    return result;
  }
  // For floats, OpenCV's rule rounds the threshold as torch's does.
  const ThresholdRule rule = torch_threshold_rule(input.scalar_type(), threshold, 0);
  const Gate gate{greater ? Comparison::kGreater : Comparison::kLessEqual, passes};
  const at::Tensor distinct = unexpanded(grad);
  kernel(distinct.numel() == 1 ? distinct : in_order_of(grad, result), in_order_of(input, result),
         rule.threshold_bits, gate, in_order_of(result, result));
  return result;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "_threshold_backward(Tensor grad, Tensor input, Scalar threshold, bool greater, "
            "bool passes) -> Tensor",
            &threshold_backward);
}

}  // namespace

at::Tensor torch_threshold_backward(const at::Tensor& grad, const at::Tensor& input,
                                    const at::Scalar& threshold) {
  static const auto op = find_op<decltype(threshold_backward)>(kOp);
  return op.call(grad, input, threshold, /*greater=*/false, /*passes=*/false);
}

}  // namespace torch_ascend_ops
