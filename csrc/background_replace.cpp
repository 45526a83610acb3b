#include "csrc/background_replace.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "csrc/library.h"
#include "csrc/results.h"

namespace torch_ascend_ops {

Slot<BackgroundReplaceKernel> background_replace_slot("background_replace");

namespace {

constexpr const char* kOp = "background_replace";

bool broadcasts_to(c10::SymIntArrayRef shape, c10::SymIntArrayRef target) {
  return shape.size() <= target.size() && std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                                                     [](const auto& size, const auto& wanted) {
                                                       return size == 1 || size == wanted;
                                                     });
}

// Gives a per-pixel mask its channel dim, so that the result simply broadcasts.
at::Tensor broadcastable_mask(const at::Tensor& mask, const at::Tensor& source) {
  const auto shape = source.sym_sizes();
  const bool broadcasts = broadcasts_to(mask.sym_sizes(), shape);
  const bool per_pixel = !shape.empty() && mask.sym_sizes() == shape.slice(0, shape.size() - 1);
  TORCH_CHECK(broadcasts || per_pixel, kOp, ": mask must broadcast to source ", shape,
              " or have that shape without its last dim, but has shape ", mask.sym_sizes());
  TORCH_CHECK(!(broadcasts && per_pixel && mask.sym_numel() > 1), kOp, ": mask of shape ",
              mask.sym_sizes(), " is ambiguous beside source ", shape,
              ": pass mask[..., None] for one value per pixel, or mask[None] to broadcast it");
  return per_pixel ? mask.unsqueeze(-1) : mask;
}

void check_tensors(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask) {
  check_same_device(kOp, "background", background, "source", source);
  check_same_device(kOp, "mask", mask, "source", source);
  TORCH_CHECK(is_float(source.scalar_type()) || source.scalar_type() == at::kByte, kOp,
              ": source must be uint8, float32, half, bfloat16 or float64, but got ",
              source.scalar_type());
  check_same_dtype(kOp, "background", background, "source", source);
  TORCH_CHECK(is_float(mask.scalar_type()) || mask.scalar_type() == at::kByte ||
                  mask.scalar_type() == at::kBool,
              kOp, ": mask must be bool, uint8, float32, half, bfloat16 or float64, but got ",
              mask.scalar_type());
  TORCH_CHECK(broadcasts_to(background.sym_sizes(), source.sym_sizes()), kOp,
              ": background must broadcast to source ", source.sym_sizes(), ", but has shape ",
              background.sym_sizes());
}

// The kernels take a float64 mask with a float64 source, and with no other.
at::Tensor kernel_mask(const at::Tensor& mask, at::ScalarType source_dtype) {
  if (source_dtype != at::kDouble) {
    return mask.scalar_type() == at::kDouble ? mask.to(at::kFloat) : mask;
  }
  return mask.scalar_type() == at::kByte ? mask.to(at::kDouble).div_(255) : mask.to(at::kDouble);
}

using Operands = std::array<at::Tensor, 4>;

// Views of same-shaped tensors, with as few dims as possible, in the memory order of the last.
Operands merge_dims(Operands operands) {
  const at::Tensor output = operands.back();
  c10::DimVector order(output.dim());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return output.stride(a) > output.stride(b); });

  c10::DimVector sizes, innermost_dims;
  for (const int64_t dim : order) {
    if (output.size(dim) == 1) continue;
    const auto continues = [&](const at::Tensor& operand) {
      return operand.stride(innermost_dims.back()) == operand.stride(dim) * output.size(dim);
    };
    if (!sizes.empty() && std::all_of(operands.begin(), operands.end(), continues)) {
      sizes.back() *= output.size(dim);
      innermost_dims.back() = dim;
    } else {
      sizes.push_back(output.size(dim));
      innermost_dims.push_back(dim);
    }
  }
  for (at::Tensor& operand : operands) {
    c10::DimVector strides;
    for (const int64_t dim : innermost_dims) strides.push_back(operand.stride(dim));
    operand = sizes.empty() ? operand.as_strided({1}, {1}) : operand.as_strided(sizes, strides);
  }
  return operands;
}

at::Tensor background_replace(const at::Tensor& background, const at::Tensor& source,
                              const at::Tensor& mask) {
  check_tensors(background, source, mask);
  const at::Tensor weights = broadcastable_mask(mask, source);
  at::Tensor output = new_elementwise_result(source);
  if (output.is_meta() || output.numel() == 0) return output;

  const auto kernel = background_replace_slot.find(problem_of(source));
  if (!kernel) return output.copy_(call_fallback(kOp, {background, source, weights})[0]);
  const auto [merged_background, merged_source, merged_mask, merged_output] =
      merge_dims({background.expand(source.sizes()), source,
                  kernel_mask(weights, source.scalar_type()).expand(source.sizes()), output});
  kernel(merged_background, merged_source, merged_mask, merged_output);
  return output;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "background_replace(Tensor background, Tensor source, Tensor mask) -> Tensor",
            &background_replace);
}

}  // namespace
}  // namespace torch_ascend_ops
