// The fixed-point pairs against scalar loops, for `make check-aarch64`.
#include <cmath>
#include <cstdio>
#include <random>

#include "csrc/cpu/simd/pairs.h"

namespace torch_ascend_ops::cpu::widest {
namespace {

std::mt19937 engine;

Words noise(uint32_t end) {
  return from_lanes<Words>([&](int) -> uint32_t { return engine() % end; });
}

bool lanes_are(auto vector, auto expected) {
  bool equal = true;
  for (int lane = 0; lane < kLanes; ++lane)
    equal &= int64_t{vector[lane]} == int64_t(expected(lane));
  return equal;
}

bool multiplies() {
  const Words a = noise(1 << 15), b = noise(1 << 15), c = noise(1 << 15), d = noise(1 << 15);
  const Words pairs = a | b << kHalfBits;
  const auto scaled = [](uint32_t x, uint32_t by) { return std::lround(x * by / 32768.0); };
  const Floats halves = to_floats(Ints(a) - 9999) / 2;
  const Ints signs = Ints(a) - Ints(b);
  return lanes_are(dot_pairs(pairs, c | d << kHalfBits),
                   [&](int i) { return a[i] * c[i] + b[i] * d[i]; }) &&
         lanes_are(scale_pairs(pairs, c),
                   [&](int i) { return scaled(a[i], c[i]) | scaled(b[i], c[i]) << kHalfBits; }) &&
         lanes_are(round_to_ints(halves), [&](int i) { return std::nearbyint(halves[i]); }) &&
         lanes_are(signs < 0, [&](int i) { return -int(sign_bits(signs) >> i & 1); });
}

template <int kChannels>
bool moves_pixels() {
  constexpr int kRowBytes = 128;
  uint8_t image[2 * kRowBytes], stored[kBytes];
  for (uint8_t& byte : image) byte = engine();
  const auto pair_at = [&](int first) {
    return image[first] | image[first + kChannels] << kHalfBits;
  };
  const Words anywhere = noise(kRowBytes - 8);
  const auto offsets = load<std::array<uint32_t, kLanes>>(&anywhere);
  const auto cells = gather_cells<kChannels>(image, image + kRowBytes, offsets.data());
  store_low_bytes<kChannels>(stored,
                             gather_fours(std::array<const uint8_t*, 1>{image}, offsets.data())[0]);
  bool passes = true;
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int row = 0; row < 2; ++row) {
      passes &= lanes_are(cells[row][channel],
                          [&](int i) { return pair_at(row * kRowBytes + offsets[i] + channel); });
    }
    for (int i = 0; i < kLanes; ++i)
      passes &= stored[i * kChannels + channel] == image[offsets[i] + channel];
  }
  const Ints firsts = lane_numbers() * 2 + Ints(noise(3));
  PairPicker picker;
  return passes && picker.aim(firsts, kChannels) &&
         lanes_are(picker.pick(image), [&](int i) { return pair_at(firsts[i]); });
}

}  // namespace
}  // namespace torch_ascend_ops::cpu::widest

int main() {
  using namespace torch_ascend_ops::cpu::widest;
  bool passes = true;
  for (int round = 0; round < 200; ++round) {
    passes &= multiplies() && moves_pixels<1>() && moves_pixels<2>() && moves_pixels<3>() &&
              moves_pixels<4>();
  }
  std::puts(passes ? "The pairs agree with scalar loops." : "The pairs DIFFER from scalar loops.");
  return passes ? 0 : 1;
}
