#include "csrc/ops/background_replace/background_replace.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "csrc/core/library.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

Slot<BackgroundReplaceKernel> background_replace_slot("background_replace");
Slot<ReversedBlendKernel> reversed_blend_slot;

namespace {

constexpr const char* kOp = "background_replace";

// How the caller can spell out that the mask lacks this dim of the source.
std::string advice(int64_t dim, int64_t rank) {
  if (dim == 0) return "mask[None] to broadcast it";
  if (dim == rank - 1) return "mask[..., None] for one value per pixel with the channels last";
  std::string index;
  for (int64_t before = 0; before < dim; ++before) index += ":, ";
  return c10::str("mask[", index, "None] for one mask per frame with the channels in dim ", dim);
}

// Returns the mask as it broadcasts, where the sizes are known.
at::Tensor check_tensors(const at::Tensor& background, const at::Tensor& source,
                         const at::Tensor& mask) {
  check_same_device(kOp, "background", background, "source", source);
  check_same_device(kOp, "mask", mask, "source", source);
  TORCH_CHECK(is_float(source.scalar_type()) || source.scalar_type() == at::kByte, kOp,
              ": source must be uint8, float32, half, bfloat16 or float64, but got ",
              dtype_name(source.scalar_type()));
  check_same_dtype(kOp, "background", background, "source", source);
  TORCH_CHECK(is_float(mask.scalar_type()) || mask.scalar_type() == at::kByte ||
                  mask.scalar_type() == at::kBool,
              kOp, ": mask must be bool, uint8, float32, half, bfloat16 or float64, but got ",
              dtype_name(mask.scalar_type()));
  // The result's shape is known without these checks, and the real call will make them.
  if (has_data_dependent_size(background) || has_data_dependent_size(source) ||
      has_data_dependent_size(mask)) {
    return mask;
  }
  TORCH_CHECK(broadcasts_to(background.sym_sizes(), source.sym_sizes()), kOp,
              ": background must broadcast to source ", source.sym_sizes(), ", but has shape ",
              background.sym_sizes());
  return broadcastable_mask(mask, source);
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
  c10::DimVector sizes, innermost_dims;
  for (const int64_t dim : memory_order(output)) {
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

// Whether a kernel can write `output` while it reads `input`: each element of the input, if it is
// touched at all, lies under its own result.
bool may_write_over(const at::Tensor& input, const at::Tensor& output) {
  return !may_overlap(input, output) ||
         (input.const_data_ptr() == output.const_data_ptr() &&
          input.strides() == output.strides() && input.element_size() == output.element_size());
}

// Nothing, if a kernel cannot write straight to `output`.
std::optional<Operands> kernel_operands(const at::Tensor& background, const at::Tensor& source,
                                        const at::Tensor& mask, const at::Tensor& output) {
  const at::Tensor weights = kernel_mask(mask, source.scalar_type());
  Operands merged = merge_dims(
      {background.expand(source.sizes()), source, weights.expand(source.sizes()), output});
  const bool direct = output.is_non_overlapping_and_dense() &&
                      std::all_of(merged.begin(), merged.end(), [&](const at::Tensor& operand) {
                        return may_write_over(operand, merged.back());
                      });
  return direct ? std::optional(std::move(merged)) : std::nullopt;
}

// `output` may be anything that the caller passed as `out`.
void write_blend(const at::Tensor& background, const at::Tensor& source, const at::Tensor& mask,
                 const at::Tensor& output) {
  if (output.is_meta() || output.numel() == 0) return;
  const auto kernel = background_replace_slot.find(problem_of(source));
  if (!kernel) {
    output.copy_(call_fallback(kOp, {background, source, mask})[0]);
    return;
  }
  if (const auto operands = kernel_operands(background, source, mask, output)) {
    return std::apply(kernel, *operands);
  }
  const at::Tensor fresh = new_elementwise_result(source);
  write_blend(background, source, mask, fresh);
  output.copy_(fresh);
}

at::Tensor background_replace(const at::Tensor& background, const at::Tensor& source,
                              const at::Tensor& mask) {
  const at::Tensor weights = check_tensors(background, source, mask);
  at::Tensor output = new_elementwise_result(source);
  write_blend(background, source, weights, output);
  return output;
}

void background_replace_into(const at::Tensor& background, const at::Tensor& source,
                             const at::Tensor& mask, const at::Tensor& out) {
  const at::Tensor weights = check_tensors(background, source, mask);
  check_destination(kOp, "out", out, source, source.sym_sizes());
  write_blend(background, source, weights, out);
  mark_modified(out);
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "background_replace(Tensor background, Tensor source, Tensor mask) -> Tensor",
            &background_replace);
  define_op(library,
            "background_replace_into(Tensor background, Tensor source, Tensor mask, Tensor(a!) "
            "out) -> ()",
            &background_replace_into);
}

}  // namespace

bool blend_reversed_into(const at::Tensor& background, const at::Tensor& source,
                         const at::Tensor& mask, ReversedChannels reversed, const at::Tensor& out) {
  const at::Tensor weights = check_tensors(background, source, mask);
  check_destination(kOp, "out", out, source, source.sym_sizes());
  const auto kernel = reversed_blend_slot.find(problem_of(source));
  if (!kernel || out.numel() == 0 || !out.is_contiguous() || source.stride(-1) != 1 ||
      source.size(-1) * source.element_size() > kMaxReversedPixelBytes) {
    return false;
  }
  const auto operands = kernel_operands(background, source, weights, out);
  if (!operands) return false;
  const auto& [behind, in_front, merged_mask, output] = *operands;
  if (output.dim() < 2 || output.size(-1) != source.size(-1)) return false;
  kernel(behind, in_front, merged_mask, output, reversed);
  return true;
}

at::Tensor broadcastable_mask(const at::Tensor& mask, const at::Tensor& source) {
  const auto shape = source.sym_sizes();
  const int64_t rank = source.dim();
  // The ways to read the mask, each as the dim of `source` that it lacks. Broadcasting lacks the
  // first.
  c10::DimVector readings;
  if (broadcasts_to(mask.sym_sizes(), shape)) readings.push_back(0);
  if (mask.dim() == rank - 1) {
    // Channels come last, third from last, or right after the batch.
    for (const int64_t channels : {rank - 1, rank - 3, int64_t{rank > 4}}) {
      if (channels > 0 && mask.sym_sizes().slice(0, channels) == shape.slice(0, channels) &&
          mask.sym_sizes().slice(channels) == shape.slice(channels + 1)) {
        readings.push_back(channels);
      }
    }
  }
  TORCH_CHECK(!readings.empty(), kOp, ": mask must broadcast to source ", shape,
              " or have that shape without its channels, but has shape ", mask.sym_sizes());
  const at::Tensor read = readings[0] == 0 ? mask : mask.unsqueeze(readings[0]);
  for (const int64_t other : at::IntArrayRef(readings).slice(1)) {
    TORCH_CHECK(mask.sym_numel() == 0 ||
                    mask.unsqueeze(other).sym_sizes() == mask.unsqueeze(readings[0]).sym_sizes(),
                kOp, ": mask of shape ", mask.sym_sizes(), " is ambiguous beside source ", shape,
                ": pass ", advice(other, rank), ", or ", advice(readings[0], rank));
  }
  return read;
}

}  // namespace torch_ascend_ops
