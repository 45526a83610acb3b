// Built-in ops that reduce, index, join, multiply or sample.
#include <ATen/core/List.h>
#include <ATen/ops/_unique2.h>
#include <ATen/ops/affine_grid_generator.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/eye.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/grid_sampler_2d_backward.h>
#include <ATen/ops/grid_sampler_3d.h>
#include <ATen/ops/grid_sampler_3d_backward.h>
#include <ATen/ops/linspace.h>
#include <ATen/ops/searchsorted.h>
#include <ATen/ops/stack.h>
#include <acl/acl_base.h>

#include "sim/runtime/builtin/builtin.h"

using namespace sim::dtypes;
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

BUILTIN(ReduceSum, kUsual | kComplex, Tensor self, Ints dims, bool keep, ScalarType dtype,
        Tensor out) {
  out.copy_(self.sum(dims, keep, dtype));
}

BUILTIN(Mean, kNumbers | kComplex, Tensor self, Ints dims, bool keep, ScalarType dtype,
        Tensor out) {
  out.copy_(self.mean(dims, keep, dtype));
}

BUILTIN(All, kUsual, Tensor self, Ints dims, bool keep, Tensor out) {
  out.copy_(self.all(dims, keep));
}
BUILTIN(Any, kUsual, Tensor self, Ints dims, bool keep, Tensor out) {
  out.copy_(self.any(dims, keep));
}
BUILTIN(Max, kUsual, Tensor self, Tensor out) { out.copy_(self.max()); }
BUILTIN(Min, kUsual, Tensor self, Tensor out) { out.copy_(self.min()); }
BUILTIN(Equal, kUsual | kWideUnsigned, Tensor self, Tensor other, Tensor out) {
  out.fill_(self.equal(other));
}

BUILTIN(Amax, kUsual, Tensor self, Ints dims, bool keep, Tensor out) {
  out.copy_(self.amax(dims, keep));
}
BUILTIN(Amin, kUsual, Tensor self, Ints dims, bool keep, Tensor out) {
  out.copy_(self.amin(dims, keep));
}
BUILTIN(ArgMax, kNumbers, Tensor self, int64_t dim, bool keep, Tensor out) {
  out.copy_(self.argmax(dim, keep).view_as(out));
}

BUILTIN(Cumsum, kNumbers | kComplex, Tensor self, int64_t dim, ScalarType dtype, Tensor out) {
  out.copy_(self.cumsum(dim, dtype));
}

BUILTIN(Bincount, kUsual, Tensor self, Tensor weights, int64_t, Tensor out) {
  out.copy_(self.bincount(weights, out.numel()));
}

BUILTIN(Sort, kUsual & ~kDouble, Tensor self, bool stable, int64_t dim, bool descending,
        Tensor values_out, Tensor indices_out) {
  const auto [values, indices] = self.sort(stable, dim, descending);
  values_out.copy_(values);
  indices_out.copy_(indices);
}

BUILTIN(SearchSorted, kNumbers & ~kBfloat16, Tensor sorted, Tensor self, bool as_int32, bool right,
        Tensor sorter, Tensor out) {
  out.copy_(at::searchsorted(sorted, self, as_int32, right, std::nullopt, sorter));
}

BUILTIN(Eye, kUsual & ~kDouble, int64_t rows, int64_t columns, Tensor out) {
  out.copy_(at::eye(rows, columns));
}

BUILTIN(Linspace, kNumbers, Scalar start, Scalar end, int64_t steps, Tensor out) {
  out.copy_(at::linspace(start, end, steps, out.options()));
}

BUILTIN(Arange, kUsual, Scalar start, Scalar end, Scalar step, Tensor out) {
  out.copy_(at::arange(start, end, step, out.options()));
}

BUILTIN(Cat, kUsual | Of(at::kComplexFloat), Tensors parts, int64_t dim, Tensor out) {
  out.copy_(at::cat(parts, dim));
}
BUILTIN(Stack, kAll, Tensors parts, int64_t dim, Tensor out) { out.copy_(at::stack(parts, dim)); }
BUILTIN(Flip, kUsual | kComplex, Tensor self, Ints dims, Tensor out) { out.copy_(self.flip(dims)); }

BUILTIN(Repeat, kAll, Tensor self, Ints repeats, Tensor out) { out.copy_(self.repeat(repeats)); }

BUILTIN(ConstantPadNd, kAll, Tensor self, Ints pads, Scalar value, Tensor out) {
  out.copy_(at::constant_pad_nd(self, pads, value));
}

BUILTIN(Index, kUsual, Tensor self, Tensors indices, Tensor out) {
  if (out.numel() > 0) out.copy_(self.index(IndicesOf(indices)));
}

BUILTIN(IndexPutImpl, kUsual, Tensor self, Tensors indices, Tensor values, bool accumulate, bool) {
  self.index_put_(IndicesOf(indices), values, accumulate);
}

BUILTIN(Gather, kUsual | kWideUnsigned, Tensor self, int64_t dim, Tensor index, Tensor out) {
  out.copy_(self.gather(dim, index));
}

BUILTIN(IndexSelect, kAll, Tensor self, int64_t dim, Tensor index, Tensor out) {
  out.copy_(self.index_select(dim, index));
}

BUILTIN(IndexAdd, kUsual, Tensor self, int64_t dim, Tensor index, Tensor source, Scalar alpha,
        Tensor out) {
  out.copy_(self.index_add(dim, index, source, alpha));
}

BUILTIN(ScatterAdd, kUsual | kComplex, Tensor self, int64_t dim, Tensor index, Tensor source,
        Tensor out) {
  out.copy_(self.scatter_add(dim, index, source));
}

BUILTIN(MaskedSelect, kUsual, Tensor self, Tensor mask, aclTensor* out) {
  ShrinkTo(out, self.masked_select(mask));
}

BUILTIN(Nonzero, kUsual, Tensor self, aclTensor* out) { ShrinkTo(out, self.nonzero()); }

BUILTIN(Unique2, kUsual | kWideUnsigned, Tensor self, bool sorted, bool with_inverse,
        bool with_counts, aclTensor* values_out, aclTensor* inverse_out, aclTensor* counts_out) {
  const auto [values, inverse, counts] = at::_unique2(self, sorted, with_inverse, with_counts);
  ShrinkTo(values_out, values);
  ShrinkTo(inverse_out, inverse);
  ShrinkTo(counts_out, counts);
}

// The last parameter of these says how far the cube unit may lower the precision.
BUILTIN(Matmul, kFloats, Tensor self, Tensor other, Tensor out, int8_t) {
  out.copy_(self.matmul(other));
}
BUILTIN(Mm, kFloats, Tensor self, Tensor other, Tensor out, int8_t) { out.copy_(self.mm(other)); }
BUILTIN(BatchMatMul, kFloats, Tensor self, Tensor other, Tensor out, int8_t) {
  out.copy_(self.bmm(other));
}

BUILTIN(Addmm, kFloats, Tensor self, Tensor left, Tensor right, Scalar beta, Scalar alpha,
        Tensor out, int8_t) {
  out.copy_(self.addmm(left, right, beta, alpha));
}

BUILTIN(AffineGrid, kFloats, Tensor theta, Ints size, bool align_corners, Tensor out) {
  out.copy_(at::affine_grid_generator(theta, size, align_corners));
}

BUILTIN(GridSampler3D, kFloats | kDouble, Tensor input, Tensor grid, int64_t mode, int64_t padding,
        bool align_corners, Tensor out) {
  out.copy_(at::grid_sampler_3d(input, grid, mode, padding, align_corners));
}

BUILTIN(GridSampler2D, kFloats | kDouble, Tensor input, Tensor grid, int64_t mode, int64_t padding,
        bool align_corners, Tensor out) {
  out.copy_(at::grid_sampler_2d(input, grid, mode, padding, align_corners));
}

#define SAMPLER_BACKWARD(Name, function)                                                           \
  BUILTIN(Name, kFloats | kDouble, Tensor grad, Tensor input, Tensor grid, int64_t mode,           \
          int64_t padding, bool align_corners, Ints wanted, Tensor input_grad, Tensor grid_grad) { \
    const auto grads = function(grad, input, grid, mode, padding, align_corners, {true, true});    \
    if (wanted[0]) input_grad.copy_(std::get<0>(grads));                                           \
    if (wanted[1]) grid_grad.copy_(std::get<1>(grads));                                            \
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

BUILTIN(NpuFormatCast, kAll, const aclTensor* source, Tensor out) {
  constexpr int64_t kGroup = 16;
  const int64_t channels = out.size(1);
  const Ints blocked = {out.size(0), (channels + kGroup - 1) / kGroup, out.size(2), out.size(3),
                        kGroup};
  const Tensor groups = at::from_blob(source->storage, blocked, out.options());
  out.copy_(groups.movedim(-1, 2).flatten(1, 2).narrow(1, 0, channels));
}
