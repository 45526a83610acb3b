#include "csrc/core/batch_sum.h"

#include "csrc/core/rearrange.h"

namespace torch_ascend_ops {

Slot<BatchSumKernel> batch_sum_slot;

bool try_batch_sum(const at::Tensor& terms, const at::Tensor& sum) {
  const auto kernel = batch_sum_slot.find(problem_of(sum));
  if (!kernel || (terms.defined() && !batch_sum_slot.find(problem_of(terms)))) return false;
  if (sum.numel() > 0) kernel(terms, sum);
  return true;
}

const at::Tensor& cleared(const at::Tensor& floats) {
  return floats.numel() == 0 || try_batch_sum(at::Tensor(), floats) ? floats : floats.zero_();
}

at::Tensor as_float32(const at::Tensor& floats) {
  if (floats.scalar_type() == at::kFloat || !batch_sum_slot.find(problem_of(floats))) {
    return floats.to(at::kFloat);
  }
  const at::Tensor dense = floats.is_non_overlapping_and_dense() ? floats : as_contiguous(floats);
  at::Tensor result = dense.new_empty_strided(dense.sizes(), dense.strides(), at::kFloat);
  try_batch_sum(dense, result);
  return result;
}

}  // namespace torch_ascend_ops
