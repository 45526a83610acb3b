// Byte shuffles. Each is a constant table of source positions, from which the compiler picks the
// instruction: punpck and pshufb on x86; zip, rev and tbl on NEON.
#pragma once

#include <bit>
#include <utility>

#include "csrc/cpu/simd/vector.h"

namespace torch_ascend_ops::cpu {

// Shuffles are cheap only within 16 bytes, so a vector is handled as one or two such segments.
inline constexpr int kSegmentBytes = 16;
inline constexpr int kSegments = kVectorBytes / kSegmentBytes;
using Segment = Vector<uint8_t, kSegmentBytes>;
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
    source = Table::source(byte % kSegmentBytes);
  } else {
    source = Table::source(byte / kSegmentBytes, byte % kSegmentBytes);
  }
  const int segment_start = byte / kSegmentBytes * kSegmentBytes;
  return source / kSegmentBytes * int{sizeof(V)} + segment_start + source % kSegmentBytes;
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

// In every segment, byte i of the result is byte `Table::source(i)` of that segment of `first` (0
// to 15) or of `second` (16 to 31). A table that differs between segments has `source(segment, i)`
// instead.
template <typename Table, typename V>
inline V shuffle(V first, V second) {
  return shuffle_detail::shuffle<Table>(first, second,
                                        std::make_integer_sequence<int, sizeof(V)>{});
}

template <typename Table, typename V>
inline V shuffle(V bytes) {
  return shuffle<Table>(bytes, bytes);
}

// a0 b0 a1 b1 ..., from the lower (kHalf 0) or upper half of the segments a and b.
template <int kItemBytes, int kHalf>
struct Interleave {
  static constexpr int source(int byte) {
    const int item = byte / kItemBytes;
    return item % 2 * kSegmentBytes + kHalf * kSegmentBytes / 2 + item / 2 * kItemBytes +
           byte % kItemBytes;
  }
};

// Moves items that start every kFromBytes so that they start every kToBytes. Gaps hold junk.
template <int kFromBytes, int kToBytes>
struct Respace {
  static constexpr int source(int byte) {
    return (byte / kToBytes * kFromBytes + byte % kToBytes) % kSegmentBytes;
  }
};

// The items at the end of a segment go to its start, last item first.
template <int kItemBytes>
struct Reverse {
  static constexpr int source(int byte) {
    const int item_start = kSegmentBytes - (byte / kItemBytes + 1) * kItemBytes;
    return item_start < 0 ? 0 : item_start + byte % kItemBytes;
  }
};

// Segment i comes from `address(i)`.
template <typename Address>
[[gnu::always_inline]] inline Bytes load_segments(Address address) {
#if defined(__AVX2__)
  return Bytes(_mm256_set_m128i(load<__m128i>(address(1)), load<__m128i>(address(0))));
#else
  return load<Bytes>(address(0));
#endif
}

// Segment i comes from, or goes to, `first + i * pitch`. Segments are stored in order, so they may
// overlap.
inline Bytes load_segments(const uint8_t* first, int64_t pitch) {
  return load_segments([&](int segment) { return first + segment * pitch; });
}

inline void store_segments(uint8_t* first, [[maybe_unused]] int64_t pitch, Bytes bytes) {
#if defined(__AVX2__)
  store(first, _mm256_castsi256_si128(__m256i(bytes)));
  store(first + pitch, _mm256_extracti128_si256(__m256i(bytes), 1));
#else
  store(first, bytes);
#endif
}

template <int kPitch>
inline void store_segments(uint8_t* first, Bytes bytes) {
  kPitch == kSegmentBytes ? store(first, bytes) : store_segments(first, kPitch, bytes);
}

// Transposes the square of kCount x kCount items that each segment of `rows` holds.
template <int kCount>
[[gnu::always_inline]] inline void transpose_segments(Bytes (&rows)[kCount]) {
  constexpr int kItemBytes = kSegmentBytes / kCount;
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

namespace shuffle_detail {

// Part kPart of the three segments that a0 b0 c0 a1 b1 c1 ... fill: first from a and b, leaving
// junk where c belongs, and then from that and c.
template <int kItemBytes, int kPart, bool kAddsThird>
struct InterleaveThree {
  static constexpr int source(int byte) {
    const int at = kPart * kSegmentBytes + byte, item = at / kItemBytes;
    const int in_plane = item / 3 * kItemBytes + at % kItemBytes;
    if (kAddsThird) return item % 3 == 2 ? kSegmentBytes + in_plane : byte;
    return (item % 3 == 1 ? kSegmentBytes : 0) + in_plane;
  }
};

}  // namespace shuffle_detail

// Stores a0 b0 ... a1 b1 ..., from the vectors `plane(0)`, `plane(1)` ... of 2, 3 or 4 planes.
template <int kItemBytes, int kPlanes, typename Plane>
[[gnu::always_inline]] inline void store_interleaved(void* destination, Plane plane) {
  using namespace shuffle_detail;
  Bytes parts[kPlanes];
  const auto zip = [](Bytes a, Bytes b, Bytes* both) {
    both[0] = shuffle<Interleave<kItemBytes, 0>>(a, b);
    both[1] = shuffle<Interleave<kItemBytes, 1>>(a, b);
  };
  if constexpr (kPlanes == 2) {
    zip(plane(0), plane(1), parts);
  } else if constexpr (kPlanes == 3) {
    const auto part = [&]<int kPart>() {
      const Bytes two = shuffle<InterleaveThree<kItemBytes, kPart, false>>(plane(0), plane(1));
      parts[kPart] = shuffle<InterleaveThree<kItemBytes, kPart, true>>(two, plane(2));
    };
    part.template operator()<0>(), part.template operator()<1>(), part.template operator()<2>();
  } else {
    Bytes even[2], odd[2];
    zip(plane(0), plane(2), even);
    zip(plane(1), plane(3), odd);
    zip(even[0], odd[0], parts);
    zip(even[1], odd[1], parts + 2);
  }
#pragma GCC unroll 4
  for (int part = 0; part < kPlanes; ++part) {
    store_segments<kPlanes * kSegmentBytes>(
        static_cast<uint8_t*>(destination) + part * kSegmentBytes, parts[part]);
  }
}

// The floats `values[(kFirst + i) / kRepeats]`, of an array that holds kCount: one mask value for
// each channel of a pixel.
template <int kRepeats, int kFirst, int kCount>
struct RepeatedFloats {
  static constexpr int kPerSegment = kSegmentBytes / sizeof(float);
  static constexpr int kPerVector = kVectorBytes / sizeof(float);
  // One segment's worth of the array covers the whole result.
  static constexpr int kWindow =
      kFirst / kRepeats < kCount - kPerSegment ? kFirst / kRepeats : kCount - kPerSegment;
  static_assert((kFirst + kPerVector - 1) / kRepeats < kWindow + kPerSegment);

  static Vector<float> from(const float* values) {
    return pick(values + kWindow, std::make_integer_sequence<int, kPerVector>{});
  }

 private:
  template <int... kIndex>
  static Vector<float> pick(const float* window, std::integer_sequence<int, kIndex...>) {
#if defined(__AVX2__)
    constexpr Vector<int32_t> kSources{((kFirst + kIndex) / kRepeats - kWindow)...};
    const __m128 segment = _mm_loadu_ps(window);
    return _mm256_permutevar_ps(_mm256_set_m128(segment, segment), __m256i(kSources));
#else
    const auto segment = load<Vector<float>>(window);
    return Vector<float>{segment[(kFirst + kIndex) / kRepeats - kWindow]...};
#endif
  }
};

}  // namespace torch_ascend_ops::cpu
