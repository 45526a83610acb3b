// A blend of bytes with weights of 0 and 1 moves the bits of any dtype, so the masked threshold
// needs no kernel of its own.
#include "csrc/ops/threshold/threshold_with_mask.h"

#include "csrc/npu/core/bytes.h"
#include "csrc/ops/background_replace/background_replace.h"

namespace torch_ascend_ops::npu {
namespace {

at::Tensor thresholded(const at::Tensor& input, const ThresholdRule& rule) {
  const at::Tensor result = input.new_empty({input.numel()});
  threshold_slot.find(problem_of(input))(input.view(-1), rule, result);
  return result;
}

void threshold_with_mask(const at::Tensor& input, const at::Tensor& kept, const at::Tensor& mask,
                         const ThresholdRule& rule, const at::Tensor& output) {
  at::Tensor inside = flat_bytes_of(mask);
  if (mask.scalar_type() != at::kBool) {
    inside = thresholded(inside, {Comparison::kGreater, Selection::kValueElseZero,
                                  /*threshold_bits=*/0, /*value_bits=*/1});
  }
  const int64_t pixels = mask.numel(), pixel_bytes = input.nbytes() / pixels;
  const auto by_pixel = [&](const at::Tensor& bytes) {
    return pixel_bytes == 1 ? bytes : bytes.view({pixels, -1}).expand({pixels, pixel_bytes});
  };
  background_replace_slot.find(problem_of(inside))(
      by_pixel(flat_bytes_of(kept)), by_pixel(flat_bytes_of(thresholded(input, rule))),
      by_pixel(inside.view(at::kBool)), by_pixel(flat_bytes_of(output)));
}

bool supports(const Problem& problem) {
  return threshold_slot.find(problem) && background_replace_slot.find({problem.device, at::kByte});
}

const SlotFiller filler(threshold_with_mask_slot, at::kPrivateUse1, threshold_with_mask, supports);

}  // namespace
}  // namespace torch_ascend_ops::npu
