// Byte shuffles. Each is a constant table of source positions, from which the compiler picks the
// instruction: punpck and pshufb on x86; zip, rev and tbl on NEON.
#pragma once

#include <bit>
#include <utility>

#include "csrc/cpu/vector.h"

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace torch_ascend_ops::cpu {

// Shuffles are cheap only within 16 bytes, so a vector is handled as one or two such lanes.
inline constexpr int kLaneBytes = 16;
inline constexpr int kLanes = kVectorBytes / kLaneBytes;
using Lane = Vector<uint8_t, kLaneBytes>;
using Bytes = Vector<uint8_t>;

// Plain SSE2 can interleave, but has no instruction for an arbitrary table.
#if defined(__SSE2__) && !defined(__SSSE3__)
inline constexpr bool kHasTableShuffle = false;
#else
inline constexpr bool kHasTableShuffle = true;
#endif

namespace shuffle_detail {

template <typename Table, typename V>
constexpr int source_in_vectors(int byte) {
  int source = 0;
  if constexpr (requires { Table::source(0); }) {
    source = Table::source(byte % kLaneBytes);
  } else {
    source = Table::source(byte / kLaneBytes, byte % kLaneBytes);
  }
  const int lane_start = byte / kLaneBytes * kLaneBytes;
  return source / kLaneBytes * int{sizeof(V)} + lane_start + source % kLaneBytes;
}

template <typename Table, typename V, int... kByte>
inline V shuffle(V first, V second, std::integer_sequence<int, kByte...>) {
#if defined(__clang__)
  return __builtin_shufflevector(first, second, source_in_vectors<Table, V>(kByte)...);
#else
  constexpr V kSources{static_cast<uint8_t>(source_in_vectors<Table, V>(kByte))...};
  return __builtin_shuffle(first, second, kSources);
#endif
}

}  // namespace shuffle_detail

// In every lane, byte i of the result is byte `Table::source(i)` of that lane of `first` (0 to 15)
// or of `second` (16 to 31). A table that differs between lanes has `source(lane, i)` instead.
template <typename Table, typename V>
inline V shuffle(V first, V second) {
  return shuffle_detail::shuffle<Table>(first, second,
                                        std::make_integer_sequence<int, sizeof(V)>{});
}

template <typename Table, typename V>
inline V shuffle(V bytes) {
  return shuffle<Table>(bytes, bytes);
}

// a0 b0 a1 b1 ..., from the lower (kHalf 0) or upper half of the lanes a and b.
template <int kItemBytes, int kHalf>
struct Interleave {
  static constexpr int source(int byte) {
    const int item = byte / kItemBytes;
    return item % 2 * kLaneBytes + kHalf * kLaneBytes / 2 + item / 2 * kItemBytes +
           byte % kItemBytes;
  }
};

// Moves items that start every kFromBytes so that they start every kToBytes. Gaps hold junk.
template <int kFromBytes, int kToBytes>
struct Respace {
  static constexpr int source(int byte) {
    return (byte / kToBytes * kFromBytes + byte % kToBytes) % kLaneBytes;
  }
};

// The items at the end of a lane go to its start, last item first.
template <int kItemBytes>
struct Reverse {
  static constexpr int source(int byte) {
    const int item_start = kLaneBytes - (byte / kItemBytes + 1) * kItemBytes;
    return item_start < 0 ? 0 : item_start + byte % kItemBytes;
  }
};

// Lane i comes from, or goes to, `first + i * pitch`. Lanes are stored in order, so they may
// overlap.
inline Bytes load_lanes(const uint8_t* first, [[maybe_unused]] int64_t pitch) {
#if defined(__AVX2__)
  return Bytes(_mm256_set_m128i(load<__m128i>(first + pitch), load<__m128i>(first)));
#else
  return load<Bytes>(first);
#endif
}

template <int kPitch>
inline void store_lanes(uint8_t* first, Bytes bytes) {
#if defined(__AVX2__)
  if constexpr (kPitch != kLaneBytes) {
    store(first, _mm256_castsi256_si128(__m256i(bytes)));
    store(first + kPitch, _mm256_extracti128_si256(__m256i(bytes), 1));
    return;
  }
#endif
  store(first, bytes);
}

// Transposes the square of kCount x kCount items that each lane of `rows` holds.
template <int kCount>
[[gnu::always_inline]] inline void transpose_lanes(Bytes (&rows)[kCount]) {
  constexpr int kItemBytes = kLaneBytes / kCount;
  constexpr int kRounds = std::countr_zero(unsigned{kCount});
#pragma GCC unroll 4
  for (int round = 0; round < kRounds; ++round) {
    Bytes mixed[kCount];
#pragma GCC unroll 8
    for (int row = 0; row < kCount / 2; ++row) {
      mixed[2 * row] = shuffle<Interleave<kItemBytes, 0>>(rows[row], rows[row + kCount / 2]);
      mixed[2 * row + 1] = shuffle<Interleave<kItemBytes, 1>>(rows[row], rows[row + kCount / 2]);
    }
#pragma GCC unroll 16
    for (int row = 0; row < kCount; ++row) rows[row] = mixed[row];
  }
}

// The floats `values[(kFirst + i) / kRepeats]`, of an array that holds kCount: one mask value for
// each channel of a pixel.
template <int kRepeats, int kFirst, int kCount>
struct RepeatedFloats {
  static constexpr int kPerLane = kLaneBytes / sizeof(float);
  static constexpr int kPerVector = kVectorBytes / sizeof(float);
  // One lane's worth of the array covers the whole result.
  static constexpr int kWindow =
      kFirst / kRepeats < kCount - kPerLane ? kFirst / kRepeats : kCount - kPerLane;
  static_assert((kFirst + kPerVector - 1) / kRepeats < kWindow + kPerLane);

  static Vector<float> from(const float* values) {
    return pick(values + kWindow, std::make_integer_sequence<int, kPerVector>{});
  }

 private:
  template <int... kIndex>
  static Vector<float> pick(const float* window, std::integer_sequence<int, kIndex...>) {
#if defined(__AVX2__)
    constexpr Vector<int32_t> kSources{((kFirst + kIndex) / kRepeats - kWindow)...};
    const __m128 lane = _mm_loadu_ps(window);
    return _mm256_permutevar_ps(_mm256_set_m128(lane, lane), __m256i(kSources));
#else
    const auto lane = load<Vector<float>>(window);
    return Vector<float>{lane[(kFirst + kIndex) / kRepeats - kWindow]...};
#endif
  }
};

}  // namespace torch_ascend_ops::cpu
