#include "csrc/ops/background_replace/colour.h"

#include <algorithm>

#include "csrc/core/library.h"

namespace torch_ascend_ops {

Slot<ColourKernel> colour_slot;

namespace {

// The values as a tensor with the dtype and device of `like`.
at::Tensor colour(const at::Tensor& like, at::ArrayRef<double> values) {
  const at::Tensor result = like.new_empty({std::ssize(values)});
  if (result.is_meta() || values.empty()) return result;
  const at::Tensor exact = like.new_empty(result.sizes(), at::device(at::kCPU).dtype(at::kDouble));
  std::ranges::copy(values, exact.mutable_data_ptr<double>());
  const at::Tensor rounded = exact.to(result.scalar_type());
  const auto kernel = colour_slot.find(problem_of(result));
  if (!kernel) return result.copy_(rounded);
  kernel(rounded, result);
  return result;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "_colour(Tensor like, float[] values) -> Tensor", &colour);
}

}  // namespace
}  // namespace torch_ascend_ops
