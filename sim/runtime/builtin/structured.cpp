// Built-in ops that reduce, index, join or sample.
#include <ATen/core/List.h>
#include <ATen/ops/_unique2.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/grid_sampler_2d_backward.h>
#include <ATen/ops/grid_sampler_3d_backward.h>
#include <ATen/ops/stack.h>
#include <acl/acl_base.h>

#include "sim/runtime/builtin/builtin.h"

using at::Scalar;
using at::ScalarType;
using at::Tensor;
using Ints = std::vector<int64_t>;
using Tensors = std::vector<Tensor>;

namespace {

// For a result whose size depends on the data: torch_npu allocates for the worst case, and reads
// the true shape from the handle afterwards.
void ShrinkTo(aclTensor* out, const Tensor& result) {
  out->sizes = result.sizes().vec();
  out->strides = result.contiguous().strides().vec();
  sim::ViewOf(out).copy_(result);
}

// torch_npu marks a dim that is not indexed with a tensor of shape (0,).
c10::List<std::optional<Tensor>> IndicesOf(const Tensors& tensors) {
  c10::List<std::optional<Tensor>> indices;
  for (const Tensor& tensor : tensors) {
    const bool skipped = tensor.sizes() == at::IntArrayRef{0};
    indices.push_back(skipped ? std::nullopt : std::optional(tensor));
  }
  return indices;
}

}  // namespace

BUILTIN(ReduceSum, Tensor self, Ints dims, bool keep, ScalarType dtype, Tensor out) {
  out.copy_(self.sum(dims, keep, dtype));
}

BUILTIN(Mean, Tensor self, Ints dims, bool keep, ScalarType dtype, Tensor out) {
  out.copy_(self.mean(dims, keep, dtype));
}

BUILTIN(All, Tensor self, Ints dims, bool keep, Tensor out) { out.copy_(self.all(dims, keep)); }
BUILTIN(Any, Tensor self, Ints dims, bool keep, Tensor out) { out.copy_(self.any(dims, keep)); }
BUILTIN(Max, Tensor self, Tensor out) { out.copy_(self.max()); }
BUILTIN(Min, Tensor self, Tensor out) { out.copy_(self.min()); }
BUILTIN(Equal, Tensor self, Tensor other, Tensor out) { out.fill_(self.equal(other)); }

BUILTIN(Arange, Scalar start, Scalar end, Scalar step, Tensor out) {
  out.copy_(at::arange(start, end, step, out.options()));
}

BUILTIN(Cat, Tensors parts, int64_t dim, Tensor out) { out.copy_(at::cat(parts, dim)); }
BUILTIN(Stack, Tensors parts, int64_t dim, Tensor out) { out.copy_(at::stack(parts, dim)); }
BUILTIN(Flip, Tensor self, Ints dims, Tensor out) { out.copy_(self.flip(dims)); }

BUILTIN(Index, Tensor self, Tensors indices, Tensor out) {
  if (out.numel() > 0) out.copy_(self.index(IndicesOf(indices)));
}

BUILTIN(IndexPutImpl, Tensor self, Tensors indices, Tensor values, bool accumulate, bool) {
  self.index_put_(IndicesOf(indices), values, accumulate);
}

BUILTIN(Gather, Tensor self, int64_t dim, Tensor index, Tensor out) {
  out.copy_(self.gather(dim, index));
}

BUILTIN(IndexSelect, Tensor self, int64_t dim, Tensor index, Tensor out) {
  out.copy_(self.index_select(dim, index));
}

BUILTIN(IndexAdd, Tensor self, int64_t dim, Tensor index, Tensor source, Scalar alpha, Tensor out) {
  out.copy_(self.index_add(dim, index, source, alpha));
}

BUILTIN(Nonzero, Tensor self, aclTensor* out) { ShrinkTo(out, self.nonzero()); }

BUILTIN(Unique2, Tensor self, bool sorted, bool with_inverse, bool with_counts,
        aclTensor* values_out, aclTensor* inverse_out, aclTensor* counts_out) {
  const auto [values, inverse, counts] = at::_unique2(self, sorted, with_inverse, with_counts);
  ShrinkTo(values_out, values);
  ShrinkTo(inverse_out, inverse);
  ShrinkTo(counts_out, counts);
}

BUILTIN(GridSampler2D, Tensor input, Tensor grid, int64_t mode, int64_t padding, bool align_corners,
        Tensor out) {
  out.copy_(at::grid_sampler_2d(input, grid, mode, padding, align_corners));
}

#define SAMPLER_BACKWARD(Name, function)                                                        \
  BUILTIN(Name, Tensor grad, Tensor input, Tensor grid, int64_t mode, int64_t padding,          \
          bool align_corners, Ints wanted, Tensor input_grad, Tensor grid_grad) {               \
    const auto grads = function(grad, input, grid, mode, padding, align_corners, {true, true}); \
    if (wanted[0]) input_grad.copy_(std::get<0>(grads));                                        \
    if (wanted[1]) grid_grad.copy_(std::get<1>(grads));                                         \
  }

SAMPLER_BACKWARD(GridSampler2DBackward, at::grid_sampler_2d_backward)
SAMPLER_BACKWARD(GridSampler3DBackward, at::grid_sampler_3d_backward)

// Of the blocked formats, only reading NC1HWC0 is simulated: channels in groups of 16, innermost.
extern "C" int aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor* source, int format, int,
                                                        int64_t** sizes, uint64_t* rank,
                                                        int* resulting_format) {
  if (source->format != ACL_FORMAT_NC1HWC0 || format != ACL_FORMAT_ND) {
    return ACL_ERROR_FEATURE_UNSUPPORTED;
  }
  *resulting_format = format;
  return aclGetViewShape(source, sizes, rank);
}

BUILTIN(NpuFormatCast, const aclTensor* source, Tensor out) {
  constexpr int64_t kGroup = 16;
  const int64_t channels = out.size(1);
  const Ints blocked = {out.size(0), (channels + kGroup - 1) / kGroup, out.size(2), out.size(3),
                        kGroup};
  const Tensor groups = at::from_blob(source->storage, blocked, out.options());
  out.copy_(groups.movedim(-1, 2).flatten(1, 2).narrow(1, 0, channels));
}
