// remap and warp for OpenCV's images, (H, W) or (H, W, C).
#include "csrc/ops/sampling/warp_cv.h"

#include <ATen/ops/stack.h>

#include "csrc/core/batch_sum.h"
#include "csrc/core/library.h"
#include "csrc/core/rearrange.h"
#include "csrc/core/results.h"
#include "csrc/ops/sampling/sampling_call.h"
#include "csrc/ops/sampling/warp_cv_matrix.h"

namespace torch_ascend_ops {

Slot<ImageWarpKernel, ImageWarpProblem> warp_cv_slot;

namespace {

constexpr const char* kOp = "_warp_cv";

using OptionalTensor = std::optional<at::Tensor>;

// The schema's arguments. Positions come from `map1`, with or without `map2`, or from `matrix` or
// `matrix_numbers`. Beside a matrix, an empty `size` means that of `src`.
struct Arguments {
  const at::Tensor& src;
  const OptionalTensor& map1;
  const OptionalTensor& map2;
  const OptionalTensor& matrix;
  c10::SymIntArrayRef size;
  c10::string_view filter;
  c10::string_view padding;
  at::ArrayRef<double> fill;
  at::ArrayRef<double> matrix_numbers;
  bool invert;
  bool relative;
  const OptionalTensor& background;

  // The function that the user called.
  const char* name() const {
    if (!matrix && matrix_numbers.empty()) return "cv.remap";
    const bool is_square =
        matrix ? matrix->dim() == 2 && matrix->sym_size(0) == 3 : matrix_numbers.size() == 9;
    return is_square ? "cv.warpPerspective" : "cv.warpAffine";
  }
};

at::Tensor as_batch_of_planes(const at::Tensor& image) {
  return (image.dim() == 2 ? image.unsqueeze(0) : image.permute({2, 0, 1})).unsqueeze(0);
}

bool is_fixed_point(const at::Tensor& map1) { return map1.scalar_type() == at::kShort; }

void check_maps(const char* op, const at::Tensor& map1, const OptionalTensor& map2,
                const at::Tensor& src) {
  const bool is_fixed = is_fixed_point(map1), has_channels = map1.dim() == 3;
  TORCH_CHECK_TYPE(is_fixed || is_float(map1.scalar_type()), op,
                   ": map1 must hold floats, or fixed point as int16, but is ",
                   dtype_name(map1.scalar_type()));
  TORCH_CHECK(map2 && !is_fixed ? map1.dim() == 2 || (has_channels && map1.sym_size(2) == 1)
                                : has_channels && map1.sym_size(2) == 2,
              op, ": map1 must be (H,W,2), or (H,W) beside a map2 of floats, but has shape ",
              map1.sym_sizes());
  check_same_device(op, "map1", map1, "src", src);
  if (!map2) return;
  const auto shape = map1.sym_sizes().slice(0, is_fixed ? 2 : map1.dim());
  TORCH_CHECK(map2->sym_sizes() == shape, op, ": map2 must have the shape of map1 ", shape,
              ", but got ", map2->sym_sizes());
  check_same_device(op, "map2", *map2, "map1", map1);
  if (!is_fixed) return check_float(op, "map2", *map2);
  TORCH_CHECK_TYPE(map2->scalar_type() == at::kUInt16 || map2->scalar_type() == at::kShort, op,
                   ": map2 must be uint16 or int16 beside a fixed-point map1, but is ",
                   dtype_name(map2->scalar_type()));
}

void check_matrix(const char* op, const Arguments& given) {
  TORCH_CHECK(given.size.empty() || given.size.size() == 2, op, ": size must be (H,W), but got ",
              given.size);
  if (!given.matrix) {
    TORCH_CHECK(given.matrix_numbers.size() == 6 || given.matrix_numbers.size() == 9, op,
                ": M must have 6 or 9 numbers, but got ", given.matrix_numbers);
    return;
  }
  const at::Tensor& matrix = *given.matrix;
  TORCH_CHECK(matrix.dim() == 2 && (matrix.sym_size(0) == 2 || matrix.sym_size(0) == 3) &&
                  matrix.sym_size(1) == 3,
              op, ": M must be (2,3) or (3,3), but has shape ", matrix.sym_sizes());
  if (!matrix.is_cpu()) check_same_device(op, "M", matrix, "src", given.src);
  check_float(op, "M", matrix);
}

c10::SymDimVector result_shape(const Arguments& given) {
  c10::SymDimVector shape(given.src.sym_sizes());
  const c10::SymIntArrayRef size = given.map1 ? given.map1->sym_sizes() : given.size;
  if (!size.empty()) shape[0] = size[0], shape[1] = size[1];
  return shape;
}

// All but the maps and the matrix, whose values `write_warp` reads.
ImageWarp checked_warp(const Arguments& given) {
  const char* op = given.name();
  const at::Tensor& src = given.src;
  const int sources =
      given.map1.has_value() + given.matrix.has_value() + !given.matrix_numbers.empty();
  TORCH_CHECK(sources == 1 && (given.map1 || (!given.map2 && !given.relative)), op,
              ": either maps or a matrix must be given");
  TORCH_CHECK(src.dim() == 2 || src.dim() == 3, op,
              ": src must be (H,W) or (H,W,C), but has shape ", src.sym_sizes());
  for (const int dim : {0, 1}) {
    TORCH_SYM_CHECK(src.sym_size(dim).sym_gt(0), op, ": src must have a pixel, but has shape ",
                    src.sym_sizes());
  }
  const bool is_lanczos = given.filter == "lanczos";
  const Source source = given.map1 && !given.relative ? Source::kPositions : Source::kTransform;
  const PixelOptions options{is_lanczos ? "bicubic" : given.filter, given.padding, given.fill};
  ImageWarp warp{.sampling = pixel_sampling(op, as_batch_of_planes(src), source, options),
                 .is_lanczos = is_lanczos,
                 .is_relative = given.relative,
                 .has_background = given.background.has_value()};
  given.map1 ? check_maps(op, *given.map1, given.map2, src) : check_matrix(op, given);
  if (const OptionalTensor& background = given.background) {
    check_same_device(op, "dst", *background, "the input", src);
    check_same_dtype(op, "dst", *background, "the input", src);
    const c10::SymDimVector shape = result_shape(given);
    TORCH_CHECK(background->sym_sizes() == c10::SymIntArrayRef(shape), op,
                ": dst must have the result's shape ", c10::SymIntArrayRef(shape), ", but got ",
                background->sym_sizes());
  }
  return warp;
}

// A matrix that the host can read becomes numbers, which map the result to `src`.
void read_matrix(const Arguments& given, Locations& locations) {
  auto& numbers = locations.matrix_numbers;
  if (given.matrix && given.matrix->is_cpu()) {
    const at::Tensor matrix = given.matrix->to(at::kDouble).contiguous();
    const double* first = matrix.const_data_ptr<double>();
    numbers.assign(first, first + matrix.numel());
  } else {
    numbers.assign(given.matrix_numbers.begin(), given.matrix_numbers.end());
  }
  if (given.invert && !numbers.empty()) invert_as_opencv(numbers);
}

bool is_same_image(const at::Tensor& a, const at::Tensor& b) {
  return a.const_data_ptr() == b.const_data_ptr() && a.strides() == b.strides();
}

bool try_image_kernel(const Arguments& given, ImageWarp& warp, const at::Tensor& result) {
  const at::Tensor& src = given.src;
  const int64_t channels = src.dim() == 3 ? src.size(2) : 1, row = src.size(1) * channels;
  const auto kernel =
      warp_cv_slot.find({problem_of(src), warp.taps(), channels, warp.has_background});
  const bool keeps_float64 = given.map1 && given.map1->scalar_type() == at::kDouble &&
                             src.scalar_type() == at::kDouble && !warp.is_lanczos;
  const int64_t side = std::max({src.size(0), src.size(1), result.size(0), result.size(1)});
  const int64_t bytes = src.size(0) * std::max(src.stride(0), row) * src.element_size();
  if (!kernel || keeps_float64 || side > kMaxImageSide || bytes > INT32_MAX) return false;

  const auto prepared = [](const OptionalTensor& map) {
    if (!map) return at::Tensor();
    return as_contiguous(map->is_floating_point() ? map->to(at::kFloat) : *map);
  };
  warp.map1 = prepared(given.map1);
  warp.map2 = prepared(given.map2);
  if (given.background && !is_same_image(*given.background, result)) {
    result.copy_(*given.background);
  }
  const bool has_dense_rows =
      (channels == 1 || src.stride(2) == 1) && src.stride(1) == channels && src.stride(0) >= row;
  kernel(has_dense_rows ? src : as_contiguous(src), warp, result);
  return true;
}

// The positions of fixed-point maps, as (H, W, 2).
at::Tensor from_fixed_point(const at::Tensor& wholes, const OptionalTensor& fractions,
                            Filter filter) {
  at::Tensor positions = wholes.to(at::kFloat);
  if (!fractions) return positions;
  const at::Tensor both = fractions->view(at::kShort);
  const at::Tensor parts = at::stack({both, both.bitwise_right_shift(5)}, 2).bitwise_and_(31);
  if (filter == Filter::kNearest) return positions.add_(parts.ge(16));
  return positions.add_(parts, 1.0 / 32);
}

bool try_sampler(const Arguments& given, const ImageWarp& warp, const at::Tensor& result) {
  if (warp.is_lanczos || warp.has_background) return false;
  Sampling sampling = warp.sampling;
  Locations& locations = sampling.locations;
  const auto as_points = [&](at::Tensor map) {
    if (map.element_size() == 2) map = as_float32(map);
    return (map.dim() == 2 ? map.unsqueeze(2) : map).unsqueeze(0);
  };
  if (given.map1 && is_fixed_point(*given.map1)) {
    if (!result.is_cpu()) return false;
    locations.points = as_points(from_fixed_point(*given.map1, given.map2, sampling.filter));
  } else if (given.map1) {
    locations.points = as_points(*given.map1);
    if (given.map2) locations.y_points = as_points(*given.map2);
  } else if (locations.matrix_numbers.empty()) {
    if (given.invert) return false;
    locations.matrix = given.matrix->unsqueeze(0);
  }
  return try_sampling(as_batch_of_planes(given.src), std::move(sampling),
                      as_batch_of_planes(result));
}

// `dst` may be anything that the caller passed as the destination.
void write_warp(const Arguments& given, ImageWarp warp, const at::Tensor& dst) {
  if (dst.is_meta() || dst.numel() == 0) return;
  read_matrix(given, warp.sampling.locations);
  // On whole pixels every filter is a copy. A tensor keeps its filter, whose slope is its gradient.
  if (!given.matrix && !given.background &&
      whole_shift_of(warp.sampling.locations.matrix_numbers)) {
    warp.sampling.filter = Filter::kNearest;
    warp.is_lanczos = false;
  }
  bool direct = dst.is_contiguous() && !may_overlap(given.src, dst);
  for (const OptionalTensor* read : {&given.map1, &given.map2, &given.matrix}) {
    direct = direct && !(*read && may_overlap(**read, dst));
  }
  if (const OptionalTensor& background = given.background) {
    direct = direct && (is_same_image(*background, dst) || !may_overlap(*background, dst));
  }
  at::Tensor result = direct ? dst : given.src.new_empty(dst.sizes());
  if (!try_image_kernel(given, warp, result) && !try_sampler(given, warp, result)) {
    const at::ArrayRef<double> numbers = warp.sampling.locations.matrix_numbers;
    result = call_fallback(
        kOp, {given.src, given.map1, given.map2, numbers.empty() ? given.matrix : std::nullopt,
              given.size, given.filter, given.padding, given.fill, numbers,
              given.invert && numbers.empty(), given.relative, given.background})[0];
  }
  if (!result.is_same(dst)) dst.copy_(result);
}

at::Tensor warp_cv(const at::Tensor& src, const OptionalTensor& map1, const OptionalTensor& map2,
                   const OptionalTensor& matrix, c10::SymIntArrayRef size, c10::string_view filter,
                   c10::string_view padding, at::ArrayRef<double> fill,
                   at::ArrayRef<double> matrix_numbers, bool invert, bool relative,
                   const OptionalTensor& background) {
  const Arguments given{src,     map1, map2,           matrix, size,     filter,
                        padding, fill, matrix_numbers, invert, relative, background};
  ImageWarp warp = checked_warp(given);
  at::Tensor result = new_result(src, result_shape(given));
  write_warp(given, std::move(warp), result);
  return result;
}

void warp_cv_into(const at::Tensor& src, const OptionalTensor& map1, const OptionalTensor& map2,
                  const OptionalTensor& matrix, c10::SymIntArrayRef size, c10::string_view filter,
                  c10::string_view padding, at::ArrayRef<double> fill, const at::Tensor& dst,
                  at::ArrayRef<double> matrix_numbers, bool invert, bool relative,
                  const OptionalTensor& background) {
  const Arguments given{src,     map1, map2,           matrix, size,     filter,
                        padding, fill, matrix_numbers, invert, relative, background};
  ImageWarp warp = checked_warp(given);
  check_destination(given.name(), "dst", dst, src, result_shape(given));
  write_warp(given, std::move(warp), dst);
  mark_modified(dst);
}

// torch.compile fails on an op that writes to a tensor and has an argument named `mode`.
TORCH_LIBRARY_FRAGMENT(torch_ascend_ops, library) {
  define_op(library,
            "_warp_cv(Tensor src, Tensor? map1, Tensor? map2, Tensor? matrix, SymInt[] size, "
            "str filter, str padding, float[] fill, float[] matrix_numbers=[], bool invert=False, "
            "bool relative=False, Tensor? background=None) -> Tensor",
            &warp_cv);
  define_op(library,
            "_warp_cv_into(Tensor src, Tensor? map1, Tensor? map2, Tensor? matrix, SymInt[] size, "
            "str filter, str padding, float[] fill, Tensor(a!) dst, float[] matrix_numbers=[], "
            "bool invert=False, bool relative=False, Tensor? background=None) -> ()",
            &warp_cv_into);
}

}  // namespace
}  // namespace torch_ascend_ops
