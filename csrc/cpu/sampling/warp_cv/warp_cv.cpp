// OpenCV's warps of one interleaved image, for the calls that the sampler is slow at or lacks:
// nearest, linear uint8, Lanczos and a background.
//
// Threads share out tiles of the result, whose shape does not depend on their number, and so no bit
// does. positions.h gives a tile's positions in fixed point, and kernels.h its pixels.
// Under a matrix that turns nothing, shift.h and upright.h go row by row instead.
#include "csrc/ops/sampling/warp_cv.h"

#include <ATen/Parallel.h>

#include "csrc/cpu/core/memory.h"
#include "csrc/cpu/sampling/tensors.h"
#include "csrc/cpu/sampling/warp_cv/kernels.h"
#include "csrc/cpu/sampling/warp_cv/padding.h"
#include "csrc/cpu/sampling/warp_cv/pass.h"
#include "csrc/cpu/sampling/warp_cv/shift.h"
#include "csrc/cpu/sampling/warp_cv/upright.h"
#include "csrc/ops/sampling/warp_cv_matrix.h"

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

// Fewer tiles than this, times the taps, are not worth waking a thread for.
constexpr int kTilesPerThread = 16;
constexpr int64_t kUprightBytesPerThread = 64 << 10;
constexpr int64_t kShiftedBytesPerThread = 256 << 10;

bool supports(const ImageWarpProblem& problem) {
  if (problem.taps == 1) return true;
  if (problem.channels > kMaxChannels || !window_kernel(problem.dtype, problem.taps).paint)
    return false;
  return problem.taps == kLanczosTaps || problem.has_background ||
         (problem.taps == 2 && problem.dtype == at::kByte);
}

Kernel kernel_for(const Image& image, at::ScalarType dtype, const ImageWarp& warp) {
  if (warp.taps() == 1) return nearest_kernel(image.pixel_bytes);
  const bool is_plain = image.sizes[0] > 1 && image.sizes[1] > 1 &&
                        (!warp.has_background || image.padding == Padding::kConstant);
  return is_plain && warp.taps() == 2 && dtype == at::kByte ? linear_kernel(image.channels)
                                                            : window_kernel(dtype, warp.taps());
}

Image image_of(const at::Tensor& src, const ImageWarp& warp) {
  const int32_t width = src.size(1), height = src.size(0), element_bytes = src.element_size();
  const int32_t channels = src.dim() == 3 ? src.size(2) : 1;
  const int32_t row_elements = height > 1 ? src.stride(0) : width * channels;
  const bool keeps_outside = warp.has_background && warp.taps() == 1;
  return {.data = static_cast<const uint8_t*>(src.const_data_ptr()),
          .sizes = {width, height},
          .channels = channels,
          .pixel_bytes = channels * element_bytes,
          .row_bytes = row_elements * element_bytes,
          .padding = keeps_outside ? Padding::kConstant : warp.sampling.padding};
}

Geometry geometry_of(const Image& image, const ImageWarp& warp, const at::Tensor& dst) {
  using Kind = Geometry::Kind;
  Geometry geometry{.is_relative = warp.is_relative,
                    .sizes = {int32_t(dst.size(1)), int32_t(dst.size(0))}};
  for (int axis = 0; axis < 2 && !warp.has_background; ++axis) {
    geometry.periods[axis] = period_of(image.padding, image.sizes[axis]);
  }
  if (const auto& numbers = warp.sampling.locations.matrix_numbers; !numbers.empty()) {
    geometry.kind = numbers.size() == 9 ? Kind::kPerspective : Kind::kAffine;
    geometry.matrix[2][2] = 1;
    for (size_t i = 0; i < numbers.size(); ++i) geometry.matrix[i / 3][i % 3] = numbers[i];
    return geometry;
  }
  geometry.kind = !warp.map1.is_floating_point() ? Kind::kFixedPointMaps
                  : warp.map2.defined()          ? Kind::kTwoMaps
                                                 : Kind::kOneMap;
  geometry.maps[0] = warp.map1.const_data_ptr();
  geometry.maps[1] = warp.map2.defined() ? warp.map2.const_data_ptr() : nullptr;
  return geometry;
}

// The fill, for a vector of points.
std::vector<uint8_t> repeated_fill(const Sampling& how, at::ScalarType dtype, const Image& image) {
  std::vector<uint8_t> pixels(size_t{kLanes} * image.pixel_bytes);
  const std::vector<char> pixel = sampling::fill_elements(how, dtype, image.channels);
  for (int lane = 0; lane < kLanes; ++lane) {
    std::ranges::copy(pixel, pixels.begin() + lane * pixel.size());
  }
  return pixels;
}

void warp_image(const at::Tensor& src, const ImageWarp& warp, const at::Tensor& dst) {
  const Image image = image_of(src, warp);
  const std::vector<uint8_t> fill = repeated_fill(warp.sampling, src.scalar_type(), image);
  const uint8_t* const under = warp.has_background ? nullptr : fill.data();
  const Geometry geometry = geometry_of(image, warp, dst);
  const Kernel kernel = kernel_for(image, src.scalar_type(), warp);
  auto* const result = static_cast<uint8_t*>(dst.mutable_data_ptr());
  prefer_huge_pages(dst);
  const auto run_rows = [&](const auto& pass, int64_t bytes_per_thread) {
    at::parallel_for(0, dst.size(0), bytes_per_thread / (dst.size(1) * image.pixel_bytes) + 1,
                     [&](int64_t begin, int64_t end) { pass.run(begin, end); });
  };
  const auto shift = whole_shift_of(warp.sampling.locations.matrix_numbers);
  if (shift && warp.taps() == 1 && ShiftPass::takes(image.padding)) {
    return run_rows(ShiftPass(image, *shift, dst.size(1), under, result), kShiftedBytesPerThread);
  }
  if (const auto pass = UprightPass::plan(image, geometry, kernel, under, result)) {
    return run_rows(*pass, kUprightBytesPerThread);
  }
  const Pass pass(image, geometry, kernel, under, result);
  at::parallel_for(0, pass.tiles(), kTilesPerThread / warp.taps(),
                   [&](int64_t begin, int64_t end) { pass.run(begin, end); });
}

const SlotFiller filler(warp_cv_slot, at::kCPU, warp_image, supports);

}  // namespace
}  // namespace torch_ascend_ops::cpu::warp_cv
