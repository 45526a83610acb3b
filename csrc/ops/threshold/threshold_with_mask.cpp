#include "csrc/ops/threshold/threshold_with_mask.h"

#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"
#include "csrc/core/results.h"
#include "csrc/ops/threshold/threshold_rule.h"

namespace torch_ascend_ops {

Slot<ThresholdWithMaskKernel> threshold_with_mask_slot;

namespace {

constexpr const char* kOp = "cv.thresholdWithMask";

void check_mask(const at::Tensor& mask, const at::Tensor& src) {
  const at::ScalarType dtype = mask.scalar_type();
  TORCH_CHECK_TYPE(dtype == at::kByte || dtype == at::kChar || dtype == at::kBool, kOp,
                   ": mask must be uint8, int8 or bool, but got ", dtype_name(dtype));
  const auto shape = src.sym_sizes(), given = mask.sym_sizes();
  const auto fits = [&] {
    if (shape.empty()) return given.empty();
    const auto pixels = shape.slice(0, shape.size() - 1);
    if (given.size() != shape.size()) return given == pixels;
    return given.slice(0, pixels.size()) == pixels &&
           (given.back() == 1 || given.back() == shape.back());
  };
  TORCH_CHECK_VALUE(has_data_dependent_size(src) || has_data_dependent_size(mask) || fits(), kOp,
                    ": mask must have the shape of src ", shape,
                    ", or one value for each pixel, but has shape ", given);
  TORCH_CHECK_VALUE(mask.device() == src.device(), kOp, ": mask must be on the device of src (",
                    src.device(), "), but is on ", mask.device());
}

// `output` may be anything that the caller passed as the destination.
void write_threshold(const at::Tensor& src, const at::Tensor& kept, const at::Tensor& mask,
                     const at::Scalar& thresh, const at::Scalar& maxval, int64_t type,
                     const at::Tensor& output) {
  check_threshold_dtype(kOp, "src", src);
  const CvThresholdType checked_type = check_cv_threshold_type(kOp, type);
  check_same_device(kOp, "dst", kept, "src", src);
  TORCH_CHECK_VALUE(kept.scalar_type() == src.scalar_type() &&
                        (has_data_dependent_size(kept) || kept.sym_sizes() == src.sym_sizes()),
                    kOp, ": beside a mask, dst must be ", dtype_name(src.scalar_type()), " ",
                    src.sym_sizes(), " like src, but got ", dtype_name(kept.scalar_type()), " ",
                    kept.sym_sizes());
  check_mask(mask, src);
  check_destination(kOp, "dst", output, src, src.sym_sizes());
  if (output.is_meta()) return;
  const ThresholdRule rule =
      cv_threshold_rule(kOp, src.scalar_type(), thresh, maxval, checked_type);
  if (output.numel() == 0) return;
  const auto kernel = threshold_with_mask_slot.find(problem_of(src));
  if (!kernel) {
    output.copy_(call_fallback("_threshold_with_mask", {src, kept, mask, thresh, maxval, type})[0]);
    return;
  }
  const at::Tensor input = as_contiguous(src), others = as_contiguous(kept);
  const at::Tensor inside = as_contiguous(mask);
  const auto may_write_over = [&](const at::Tensor& image) {
    return image.const_data_ptr() == output.const_data_ptr() || !may_overlap(image, output);
  };
  const bool direct = output.is_contiguous() && may_write_over(input) && may_write_over(others) &&
                      !may_overlap(inside, output);
  const at::Tensor target = direct                 ? output
                            : others.is_same(kept) ? src.new_empty(src.sizes())
                                                   : others;
  kernel(input, others, inside, rule, target);
  if (!direct) output.copy_(target);
}

at::Tensor threshold_with_mask(const at::Tensor& src, const at::Tensor& kept,
                               const at::Tensor& mask, const at::Scalar& thresh,
                               const at::Scalar& maxval, int64_t type) {
  at::Tensor result = new_result(src, src.sym_sizes());
  write_threshold(src, kept, mask, thresh, maxval, type, result);
  return result;
}

void threshold_with_mask_into(const at::Tensor& src, const at::Tensor& kept, const at::Tensor& mask,
                              const at::Scalar& thresh, const at::Scalar& maxval, int64_t type,
                              const at::Tensor& dst) {
  write_threshold(src, kept, mask, thresh, maxval, type, dst);
  mark_modified(dst);
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "_threshold_with_mask(Tensor src, Tensor kept, Tensor mask, Scalar thresh, "
            "Scalar maxval, int type) -> Tensor",
            &threshold_with_mask);
  define_op(library,
            "_threshold_with_mask_into(Tensor src, Tensor kept, Tensor mask, Scalar thresh, "
            "Scalar maxval, int type, Tensor(a!) dst) -> ()",
            &threshold_with_mask_into);
}

}  // namespace
}  // namespace torch_ascend_ops
