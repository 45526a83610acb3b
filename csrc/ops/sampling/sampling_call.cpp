#include "csrc/ops/sampling/sampling_call.h"

#include <algorithm>
#include <cmath>

#include "csrc/core/batch_sum.h"
#include "csrc/core/checks.h"

namespace torch_ascend_ops {
namespace {

// Beside an integer image the fill is a pixel like the others: rounded and saturated.
// A long double holds every 64-bit integer.
long double as_pixel(const char* op, double fill, at::ScalarType dtype) {
  if (is_float(dtype)) return fill;
  TORCH_CHECK_VALUE(!std::isnan(fill), op, ": fill must be a number that ", dtype_name(dtype),
                    " can hold, but got nan");
  if (dtype == at::kBool) return fill != 0;
  const bool is_signed = c10::isSignedType(dtype);
  const long double end = std::ldexp(1.0, 8 * c10::elementSize(dtype) - is_signed);
  return std::clamp<long double>(std::nearbyint(fill), is_signed ? -end : 0, end - 1);
}

void set_fill(const char* op, const at::Tensor& input, const PixelOptions& options,
              Sampling& sampling) {
  const at::ScalarType dtype = input.scalar_type();
  const bool is_wide = dtype == at::kLong || dtype == at::kUInt64;
  TORCH_CHECK_VALUE(options.exact_fill.empty() || (is_wide && options.fill.empty()), op,
                    ": exact_fill stands in the place of fill, beside int64 or uint64 alone");
  const int64_t count = options.fill.size() + options.exact_fill.size();
  TORCH_CHECK_VALUE(count <= 1 || input.sym_size(1) == count, op,
                    ": fill must be a number, or one for each of the ", input.sym_size(1),
                    " channels, but got ",
                    options.fill.empty() ? c10::str(options.exact_fill) : c10::str(options.fill));
  const auto all_zero = [](auto numbers) {
    return std::all_of(numbers.begin(), numbers.end(), [](auto x) { return x == 0; });
  };
  if (sampling.padding != Padding::kConstant) return;
  if (all_zero(options.fill) && all_zero(options.exact_fill)) return;
  for (const double value : options.fill) {
    const long double pixel = as_pixel(op, value, dtype);
    sampling.fill.push_back(pixel);
    if (!is_wide) continue;
    sampling.exact_fill.push_back(pixel < 0 ? static_cast<int64_t>(pixel)
                                            : static_cast<uint64_t>(pixel));
  }
  for (const int64_t bits : options.exact_fill) {
    sampling.fill.push_back(dtype == at::kLong ? static_cast<double>(bits)
                                               : static_cast<double>(static_cast<uint64_t>(bits)));
    sampling.exact_fill.push_back(bits);
  }
}

at::Tensor with_batch(const at::Tensor& tensor, int64_t batch) {
  if (tensor.size(0) == batch) return tensor;
  c10::DimVector shape(tensor.sizes());
  shape[0] = batch;
  return tensor.expand(shape);
}

// Gives the locations the dtypes and the batch size that kernels rely on.
void prepare_for_kernel(Locations& locations, const at::Tensor& input) {
  for (at::Tensor* points : {&locations.points, &locations.y_points}) {
    if (!points->defined()) continue;
    if (points->scalar_type() != input.scalar_type()) {
      *points = input.scalar_type() == at::kDouble ? points->to(at::kDouble) : as_float32(*points);
    }
    *points = with_batch(*points, input.size(0));
  }
  at::Tensor& matrix = locations.matrix;
  if (!matrix.defined()) return;
  if (matrix.scalar_type() != at::kDouble || !matrix.is_cpu()) matrix = as_float32(matrix);
  matrix = with_batch(matrix, input.size(0));
}

// Where the kernel writes the gradient of `prepared`: straight into `gradient` if that fits.
at::Tensor kernel_gradient(const at::Tensor& gradient, const at::Tensor& prepared) {
  if (!gradient.defined()) return gradient;
  c10::DimVector shape(prepared.sizes()), strides(gradient.strides());
  if (prepared.is_cpu()) shape[0] = gradient.size(0);
  if (gradient.size(0) == shape[0] && gradient.dtype() == prepared.dtype()) return gradient;
  strides[0] = gradient.numel() / gradient.size(0);
  return prepared.new_empty_strided(shape, strides);
}

void collect_gradient(const at::Tensor& gradient, const at::Tensor& written) {
  if (gradient.is_same(written) || try_batch_sum(written, gradient)) return;
  gradient.copy_(gradient.size(0) == written.size(0) ? written : written.sum(0, /*keepdim=*/true));
}

}  // namespace

Filter choose_filter(const char* op, c10::string_view mode) {
  return choose<Filter>(
      op, "mode", mode,
      {{"bilinear", Filter::kLinear}, {"nearest", Filter::kNearest}, {"bicubic", Filter::kCubic}});
}

Sampling pixel_sampling(const char* op, const at::Tensor& input, Source source,
                        const PixelOptions& options) {
  Sampling sampling{{.source = source,
                     .first_dim_first = choose<bool>(op, "indexing", options.indexing,
                                                     {{"xy", false}, {"ij", true}})},
                    choose_filter(op, options.mode),
                    choose<Padding>(op, "padding_mode", options.padding_mode,
                                    {{"constant", Padding::kConstant},
                                     {"zeros", Padding::kConstant},
                                     {"border", Padding::kBorder},
                                     {"reflection", Padding::kReflection},
                                     {"symmetric", Padding::kSymmetric},
                                     {"wrap", Padding::kWrap}})};
  check_sampled_input(op, input, sampling.filter);
  set_fill(op, input, options, sampling);
  return sampling;
}

void check_sampled_input(const char* op, const at::Tensor& input, Filter filter) {
  TORCH_CHECK(input.dim() == 4 || input.dim() == 5, op,
              ": input must be 4-D (N,C,H,W) or 5-D (N,C,D,H,W), but has shape ",
              input.sym_sizes());
  for (int64_t dim = 2; dim < input.dim(); ++dim) {
    TORCH_SYM_CHECK(input.sym_size(dim).sym_gt(0), op,
                    ": input must have non-empty spatial dims, but has shape ", input.sym_sizes());
  }
  const at::ScalarType dtype = input.scalar_type();
  if (is_float(dtype)) return;
  TORCH_CHECK(c10::isIntegralType(dtype, /*includeBool=*/true), op,
              ": input must be float32, half, bfloat16, float64, an integer or bool, but got ",
              dtype_name(dtype));
  TORCH_CHECK(filter == Filter::kNearest || (dtype != at::kBool && input.element_size() <= 2), op,
              ": only floats and 8- and 16-bit integers can be interpolated, but input is ",
              dtype_name(dtype), "; use ",
              std::string_view(op).starts_with("cv.") ? "INTER_NEAREST" : "mode 'nearest'");
}

void check_points(const char* op, const char* name, const at::Tensor& points,
                  const at::Tensor& input) {
  check_same_device(op, name, points, "input", input);
  if (!input.is_floating_point()) return check_float(op, name, points);
  const at::ScalarType dtype = points.scalar_type();
  TORCH_CHECK(dtype == input.scalar_type() || dtype == at::kFloat || dtype == at::kDouble, op, ": ",
              name, " must have the dtype of input (", dtype_name(input.scalar_type()),
              "), or be float32 or float64, but got ", dtype_name(dtype));
}

void check_batch_or_one(const char* op, const char* name, const at::Tensor& tensor,
                        const at::Tensor& input) {
  const c10::SymInt batch = tensor.sym_size(0);
  TORCH_SYM_CHECK(batch.sym_eq(input.sym_size(0)).sym_or(batch.sym_eq(1)), op, ": ", name,
                  " must have a batch size of 1 or that of input (", input.sym_size(0),
                  "), but has shape ", tensor.sym_sizes());
}

void check_upstream(const char* op, const at::Tensor& upstream, const at::Tensor& input,
                    c10::SymIntArrayRef output_shape) {
  check_float(op, "input", input);
  check_same_device(op, "upstream", upstream, "input", input);
  check_same_dtype(op, "upstream", upstream, "input", input);
  TORCH_CHECK(upstream.sym_sizes() == output_shape, op, ": upstream must have the result's shape ",
              output_shape, ", but got ", upstream.sym_sizes());
}

c10::SymDimVector sampled_shape(const at::Tensor& input, c10::SymIntArrayRef size) {
  c10::SymDimVector shape{input.sym_size(0), input.sym_size(1)};
  shape.append(size.begin(), size.end());
  return shape;
}

bool try_sampling(const at::Tensor& input, Sampling sampling, const at::Tensor& output) {
  if (output.is_meta() || output.numel() == 0) return true;
  const auto kernel = sampling_slot.find(problem_of(input, sampling));
  if (!kernel) return false;
  prepare_for_kernel(sampling.locations, input);
  kernel(input, sampling, output);
  return true;
}

bool try_sampling_backward(const at::Tensor& upstream, const at::Tensor& input, Sampling sampling,
                           const SamplingGradients& gradients) {
  const auto& [of_input, of_points, of_matrix] = gradients;
  if (input.is_meta() || !(of_input.defined() || of_points.defined() || of_matrix.defined())) {
    return true;
  }
  if (upstream.numel() == 0) {
    for (const at::Tensor& gradient : {of_input, of_points, of_matrix}) {
      if (gradient.defined()) cleared(gradient);
    }
    return true;
  }
  const auto kernel = sampling_backward_slot.find(problem_of(input, sampling));
  if (!kernel) return false;

  Locations& locations = sampling.locations;
  // Points that the batch shares get a sum of gradients, which must be rounded only once.
  if (of_points.defined() && of_points.size(0) != input.size(0) && of_points.element_size() == 2) {
    locations.points = as_float32(locations.points);
  }
  prepare_for_kernel(locations, input);
  const SamplingGradients written{of_input, kernel_gradient(of_points, locations.points),
                                  kernel_gradient(of_matrix, locations.matrix)};
  kernel(upstream, input, sampling, written);
  collect_gradient(of_points, written.points);
  collect_gradient(of_matrix, written.matrix);
  return true;
}

}  // namespace torch_ascend_ops
