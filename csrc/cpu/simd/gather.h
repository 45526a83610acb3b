// Loads that give each lane an address of its own.
//
// They are made of plain loads: the gather instructions are slower on AMD, and on Intel under the
// microcode that mends the Downfall flaw.
#pragma once

#include <array>
#include <climits>
#include <concepts>

#include "csrc/cpu/simd/reals.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu {

// Offsets wait in memory in the form that an address takes.
template <typename Offsets>
inline void store_as_int64(int64_t* destination, Offsets offsets) {
#if defined(__AVX2__)
  // GCC would send a vector of 64 bytes through the stack.
  if constexpr (sizeof(Offsets) == sizeof(__m256i)) {
    const auto both = __m256i(offsets);
    store(destination, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(both)));
    return store(destination + 4, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(both, 1)));
  }
#endif
  for (int lane = 0; lane < kLanesOf<Offsets>; ++lane) destination[lane] = offsets[lane];
}

// The same address or integer, which the compiler must now take as it is. GCC would otherwise
// regroup `row + offset` for every lane of every row, into more sums than there are registers.
template <typename T>
[[gnu::always_inline]] inline T in_register(T value) {
  asm("" : "+r"(value));
  return value;
}

// Lane i is the Bits that start at `row + offsets[i]`.
template <typename Bits, int kLanes, typename T>
[[gnu::always_inline]] inline Vector<Bits, kLanes * sizeof(Bits)> gather_bits(
    const T* row, const int64_t* offsets) {
  using Result = Vector<Bits, kLanes * sizeof(Bits)>;
#if defined(__AVX2__)
  // A broadcast from memory and a blend leave the shuffle units free, which an insertion does not.
  if constexpr (sizeof(Bits) == sizeof(float) && kLanes == 8) {
    const auto spread = [&](int lane) { return _mm256_set1_ps(load<float>(row + offsets[lane])); };
    const auto four = [&](int lane) __attribute__((always_inline)) {
      return _mm256_blend_ps(_mm256_blend_ps(spread(lane), spread(lane + 1), 0b1010'1010),
                             _mm256_blend_ps(spread(lane + 2), spread(lane + 3), 0b1010'1010),
                             0b1100'1100);
    };
    return Result(_mm256_blend_ps(four(0), four(4), 0b1111'0000));
  }
#endif
  return from_lanes<Result>([&](int lane) { return load<Bits>(row + offsets[lane]); });
}

// Lane i is `row[offsets[i]]`.
template <typename T>
[[gnu::always_inline]] inline Reals<T> gather(const T* row, const int64_t* offsets) {
  if constexpr (std::floating_point<T>) {
    return gather_bits<T, kWidth<T>>(row, offsets);
  } else if constexpr (std::integral<T>) {
    return to_floats(from_lanes<Ints>([&](int lane) { return int32_t{row[offsets[lane]]}; }));
  } else {
    return to_reals<T>(from_lanes<Shorts>([&](int lane) { return row[offsets[lane]].x; }));
  }
}

// Lane i of vector k is the k-th 32-bit word from `row + offsets[i]` on. One load serves a lane.
template <int kWords, typename T>
[[gnu::always_inline]] inline std::array<Words, kWords> gather_words(const T* row,
                                                                     const int64_t* offsets) {
  if constexpr (kWords == 1) {
    return {gather_bits<uint32_t, kWidth<float>>(row, offsets)};
  } else if constexpr (kWords == 2) {
    const auto pair = [&](int lane) { return load<double>(row + offsets[lane]); };
#if defined(__AVX2__)
    const auto four_pairs = [&](int lane) __attribute__((always_inline)) {
      const auto spread = [&](int step) { return _mm256_set1_pd(pair(lane + step)); };
      return _mm256_castpd_ps(_mm256_blend_pd(_mm256_blend_pd(spread(0), spread(1), 0b1010),
                                              _mm256_blend_pd(spread(4), spread(5), 0b1010),
                                              0b1100));
    };
    const __m256 a = four_pairs(0), b = four_pairs(2);
    return {Words(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0))),
            Words(_mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1)))};
#else
    const auto a = Words(Vector<double>{pair(0), pair(1)});
    const auto b = Words(Vector<double>{pair(2), pair(3)});
    return {Words{a[0], a[2], b[0], b[2]}, Words{a[1], a[3], b[1], b[3]}};
#endif
  } else {
    static_assert(kWords * sizeof(uint32_t) == kSegmentBytes);
    Bytes rows[kWords];
#pragma GCC unroll 4
    for (int lane = 0; lane < kWords; ++lane) {
      rows[lane] =
          load_segments([&](int segment) { return row + offsets[segment * kWords + lane]; });
    }
    transpose_segments(rows);
    return {Words(rows[0]), Words(rows[1]), Words(rows[2]), Words(rows[3])};
  }
}

// The element of type T that starts at byte kByte of each word.
template <typename T, int kByte>
[[gnu::always_inline]] inline Vector<float> element_of(Words words) {
  constexpr int kAbove = (sizeof(uint32_t) - sizeof(T) - kByte) * CHAR_BIT;
  constexpr int kOthers = (sizeof(uint32_t) - sizeof(T)) * CHAR_BIT;
  if constexpr (std::same_as<T, float>) {
    return Vector<float>(words);
  } else if constexpr (std::same_as<T, c10::BFloat16>) {
    return Vector<float>(words >> kByte * CHAR_BIT << kShortBits);
  } else if constexpr (std::same_as<T, c10::Half>) {
    return to_reals<T>(reals_detail::shorten(words << kAbove >> kOthers));
  } else if constexpr (std::signed_integral<T>) {
    return to_floats(Ints(words << kAbove) >> kOthers);
  } else {
#if defined(__AVX2__)
    if constexpr (kByte > 0 && kAbove > 0) {  // one shuffle in place of a shift and a mask
      constexpr uint32_t kZeros = 0x80808000 + kByte;
      const Words sources = Words{0, 4, 8, 12, 0, 4, 8, 12} + kZeros;
      return to_floats(Ints(_mm256_shuffle_epi8(__m256i(words), __m256i(sources))));
    }
#endif
    return to_floats(Ints(words << kAbove >> kOthers));
  }
}

// For each lane, kCount adjacent elements from `row + offsets[lane]` on, in as few loads as hold
// them. Those loads cover kSpareElements more: after the run or, with kSpareBefore, before it.
template <typename T, int kCount, bool kSpareBefore = false>
class GatheredRun {
  static constexpr int kWordBytes = sizeof(uint32_t);
  static constexpr int kNeededWords = (kCount * sizeof(T) + kWordBytes - 1) / kWordBytes;
  static constexpr int kWords = kNeededWords + (kNeededWords % 4 == 3);

 public:
  static constexpr int kSpareElements = kWords * kWordBytes / sizeof(T) - kCount;

  [[gnu::always_inline]] GatheredRun(const T* row, const int64_t* offsets) {
    read<0>(in_register(row - kSkipped), offsets);
  }

  template <int kIndex>
  [[gnu::always_inline]] Vector<float> get() const {
    constexpr int kByte = (kSkipped + kIndex) * sizeof(T);
    return element_of<T, kByte % kWordBytes>(words_[kByte / kWordBytes]);
  }

 private:
  static constexpr int kSkipped = kSpareBefore ? kSpareElements : 0;

  template <int kFirst>
  [[gnu::always_inline]] void read(const T* row, const int64_t* offsets) {
    constexpr int kAtOnce = kWords - kFirst < 4 ? kWords - kFirst : 4;
    const auto words = gather_words<kAtOnce>(row + kFirst * kWordBytes / sizeof(T), offsets);
#pragma GCC unroll 4
    for (int word = 0; word < kAtOnce; ++word) words_[kFirst + word] = words[word];
    if constexpr (kFirst + kAtOnce < kWords) read<kFirst + kAtOnce>(row, offsets);
  }

  Words words_[kWords];
};

template <int kCount, bool kSpareBefore>
class GatheredRun<double, kCount, kSpareBefore> {
 public:
  static constexpr int kSpareElements = 0;

  [[gnu::always_inline]] GatheredRun(const double* row, const int64_t* offsets) {
    row = in_register(row);
#pragma GCC unroll 2
    for (int pair = 0; pair < kCount / 2; ++pair) {
#pragma GCC unroll 2
      for (int lane = 0; lane < 2; ++lane) {
        pairs_[pair][lane] = load_segments(
            [&](int segment) { return row + 2 * pair + offsets[2 * segment + lane]; });
      }
      transpose_segments(pairs_[pair]);
    }
  }

  template <int kIndex>
  [[gnu::always_inline]] Vector<double> get() const {
    return Vector<double>(pairs_[kIndex / 2][kIndex % 2]);
  }

 private:
  Bytes pairs_[kCount / 2][2];
};

// `gather(row)` and `gather(row + 1)`, with one load for each two neighbours.
template <typename T>
[[gnu::always_inline]] inline std::array<Reals<T>, 2> gather_pairs(const T* row,
                                                                   const int64_t* offsets) {
  if constexpr (sizeof(T) > 1) {
    const GatheredRun<T, 2> run(row, offsets);
    return {run.template get<0>(), run.template get<1>()};
  } else {
    return {gather(row, offsets), gather(row + 1, offsets)};
  }
}

// x0 y0 x1 y1 ... to x0 x1 ..., y0 y1 ...; likewise for three.
template <int kCount, typename Real>
[[gnu::always_inline]] inline std::array<Vector<Real>, kCount> load_deinterleaved(
    const Real* source) {
#if defined(__AVX2__)
  // Loading a segment at a time avoids shuffles across segments, which take twice as long.
  if constexpr (std::same_as<Real, float>) {
    const auto part = [&](int index) {
      return _mm256_loadu2_m128(source + 4 * (index + kCount), source + 4 * index);
    };
    if constexpr (kCount == 2) {
      return {_mm256_shuffle_ps(part(0), part(1), _MM_SHUFFLE(2, 0, 2, 0)),
              _mm256_shuffle_ps(part(0), part(1), _MM_SHUFFLE(3, 1, 3, 1))};
    } else {
      const __m256 y0z0y1z1 = _mm256_shuffle_ps(part(0), part(1), _MM_SHUFFLE(1, 0, 2, 1));
      const __m256 x2y2x3y3 = _mm256_shuffle_ps(part(1), part(2), _MM_SHUFFLE(2, 1, 3, 2));
      return {_mm256_shuffle_ps(part(0), x2y2x3y3, _MM_SHUFFLE(2, 0, 3, 0)),
              _mm256_shuffle_ps(y0z0y1z1, x2y2x3y3, _MM_SHUFFLE(3, 1, 2, 0)),
              _mm256_shuffle_ps(y0z0y1z1, part(2), _MM_SHUFFLE(3, 0, 3, 1))};
    }
  } else {
    const auto part = [&](int index) {
      return _mm256_loadu2_m128d(source + 2 * (index + kCount), source + 2 * index);
    };
    if constexpr (kCount == 2) {
      return {_mm256_unpacklo_pd(part(0), part(1)), _mm256_unpackhi_pd(part(0), part(1))};
    } else {
      return {_mm256_blend_pd(part(0), part(1), 0b1010),
              _mm256_shuffle_pd(part(0), part(2), 0b0101),
              _mm256_blend_pd(part(1), part(2), 0b1010)};
    }
  }
#elif defined(__aarch64__)
  if constexpr (std::same_as<Real, float> && kCount == 2) {
    const float32x4x2_t parts = vld2q_f32(source);
    return {parts.val[0], parts.val[1]};
  } else if constexpr (std::same_as<Real, float>) {
    const float32x4x3_t parts = vld3q_f32(source);
    return {parts.val[0], parts.val[1], parts.val[2]};
  }
#endif
  std::array<Vector<Real>, kCount> parts;
#pragma GCC unroll 3
  for (int part = 0; part < kCount; ++part) {
    parts[part] = from_lanes<Vector<Real>>([&](int lane) { return source[lane * kCount + part]; });
  }
  return parts;
}

}  // namespace torch_ascend_ops::cpu
