#include "csrc/ops/background_replace/background_replace_backward.h"

#include <ATen/ExpandUtils.h>
#include <ATen/OpMathType.h>

#include <algorithm>
#include <array>

#include "csrc/core/batch_sum.h"
#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"

namespace torch_ascend_ops {

Slot<BackgroundReplaceBackwardKernel, BlendBackwardProblem> background_replace_backward_slot(
    "background_replace backward");

namespace {

constexpr const char* kOp = "_background_replace_backward";

enum Input { kBackground, kSource, kMask };
using Wanted = std::array<bool, 3>;
using Gradients = std::array<at::Tensor, 3>;

void check_broadcasts(const char* name, c10::SymIntArrayRef shape, const at::Tensor& grad) {
  TORCH_CHECK(at::is_expandable_to(shape, grad.sym_sizes()), kOp, ": ", name,
              " must broadcast to grad ", grad.sym_sizes(), ", but has shape ", shape);
}

void check_image(const char* name, const std::optional<at::Tensor>& image, const at::Tensor& grad) {
  TORCH_CHECK(image && image->defined(), kOp, ": the mask's gradient needs ", name);
  check_same_device(kOp, name, *image, "grad", grad);
  check_same_dtype(kOp, name, *image, "grad", grad);
  check_broadcasts(name, image->sym_sizes(), grad);
}

void check_order(at::IntArrayRef order, int64_t rank) {
  bool complete = std::ssize(order) == rank;
  for (int64_t dim = 0; dim < rank; ++dim) {
    complete &= std::find(order.begin(), order.end(), dim) != order.end();
  }
  TORCH_CHECK(complete, kOp, ": dim_order must name each of ", rank, " dims once, but got ", order);
}

// A dense tensor whose dims, aligned with the last of the frames', lie in memory as `order` says.
at::Tensor new_gradient(const at::Tensor& like, c10::SymIntArrayRef shape, at::IntArrayRef order) {
  const int64_t missing = order.size() - shape.size();
  c10::SymDimVector strides(shape.size());
  c10::SymInt stride = 1;
  for (auto dim = order.rbegin(); dim != order.rend(); ++dim) {
    if (*dim < missing) continue;
    strides[*dim - missing] = stride;
    stride *= shape[*dim - missing].max(1);
  }
  return like.new_empty_strided_symint(shape, strides);
}

// Brings tensors that broadcast to the frames into one order of dims, without the dims of size 1.
class FrameOrder {
 public:
  FrameOrder(at::IntArrayRef sizes, at::IntArrayRef order) {
    for (const int64_t dim : order) {
      if (sizes[dim] == 1) continue;
      shape_.push_back(sizes[dim]);
      dims_from_last_.push_back(sizes.size() - dim);
    }
  }

  const at::DimVector& shape() const { return shape_; }

  // A view where the tensor is dense in this order, and otherwise a copy that is not expanded.
  BlendArray array_of(const at::Tensor& tensor) const {
    at::DimVector sizes, strides;
    uint64_t absent_dims = 0;
    for (size_t i = 0; i < shape_.size(); ++i) {
      const int64_t dim = tensor.dim() - dims_from_last_[i];
      if (dim < 0 || tensor.size(dim) == 1 || tensor.stride(dim) == 0) {
        absent_dims |= uint64_t{1} << i;
      } else {
        sizes.push_back(tensor.size(dim));
        strides.push_back(tensor.stride(dim));
      }
    }
    return {as_contiguous(tensor.as_strided(sizes, strides)), absent_dims};
  }

 private:
  at::DimVector shape_, dims_from_last_;
};

BlendPass with_merged_dims(const BlendPass& pass) {
  constexpr std::array kArrays{&BlendPass::grad, &BlendPass::background, &BlendPass::source,
                               &BlendPass::mask, &BlendPass::sums};
  BlendPass merged = pass;
  merged.shape.clear();
  for (const auto array : kArrays) (merged.*array).absent_dims = 0;
  for (size_t dim = 0; dim < pass.shape.size(); ++dim) {
    const auto continues = [&](auto array) {
      return (pass.*array).has(dim) == (pass.*array).has(dim - 1);
    };
    if (dim > 0 && std::all_of(kArrays.begin(), kArrays.end(), continues)) {
      merged.shape.back() *= pass.shape[dim];
      continue;
    }
    for (const auto array : kArrays) {
      (merged.*array).absent_dims |= uint64_t{!(pass.*array).has(dim)} << merged.shape.size();
    }
    merged.shape.push_back(pass.shape[dim]);
  }
  if (merged.shape.empty()) merged.shape.push_back(1);
  return merged;
}

// A few sums of many terms, as a colour has, would keep one core busy. So they are cut into parts,
// by the shape alone: their bits then do not depend on who adds up which part.
int64_t part_count(const BlendPass& pass) {
  constexpr int64_t kTileElements = 2048;  // about what a kernel takes at once
  constexpr int64_t kEnoughTasks = 96;
  constexpr int64_t kMinTilesPerPart = 8;
  int64_t tasks = 1, tiles_per_task = 1, room = kTileElements;
  for (size_t dim = pass.shape.size(); dim-- > 0;) {
    const int64_t in_tile = std::min(pass.shape[dim], room);
    room /= in_tile;
    (pass.sums.has(dim) ? tasks : tiles_per_task) *= (pass.shape[dim] + in_tile - 1) / in_tile;
  }
  return std::max<int64_t>(std::min(kEnoughTasks / tasks, tiles_per_task / kMinTilesPerPart), 1);
}

void run(BackgroundReplaceBackwardKernel* kernel, BlendPass pass) {
  pass.parts = part_count(pass);
  if (pass.parts == 1) return kernel(pass);

  const at::Tensor sums = pass.sums.memory;
  const at::ScalarType wide = at::toOpMathType(pass.grad.memory.scalar_type());
  pass.sums.memory = sums.new_empty({pass.parts, sums.numel()}, wide);
  kernel(pass);
  BlendPass total{.shape = {pass.parts},
                  .grad = {pass.sums.memory},
                  .term = BlendTerm::kGrad,
                  .sums = {sums, /*absent_dims=*/1}};
  if (sums.numel() > 1) total.shape.push_back(sums.numel());
  run(kernel, total);
}

// One pass for each gradient that is a sum, and one in any case. The first also makes the others.
c10::SmallVector<BlendPass, 2> passes_for(const FrameOrder& frames, const at::Tensor& grad,
                                          const std::optional<at::Tensor>& background,
                                          const std::optional<at::Tensor>& source,
                                          const at::Tensor& mask, const Wanted& wanted,
                                          const Gradients& gradients) {
  BlendPass first{.shape = frames.shape(), .grad = frames.array_of(grad)};
  if (wanted[kBackground] || wanted[kSource]) first.mask = frames.array_of(mask);
  BlendPass second = first;
  if (wanted[kSource]) first.source_grad = frames.array_of(gradients[kSource]).memory;
  if (wanted[kMask]) {
    first.background = frames.array_of(*background);
    first.source = frames.array_of(*source);
    first.term = BlendTerm::kMask;
    first.sums = frames.array_of(gradients[kMask]);
  }
  if (wanted[kBackground]) {
    const BlendArray sums = frames.array_of(gradients[kBackground]);
    if (sums.absent_dims == 0) {
      first.background_grad = sums.memory;
    } else {
      BlendPass& pass = wanted[kMask] ? second : first;
      pass.term = BlendTerm::kBackground;
      pass.sums = sums;
    }
  }
  if (!first.source_grad.defined() && !first.background_grad.defined() && wanted[kMask]) {
    first.mask = {};
  }
  c10::SmallVector<BlendPass, 2> passes{with_merged_dims(first)};
  if (second.term != BlendTerm::kNone) passes.push_back(with_merged_dims(second));
  return passes;
}

// `mask` broadcasts to `grad` as it is. A gradient that is not wanted comes back empty.
std::tuple<at::Tensor, at::Tensor, at::Tensor> background_replace_backward(
    const at::Tensor& grad, const std::optional<at::Tensor>& background,
    const std::optional<at::Tensor>& source, const at::Tensor& mask,
    c10::SymIntArrayRef background_shape, at::IntArrayRef dim_order, Wanted wanted) {
  check_float(kOp, "grad", grad);
  check_same_device(kOp, "mask", mask, "grad", grad);
  if (wanted[kMask] || (mask.scalar_type() != at::kByte && mask.scalar_type() != at::kBool)) {
    check_float(kOp, "mask", mask);
  }
  check_broadcasts("mask", mask.sym_sizes(), grad);
  check_broadcasts("background_shape", background_shape, grad);
  check_order(dim_order, grad.dim());
  if (wanted[kMask]) {
    check_image("background", background, grad);
    check_image("source", source, grad);
  }

  const auto allocate = [&](Input input, const at::Tensor& like, c10::SymIntArrayRef shape) {
    return wanted[input] ? new_gradient(like, shape, dim_order) : like.new_empty({0});
  };
  const Gradients gradients{allocate(kBackground, grad, background_shape),
                            allocate(kSource, grad, grad.sym_sizes()),
                            allocate(kMask, mask, mask.sym_sizes())};
  const auto results = std::tuple_cat(gradients);
  if (grad.is_meta() || wanted == Wanted{}) return results;
  if (grad.numel() == 0) {
    for (const at::Tensor& gradient : gradients) {
      if (gradient.numel() > 0) cleared(gradient);
    }
    return results;
  }

  const auto passes = passes_for(FrameOrder(grad.sizes(), dim_order), grad, background, source,
                                 mask, wanted, gradients);
  const int64_t rank = std::max(passes.front().shape.size(), passes.back().shape.size());
  if (const auto kernel =
          background_replace_backward_slot.find({problem_of(grad), mask.scalar_type(), rank})) {
    for (const BlendPass& pass : passes) run(kernel, pass);
    return results;
  }
  const std::vector<at::Tensor> computed =
      call_fallback(kOp, {grad, background, source, mask, background_shape, dim_order, wanted});
  for (const Input input : {kBackground, kSource, kMask}) {
    if (wanted[input]) gradients[input].copy_(computed[input]);
  }
  return results;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "_background_replace_backward(Tensor grad, Tensor? background, Tensor? source, "
            "Tensor mask, SymInt[] background_shape, int[] dim_order, bool[3] wanted) "
            "-> (Tensor, Tensor, Tensor)",
            &background_replace_backward);
}

}  // namespace
}  // namespace torch_ascend_ops
