// Running sums along a row of bytes.
#pragma once

#include "csrc/cpu/simd/reals.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

namespace prefix_detail {

using Differences = Vector<int16_t>;

// Moves a segment's bytes up, and takes the first ones from the end of the second operand.
template <int kBytes>
struct ShiftUp {
  static constexpr int source(int byte) {
    return byte < kBytes ? 2 * kSegmentBytes - kBytes + byte : byte - kBytes;
  }
};

template <int kLanes>
inline Differences plus_shifted(Differences sums) {
  return sums + Differences(shuffle<ShiftUp<kLanes * sizeof(int16_t)>>(Bytes(sums), Bytes{}));
}

inline Differences load_widened(const uint8_t* bytes) {
#if defined(__AVX2__)
  return Differences(_mm256_cvtepu8_epi16(load<__m128i>(bytes)));
#else
  return __builtin_convertvector(load<Vector<uint8_t, kVectorBytes / 2>>(bytes), Differences);
#endif
}

}  // namespace prefix_detail

// sums[i] += (plus[0] - minus[0]) + ... + (plus[i] - minus[i]), modulo the range of Sum.
template <typename Sum>
void add_running_differences(const uint8_t* plus, const uint8_t* minus, Sum* sums, int64_t count) {
  using namespace prefix_detail;
  int64_t i = 0;
  Sum total = 0;
  if constexpr (std::is_same_v<Sum, uint32_t>) {
    Words totals{};
    const auto add_at = [&](int64_t at, Words running) {
      store(sums + at, load<Words>(sums + at) + totals + running);
    };
    const auto last_of = [](Words running) { return splat<Words>(running[kLanesOf<Words> - 1]); };
    for (; i + kLanesOf<Differences> <= count; i += kLanesOf<Differences>) {
      // Within a segment of eight, the sums fit 16 bits.
      const Differences running = plus_shifted<4>(
          plus_shifted<2>(plus_shifted<1>(load_widened(plus + i) - load_widened(minus + i))));
#if defined(__AVX2__)
      const auto low = Words(_mm256_cvtepi16_epi32(_mm256_castsi256_si128(__m256i(running))));
      const auto high =
          Words(_mm256_cvtepi16_epi32(_mm256_extracti128_si256(__m256i(running), 1))) +
          last_of(low);
#else
      const auto widened = [](Bytes doubled) { return Words(Ints(doubled) >> kShortBits); };
      const Words low = widened(shuffle<Interleave<2, 0>>(Bytes(running), Bytes(running)));
      const Words high = widened(shuffle<Interleave<2, 1>>(Bytes(running), Bytes(running)));
#endif
      add_at(i, low);
      add_at(i + kLanesOf<Words>, high);
      totals += last_of(high);
    }
    total = totals[0];
  }
  for (; i < count; ++i) sums[i] += total += plus[i] - minus[i];
}

}  // namespace torch_ascend_ops::cpu
