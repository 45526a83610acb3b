// grid_sample's vector steps and the 16-bit conversions against scalar loops. It needs torch's
// headers but not its libraries, so that `make check-aarch64` can run the NEON forms.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "csrc/cpu/grid_sample/across_channels.h"
#include "csrc/cpu/grid_sample/across_points.h"
#include "csrc/cpu/grid_sample/locate.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

constexpr int kWide = 8, kHigh = 4, kChannels = 9, kPoints = 203;

bool same(float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Every value, and the tie between it and the next.
template <typename T>
bool converts() {
  for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits) {
    const T value(bits, T::from_bits()), next(bits + 1, T::from_bits());
    const float tie = float(value) / 2 + float(next) / 2;
    T rounded;
    store_reals(&rounded, splat<Vector<float>>(tie), 1);
    if (!same(load_reals(&value, 1)[0], value) || !same(rounded, T(tie))) {
      std::printf("a conversion is wrong for the bits %#x\n", bits);
      return false;
    }
  }
  return true;
}

template <typename T>
float plain_sample(const T* plane, const Layout& layout, float grid_x, float grid_y, bool nearest) {
  float x = ((grid_x + 1) * kWide - 1) / 2, y = ((grid_y + 1) * kHigh - 1) / 2;
  if (nearest) x = std::nearbyint(x), y = std::nearbyint(y);
  float sum = 0;
  for (int row = 0; row < kHigh; ++row) {
    for (int column = 0; column < kWide; ++column) {
      const float weight = std::fdim(1, std::abs(x - column)) * std::fdim(1, std::abs(y - row));
      sum += weight * float(plane[row * layout.strides[1] + column * layout.strides[0]]);
    }
  }
  return sum;
}

// Pixels are whole numbers and coordinates multiples of 1/32, so every sum is exact.
template <typename T>
bool samples(void (*interpolate)(Layout, const Cells<float>*, Planes<T>), const Layout& layout,
             Filter interpolation) {
  std::mt19937 engine;
  std::uniform_int_distribution<int> whole(-40, 40);
  std::vector<T> input(kChannels * kHigh * kWide), output(kChannels * kPoints);
  for (T& pixel : input) pixel = whole(engine);
  Coordinates<float> coordinates{};
  for (int point = 0; point < kPoints; ++point) {
    for (auto& axis : coordinates.along) axis[point] = whole(engine) / 32.0f;
  }
  Cells<float> cells[kBlockPoints / kWidth<T>];
  Locator<float>(layout, {interpolation, Padding::kConstant, false})
      .locate(coordinates, kPoints, cells);
  interpolate(layout, cells, {input.data(), output.data(), kPoints, kChannels, kPoints});
  for (int index = 0; index < kChannels * kPoints; ++index) {
    const int channel = index / kPoints, point = index % kPoints;
    const T expected =
        plain_sample(&input[channel * layout.channel_stride], layout, coordinates.along[0][point],
                     coordinates.along[1][point], interpolation == Filter::kNearest);
    if (!same(output[index], expected)) {
      std::printf("grid_sample is wrong: point %d of channel %d\n", point, channel);
      return false;
    }
  }
  return true;
}

template <typename T>
bool samples_on_every_path() {
  const Layout planar{2, {kWide, kHigh}, {1, kWide}, kHigh * kWide};
  const Layout interleaved{2, {kWide, kHigh}, {kChannels, kWide * kChannels}, 1};
  return samples<T>(blend_across_points<T, 2, true>, planar, Filter::kLinear) &&
         samples<T>(blend_across_points<T, 2, false>, interleaved, Filter::kLinear) &&
         samples<T>(blend_across_channels<T, 2>, interleaved, Filter::kLinear) &&
         samples<T>(copy_across_channels<T>, interleaved, Filter::kNearest) &&
         samples<T>(copy_across_points<T, 2>, planar, Filter::kNearest);
}

}  // namespace
}  // namespace torch_ascend_ops::cpu::sampling

int main() {
  using namespace torch_ascend_ops::cpu::sampling;
  const bool passed = converts<c10::Half>() && converts<c10::BFloat16>() &&
                      samples_on_every_path<float>() && samples_on_every_path<c10::Half>() &&
                      samples_on_every_path<c10::BFloat16>();
  if (passed) std::puts("grid_sample's vector steps agree with scalar loops.");
  return passed ? 0 : 1;
}
