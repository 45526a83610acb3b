#include "csrc/ops/threshold/threshold_level.h"

#include <ATen/OpMathType.h>

#include <algorithm>

#include "csrc/core/checks.h"
#include "csrc/core/library.h"
#include "csrc/core/results.h"

namespace torch_ascend_ops {

Slot<ThresholdLevelKernel> threshold_level_slot;

namespace {

constexpr const char* kOp = "threshold_level";

LevelMethod check_method(const char* op, c10::string_view method) {
  return choose<LevelMethod>(op, "method", method,
                             {{"otsu", LevelMethod::kOtsu}, {"triangle", LevelMethod::kTriangle}});
}

// One that holds every level and that torch compares with the input, quickly if it can. The
// triangle method may answer -1 or 256, and torch compares uint16 only with floats.
at::ScalarType level_dtype(at::ScalarType dtype, LevelMethod method) {
  if (dtype == at::kByte) return method == LevelMethod::kOtsu ? at::kByte : at::kShort;
  return dtype == at::kUInt16 ? at::kFloat : at::toOpMathType(dtype);
}

// `order` lists the dims, with those of an image last. `levels` has elements.
at::Tensor write_levels(const at::Tensor& input, const at::Tensor& mask, at::IntArrayRef order,
                        LevelMethod method, const at::Tensor& levels) {
  if (input.numel() == 0) return levels.zero_();
  const auto as_rows = [&](const at::Tensor& tensor) {
    const at::Tensor rows =
        tensor.expand(input.sizes()).permute(order).reshape({levels.numel(), -1});
    return rows.stride(1) == 1 ? rows : rows.contiguous();
  };
  const at::Tensor images = as_rows(input.cpu());
  const at::Tensor found = images.new_empty(levels.sizes(), at::kDouble);
  threshold_level_slot.on_cpu()(images, mask.defined() ? as_rows(mask.cpu().to(at::kBool)) : mask,
                                method, found);
  return levels.copy_(found.to(levels.scalar_type()));
}

void check_mask(const at::Tensor& mask, const at::Tensor& input) {
  check_same_device(kOp, "mask", mask, "input", input);
  TORCH_CHECK(mask.scalar_type() == at::kBool || mask.scalar_type() == at::kByte, kOp,
              ": mask must be bool or uint8, but got ", dtype_name(mask.scalar_type()));
  TORCH_CHECK(has_data_dependent_size(input) || has_data_dependent_size(mask) ||
                  broadcasts_to(mask.sym_sizes(), input.sym_sizes()),
              kOp, ": mask must broadcast to input ", input.sym_sizes(), ", but has shape ",
              mask.sym_sizes());
}

at::Tensor threshold_levels(const at::Tensor& input, c10::string_view method_name,
                            at::IntArrayRef dims, const std::optional<at::Tensor>& mask) {
  const LevelMethod method = check_method(kOp, method_name);
  const at::ScalarType dtype = input.scalar_type();
  const bool otsu = method == LevelMethod::kOtsu;
  TORCH_CHECK(is_float(dtype) || dtype == at::kByte || (otsu && dtype == at::kUInt16), kOp,
              ": input must be uint8, ", otsu ? "uint16, " : "",
              "float32, half, bfloat16 or float64 for method '", method_name, "', but got ",
              dtype_name(dtype));
  if (mask) check_mask(*mask, input);

  const int64_t rank = input.dim();
  c10::SymDimVector shape(input.sym_sizes().begin(), input.sym_sizes().end());
  std::vector<bool> in_image(rank);
  for (const int64_t dim : dims) {
    TORCH_CHECK(dim >= -rank && dim < rank && !in_image[(dim + rank) % rank], kOp,
                ": dims must be different dims of the ", rank, "-D input, but got ", dims);
    in_image[(dim + rank) % rank] = true;
    shape[(dim + rank) % rank] = 1;
  }
  const at::Tensor levels = input.new_empty_symint(shape, level_dtype(dtype, method));
  if (levels.is_meta() || levels.numel() == 0) return levels;

  // The order of an image's pixels does not matter, so they are taken as they lie in memory.
  at::DimVector order;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (!in_image[dim]) order.push_back(dim);
  }
  for (const int64_t dim : memory_order(input)) {
    if (in_image[dim]) order.push_back(dim);
  }
  return write_levels(input, mask.value_or(at::Tensor()), order, method, levels);
}

at::Tensor threshold_level(const at::Tensor& src, c10::string_view method_name) {
  constexpr const char* kCvOp = "cv.threshold";
  const LevelMethod method = check_method(kCvOp, method_name);
  const bool otsu = method == LevelMethod::kOtsu;
  const char* flag = otsu ? "THRESH_OTSU" : "THRESH_TRIANGLE";
  TORCH_CHECK(src.scalar_type() == at::kByte || (otsu && src.scalar_type() == at::kUInt16), kCvOp,
              ": src must be ", otsu ? "uint8 or uint16" : "uint8", " for ", flag, ", but got ",
              dtype_name(src.scalar_type()));
  const auto shape = src.sym_sizes();
  TORCH_CHECK(
      shape.size() <= 2 ||
          std::count_if(shape.begin(), shape.end(), [](auto& size) { return size != 1; }) <= 2,
      kCvOp, ": src must be one image of one channel for ", flag, ", but has shape ", shape);
  const at::Tensor level = src.new_empty({}, at::kLong);
  if (level.is_meta()) return level;
  if (!src.is_cpu() || !src.is_non_overlapping_and_dense() || src.numel() == 0) {
    return write_levels(src, {}, memory_order(src), method, level);
  }
  // The views and copies of the general way take as long as counting a small image.
  const at::Tensor found = src.new_empty({}, at::kDouble);
  threshold_level_slot.on_cpu()(src.as_strided({1, src.numel()}, {0, 1}), {}, method, found);
  *level.mutable_data_ptr<int64_t>() = *found.const_data_ptr<double>();
  return level;
}

TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "threshold_levels(Tensor input, str method, int[] dims, Tensor? mask=None) -> Tensor",
            &threshold_levels);
  define_op(library, "threshold_level(Tensor src, str method) -> Tensor", &threshold_level);
}

}  // namespace
}  // namespace torch_ascend_ops
