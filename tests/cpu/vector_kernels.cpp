// The byte shuffles and conversions against scalar loops. It needs torch's headers but not its
// libraries, so that `make check-aarch64` can run the NEON forms under an emulator.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "csrc/cpu/background_replace/blend.h"
#include "csrc/cpu/rotate/planes.h"

namespace torch_ascend_ops::cpu {
namespace {

constexpr int kLargestSize = 70;  // more than two patches or groups of any kind

template <typename T>
std::vector<T> noise(int64_t count, float largest) {
  static std::mt19937 engine;
  std::uniform_real_distribution<float> uniform(0, largest);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(uniform(engine));
  return values;
}

bool agrees_with_a_scalar_copy(void (*move)(Plane), Plane plane) {
  std::vector<uint8_t> result(plane.rows * plane.output_row_stride), expected(result);
  plane.output = result.data();
  move(plane);
  plane.output = expected.data();
  copy_pixels<kAnyPixelBytes>(plane);
  return result == expected;
}

template <int kBytes>
bool moves_pixels() {
  for (int64_t rows = 1; rows < kLargestSize; rows += 11) {
    for (int64_t columns = 1; columns < kLargestSize; ++columns) {
      const auto input = noise<uint8_t>(rows * columns * kBytes, kMaxByte);
      const int64_t row_bytes = columns * kBytes;
      const uint8_t* last_in_row = input.data() + row_bytes - kBytes;
      const Plane turned{input.data(), {}, rows, columns, kBytes, kBytes, rows * kBytes, row_bytes};
      const Plane mirrored{last_in_row, {}, rows, columns, kBytes, row_bytes, -kBytes, row_bytes};
      if (!agrees_with_a_scalar_copy(transpose_pixels<kBytes>, turned) ||
          !agrees_with_a_scalar_copy(mirror_pixels<kBytes>, mirrored)) {
        std::printf("rotate is wrong: %ld x %ld pixels of %d bytes\n", rows, columns, kBytes);
        return false;
      }
    }
  }
  return true;
}

template <typename Pixel, int kSpread>
bool blends(float largest_weight) {
  for (int64_t pixels = 1; pixels < 3 * kLargestSize; ++pixels) {
    const auto background = noise<Pixel>(pixels * kSpread, kMaxByte);
    const auto source = noise<Pixel>(pixels * kSpread, kMaxByte);
    const auto weights = noise<float>(pixels, largest_weight);
    std::vector<Pixel> result(source.size());
    blend_for<Pixel, float>(kSpread)(
        {background.data(), source.data(), weights.data(), result.data(), pixels, kSpread});
    for (size_t i = 0; i < result.size(); ++i) {
      const float weight = weights[i / kSpread];
      float mixed = float(source[i]) * weight + float(background[i]) * (1 - weight);
      if (std::is_integral_v<Pixel> && kFusesMultiplyAdd) {
        const float behind = background[i];
        mixed = std::fma(source[i] - behind, weight, behind + kByteBias) - kByteBias;
      }
      if (std::is_integral_v<Pixel>) mixed = std::clamp(std::nearbyint(mixed), 0.0f, kMaxByte);
      if (float(result[i]) != float(static_cast<Pixel>(mixed))) {
        std::printf("blend is wrong: element %zu of %ld x %d\n", i, pixels, kSpread);
        return false;
      }
    }
  }
  return true;
}

template <int... kBytes>
bool moves_pixels_of() {
  return (moves_pixels<kBytes>() && ...);
}

template <typename... Pixels>
bool blends_each(float largest_weight) {
  return ((blends<Pixels, 1>(largest_weight) && blends<Pixels, 3>(largest_weight) &&
           blends<Pixels, 4>(largest_weight)) &&
          ...);
}

}  // namespace
}  // namespace torch_ascend_ops::cpu

int main() {
  using namespace torch_ascend_ops::cpu;
  if (!moves_pixels_of<1, 2, 3, 4, 6, 8, 12, 16>()) return 1;
  // With weights above 1, bytes saturate both ways, and RGB leaves its own path.
  if (!blends_each<uint8_t, c10::Half, c10::BFloat16, float>(2) || !blends_each<uint8_t>(1))
    return 1;
  std::puts("The vector forms agree with the scalar ones.");
}
