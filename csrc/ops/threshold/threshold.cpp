#include "csrc/ops/threshold/threshold.h"

#include "csrc/core/library.h"
#include "csrc/core/node.h"
#include "csrc/core/results.h"
#include "csrc/ops/threshold/threshold_backward.h"
#include "csrc/ops/threshold/threshold_rule.h"

namespace torch_ascend_ops {

Slot<ThresholdKernel> threshold_slot("threshold");
Slot<ThresholdKernel> strided_threshold_slot;

namespace {

at::Tensor in_memory_order(const at::Tensor& dense) {
  return dense.as_strided({dense.numel()}, {1});
}

bool same_dense_layout(const at::Tensor& a, const at::Tensor& b) {
  return (a.is_contiguous() && b.is_contiguous()) ||
         (a.is_non_overlapping_and_dense() && a.strides() == b.strides());
}

// `output` may be anything that the caller passed as the destination.
void run_kernel(ThresholdKernel* kernel, const at::Tensor& input, const ThresholdRule& rule,
                const at::Tensor& output) {
  // Views cost as much as a small image does, so none is made for a kernel that needs none.
  const auto strided_kernel = strided_threshold_slot.find(problem_of(input));
  if ((input.is_contiguous() || !input.is_non_overlapping_and_dense()) && output.is_contiguous() &&
      strided_kernel && !may_overlap(input, output)) {
    return strided_kernel(input, rule, output);
  }
  if (strided_kernel && input.is_same(output) && !output.is_non_overlapping_and_dense() &&
      !may_overlap_itself(output)) {
    const at::Tensor ordered = output.permute(memory_order(output));
    return strided_kernel(ordered, rule, ordered);
  }
  const at::Tensor dense = input.is_non_overlapping_and_dense() ? input : input.contiguous();
  const bool direct =
      same_dense_layout(dense, output) &&
      (dense.const_data_ptr() == output.const_data_ptr() || !may_overlap(dense, output));
  const at::Tensor target = direct ? output : new_elementwise_result(dense);
  kernel(in_memory_order(dense), rule, in_memory_order(target));
  if (!direct) output.copy_(target);
}

void write_torch_threshold(const at::Tensor& input, const at::Scalar& threshold,
                           const at::Scalar& value, const at::Tensor& output) {
  check_threshold_dtype("threshold", "input", input);
  if (output.is_meta()) return;
  const ThresholdRule rule = torch_threshold_rule(input.scalar_type(), threshold, value);
  if (output.numel() == 0) return;
  if (const auto kernel = threshold_slot.find(problem_of(input))) {
    run_kernel(kernel, input, rule, output);
  } else {
    output.copy_(call_fallback("threshold", {input, threshold, value})[0]);
  }
}

void write_cv_threshold(const at::Tensor& src, const at::Scalar& thresh, const at::Scalar& maxval,
                        int64_t type, const at::Tensor& dst) {
  constexpr const char* kOp = "cv.threshold";
  check_threshold_dtype(kOp, "src", src);
  const CvThresholdType checked_type = check_cv_threshold_type(kOp, type);
  if (dst.is_meta()) return;
  const ThresholdRule rule =
      cv_threshold_rule(kOp, src.scalar_type(), thresh, maxval, checked_type);
  if (dst.numel() == 0) return;
  if (const auto kernel = threshold_slot.find(problem_of(src))) {
    run_kernel(kernel, src, rule, dst);
  } else {
    dst.copy_(call_fallback("threshold_cv", {src, thresh, maxval, type})[0]);
  }
}

at::Tensor threshold(const at::Tensor& input, const at::Scalar& threshold,
                     const at::Scalar& value) {
  at::Tensor output = new_elementwise_result(input);
  write_torch_threshold(input, threshold, value, output);
  return output;
}

void threshold_(const at::Tensor& input, const at::Scalar& threshold, const at::Scalar& value) {
  check_writable("threshold", "input", input);
  write_torch_threshold(input, threshold, value, input);
  mark_modified(input);
}

at::Tensor threshold_cv(const at::Tensor& src, const at::Scalar& thresh, const at::Scalar& maxval,
                        int64_t type) {
  at::Tensor dst = new_elementwise_result(src);
  write_cv_threshold(src, thresh, maxval, type, dst);
  return dst;
}

void threshold_cv_into(const at::Tensor& src, const at::Scalar& thresh, const at::Scalar& maxval,
                       int64_t type, const at::Tensor& dst) {
  check_destination("cv.threshold", "dst", dst, src, src.sym_sizes());
  write_cv_threshold(src, thresh, maxval, type, dst);
  mark_modified(dst);
}

std::vector<at::Tensor> differentiate(const at::Tensor& upstream, at::ArrayRef<c10::IValue> given,
                                      NativeGradient::Wanted) {
  return {torch_threshold_backward(upstream, given[0].toTensor(), given[1].toScalar())};
}

constexpr NativeGradient kGradient{"ThresholdBackward", 1, differentiate};

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "threshold(Tensor input, Scalar threshold, Scalar value) -> Tensor",
            &threshold, &kGradient);
  define_op(library, "threshold_(Tensor(a!) input, Scalar threshold, Scalar value) -> ()",
            &threshold_);
  define_op(library, "threshold_cv(Tensor src, Scalar thresh, Scalar maxval, int type) -> Tensor",
            &threshold_cv);
  define_op(
      library,
      "threshold_cv_into(Tensor src, Scalar thresh, Scalar maxval, int type, Tensor(a!) dst) -> ()",
      &threshold_cv_into);
}

}  // namespace
}  // namespace torch_ascend_ops
