#include "csrc/ops/rotate/rotate.h"

#include <ATen/ops/_make_per_tensor_quantized_tensor.h>

#include "csrc/core/library.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

Slot<RotateKernel> rotate_slot("rotate");
Slot<FlipKernel> flip_slot;

namespace {

constexpr const char* kOp = "rotate";

Rotation check_rotation(const at::Tensor& input, int64_t angle, at::IntArrayRef dims) {
  TORCH_CHECK_VALUE(angle == 90 || angle == 180 || angle == 270, kOp,
                    ": angle must be 90, 180 or 270, but got ", angle);
  const int64_t rank = input.dim();
  TORCH_CHECK(rank >= 2, kOp, ": input must have at least 2 dims, but has shape ",
              input.sym_sizes());
  const auto in_range = [&](int64_t dim) { return dim >= -rank && dim < rank; };
  TORCH_CHECK(
      dims.size() == 2 && in_range(dims[0]) && in_range(dims[1]) && (dims[0] - dims[1]) % rank != 0,
      kOp, ": dims must be two different dims of the ", rank, "-D input, but got ", dims);
  const int64_t first = (dims[0] + rank) % rank, second = (dims[1] + rank) % rank;
  // Swapping the dims reverses the direction.
  return first < second ? Rotation{angle / 90, first, second}
                        : Rotation{4 - angle / 90, second, first};
}

c10::SymDimVector rotated_shape(const at::Tensor& input, const Rotation& rotation) {
  c10::SymDimVector shape(input.sym_sizes().begin(), input.sym_sizes().end());
  if (rotation.quarter_turns != 2) std::swap(shape[rotation.row_dim], shape[rotation.column_dim]);
  return shape;
}

// `output` may be anything that the caller passed as the destination.
void write_rotation(const at::Tensor& input, const Rotation& rotation, const at::Tensor& output) {
  if (output.is_meta() || output.numel() == 0) return;
  const auto kernel = rotate_slot.find(problem_of(input));
  if (!kernel) {
    const std::vector<int64_t> dims{rotation.row_dim, rotation.column_dim};
    output.copy_(call_fallback(kOp, {input, rotation.quarter_turns * 90, dims})[0]);
    return;
  }
  const bool direct = output.is_contiguous() && !may_overlap(input, output);
  const at::Tensor target = direct ? output : input.new_empty(output.sizes());
  kernel(input, rotation, target);
  if (!direct) output.copy_(target);
}

at::Tensor rotate(const at::Tensor& input, int64_t angle, at::IntArrayRef dims);

at::Tensor rotate_quantized(const at::Tensor& input, int64_t angle, at::IntArrayRef dims) {
  const at::ScalarType dtype = input.scalar_type();
  TORCH_CHECK(
      input.qscheme() == at::kPerTensorAffine && dtype != at::kQUInt4x2 && dtype != at::kQUInt2x4,
      kOp, ": a quantized input must have one scale and whole bytes, but is ", dtype_name(dtype),
      " ", toString(input.qscheme()));
  return at::_make_per_tensor_quantized_tensor(rotate(input.int_repr(), angle, dims),
                                               input.q_scale(), input.q_zero_point());
}

at::Tensor rotate(const at::Tensor& input, int64_t angle, at::IntArrayRef dims) {
  const Rotation rotation = check_rotation(input, angle, dims);
  if (input.is_quantized()) return rotate_quantized(input, angle, dims);
  at::Tensor output = new_result(input, rotated_shape(input, rotation));
  write_rotation(input, rotation, output);
  return output;
}

void rotate_into(const at::Tensor& input, int64_t angle, at::IntArrayRef dims,
                 const at::Tensor& dst) {
  const Rotation rotation = check_rotation(input, angle, dims);
  check_destination(kOp, "dst", dst, input, rotated_shape(input, rotation));
  if (input.is_quantized()) {
    dst.copy_(rotate_quantized(input, angle, dims));
  } else {
    write_rotation(input, rotation, dst);
  }
  mark_modified(dst);
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library, "rotate(Tensor input, int angle, int[] dims=[0, 1]) -> Tensor", &rotate);
  define_op(library, "rotate_into(Tensor input, int angle, int[] dims, Tensor(a!) dst) -> ()",
            &rotate_into);
}

}  // namespace

bool rotate_reversed_into(const at::Tensor& input, DimBits reversed, int64_t angle,
                          at::IntArrayRef dims, const at::Tensor& dst) {
  const Rotation rotation = check_rotation(input, angle, dims);
  check_destination(kOp, "dst", dst, input, rotated_shape(input, rotation));
  const auto kernel = flip_slot.find(problem_of(input));
  if (!kernel || !dst.is_contiguous() || may_overlap(input, dst)) return false;
  kernel(input, reversed, rotation, dst);
  return true;
}

}  // namespace torch_ascend_ops
