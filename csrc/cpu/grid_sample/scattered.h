// A grid whose consecutive points lie far apart is better served by a channels_last input. The
// choice never changes a result.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cmath>

#include "csrc/cpu/grid_sample/read_grid.h"
#include "csrc/cpu/memory.h"

namespace torch_ascend_ops::cpu::sampling {

// Whether most points, in a few runs from all over the grid, are many rows from the one before.
template <typename Real>
bool is_scattered(const GridReader<Real>& reader, const Layout& layout, int64_t batch,
                  int64_t points) {
  constexpr int kRuns = 8;
  constexpr int kRunPoints = 32;
  constexpr Real kManyRows = 4;
  if (points < kRuns * kRunPoints) return false;
  int jumps = 0;
  Coordinates<Real> coordinates;
  for (int run = 0; run < kRuns; ++run) {
    reader.read(run * batch / kRuns, run * (points / kRuns), kRunPoints, coordinates);
    for (int point = 1; point < kRunPoints; ++point) {
      Real rows = 0;
      for (int axis = 1; axis < layout.axes; ++axis) {
        const Real* along = coordinates.along[axis];
        rows += std::abs(along[point] - along[point - 1]) * layout.sizes[axis] / 2;
      }
      jumps += rows > kManyRows;
    }
  }
  return jumps > kRuns * kRunPoints / 2;
}

// A scattered point misses the cache in every plane, but only once if its channels are adjacent.
// That repays a copy of the input, unless the planes stay in cache or few of their pixels are read.
inline bool repays_interleaving(const at::Tensor& input, int64_t points) {
  constexpr int64_t kCachedPlaneBytes = 8192;
  constexpr int64_t kPixelsPerPoint = 4;
  const int64_t pixels = input.numel() / (input.size(0) * input.size(1));
  return input.size(1) > 1 && input.is_contiguous() &&
         pixels * input.element_size() > kCachedPlaneBytes && pixels <= points * kPixelsPerPoint;
}

// A channels_last copy of a contiguous tensor. Tensor::copy_ takes several times as long.
template <typename T>
at::Tensor interleaved(const at::Tensor& input) {
  constexpr int64_t kRunPixels = 64;
  const int64_t channels = input.size(1);
  const int64_t pixels = input.numel() / (input.size(0) * channels);
  const int64_t runs = at::divup(pixels, kRunPixels);
  const at::Tensor copy = input.new_empty({input.size(0), pixels, channels});
  prefer_huge_pages(copy);
  const auto copy_runs = [&](int64_t begin, int64_t end) {
    for (int64_t run = begin; run < end; ++run) {
      const int64_t image = run / runs * channels * pixels, first = run % runs * kRunPixels;
      const int64_t count = std::min(kRunPixels, pixels - first);
      const T* source = input.const_data_ptr<T>() + image + first;
      T* destination = copy.mutable_data_ptr<T>() + image + first * channels;
      for (int64_t channel = 0; channel < channels; ++channel, source += pixels) {
        for (int64_t pixel = 0; pixel < count; pixel += kCacheLineBytes / sizeof(T)) {
          prefetch<Cache::kSecondLevel>(source, kRunPixels + pixel);
        }
#pragma GCC unroll 8
        for (int64_t pixel = 0; pixel < count; ++pixel) {
          destination[pixel * channels + channel] = source[pixel];
        }
      }
    }
  };
  at::parallel_for(0, input.size(0) * runs, at::divup(kSamplesPerThread, kRunPixels * channels),
                   copy_runs);
  return copy.transpose(1, 2).view(input.sizes());
}

}  // namespace torch_ascend_ops::cpu::sampling
