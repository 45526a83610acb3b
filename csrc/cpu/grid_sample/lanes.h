// The vector operations that grid_sample needs and the compiler's vector types lack.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <utility>

#include "csrc/cpu/reals.h"

namespace torch_ascend_ops::cpu::sampling {

// Both give `limit` for NaN.
template <typename V>
inline V at_least(V value, V limit) {
  return value > limit ? value : limit;
}

template <typename V>
inline V at_most(V value, V limit) {
  return value < limit ? value : limit;
}

template <typename V>
inline V magnitude(V value) {
  return at_least(value, -value);
}

// Ties go to the even neighbour.
template <typename V>
inline V round_to_nearest(V value) {
  if constexpr (std::floating_point<V>) {
    return std::nearbyint(value);
  } else {
    // From this power of two up, every number is whole: an addition does the rounding.
    using Real = std::remove_cvref_t<decltype(value[0])>;
    constexpr Real kWhole = 1 / std::numeric_limits<Real>::epsilon();
    const V rounder = value < 0 ? -kWhole : kWhole;
    return magnitude(value) < kWhole ? value + rounder - rounder : value;
  }
}

template <typename V>
inline V round_down(V value) {
  const V nearest = round_to_nearest(value);
  return nearest > value ? nearest - 1 : nearest;
}

#if defined(__AVX2__)
inline Vector<float> round_to_nearest(Vector<float> value) {
  return _mm256_round_ps(value, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}
inline Vector<float> round_down(Vector<float> value) { return _mm256_floor_ps(value); }
#elif defined(__aarch64__)
inline Vector<float> round_to_nearest(Vector<float> value) { return vrndnq_f32(value); }
inline Vector<float> round_down(Vector<float> value) { return vrndmq_f32(value); }
#endif

// Of the result of a comparison.
template <typename Mask>
inline bool all_true(Mask mask) {
#if defined(__AVX2__)
  return _mm256_movemask_epi8(__m256i(mask)) == -1;
#else
  const auto halves = Vector<int64_t>(mask);
  return (halves[0] & halves[1]) == -1;
#endif
}

#if defined(__AVX2__)
// x0 y0 x1 y1 ... to x0 x1 ..., y0 y1 ...; likewise for three. Loading half a vector at a time
// avoids the shuffles across halves that the compiler would choose, which take twice as long.
template <int kAxes>
inline std::array<Vector<float>, kAxes> load_deinterleaved(const float* source) {
  const auto part = [&](int index) {
    return _mm256_loadu2_m128(source + 4 * (index + kAxes), source + 4 * index);
  };
  if constexpr (kAxes == 2) {
    return {_mm256_shuffle_ps(part(0), part(1), _MM_SHUFFLE(2, 0, 2, 0)),
            _mm256_shuffle_ps(part(0), part(1), _MM_SHUFFLE(3, 1, 3, 1))};
  } else {
    const __m256 y0z0y1z1 = _mm256_shuffle_ps(part(0), part(1), _MM_SHUFFLE(1, 0, 2, 1));
    const __m256 x2y2x3y3 = _mm256_shuffle_ps(part(1), part(2), _MM_SHUFFLE(2, 1, 3, 2));
    return {_mm256_shuffle_ps(part(0), x2y2x3y3, _MM_SHUFFLE(2, 0, 3, 0)),
            _mm256_shuffle_ps(y0z0y1z1, x2y2x3y3, _MM_SHUFFLE(3, 1, 2, 0)),
            _mm256_shuffle_ps(y0z0y1z1, part(2), _MM_SHUFFLE(3, 0, 3, 1))};
  }
}
#endif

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
  for (size_t lane = 0; lane < sizeof(Offsets) / sizeof(offsets[0]); ++lane) {
    destination[lane] = offsets[lane];
  }
}

// The vector whose lane i is `lane(i)`.
template <typename V, typename Lane>
[[gnu::always_inline]] inline V from_lanes(Lane lane) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) __attribute__((always_inline)) {
    return V{lane(kLane)...};
  }(std::make_integer_sequence<int, sizeof(V) / sizeof(lane(0))>{});
}

// Lane i is `row[offsets[i]]`. Plain loads are used throughout: the gather instructions are slower
// on AMD, and on Intel under the microcode that mends the Downfall flaw.
template <typename T>
[[gnu::always_inline]] inline Reals<T> gather(const T* row, const int64_t* offsets) {
  if constexpr (std::floating_point<T>) {
    return from_lanes<Reals<T>>([&](int lane) { return row[offsets[lane]]; });
  } else {
    return to_reals<T>(from_lanes<Shorts>([&](int lane) { return row[offsets[lane]].x; }));
  }
}

// `gather(row)` and `gather(row + 1)`, with one load for each two neighbours.
template <typename T>
[[gnu::always_inline]] inline std::array<Reals<T>, 2> gather_pairs(const T* row,
                                                                   const int64_t* offsets) {
  if constexpr (sizeof(T) == sizeof(uint16_t)) {
    const auto pairs =
        from_lanes<Words>([&](int lane) { return load<uint32_t>(row + offsets[lane]); });
    const Words first = pairs << kShortBits >> kShortBits;
    const Words second = pairs >> kShortBits;
    if constexpr (std::same_as<T, c10::BFloat16>) {
      return {Reals<T>(first << kShortBits), Reals<T>(second << kShortBits)};
    } else {
      return {to_reals<T>(reals_detail::shorten(first)),
              to_reals<T>(reals_detail::shorten(second))};
    }
  } else {
    return {gather(row, offsets), gather(row + 1, offsets)};
  }
}

[[gnu::always_inline]] inline std::array<Vector<float>, 2> gather_pairs(const float* row,
                                                                        const int64_t* offsets) {
  const auto pair = [&](int lane) { return load<double>(row + offsets[lane]); };
#if defined(__AVX2__)
  // A broadcast from memory and a blend leave the shuffle units free, which an insertion does not.
  const auto four_pairs = [&](int lane) __attribute__((always_inline)) {
    const auto spread = [&](int step) { return _mm256_set1_pd(pair(lane + step)); };
    return _mm256_castpd_ps(_mm256_blend_pd(_mm256_blend_pd(spread(0), spread(1), 0b1010),
                                            _mm256_blend_pd(spread(4), spread(5), 0b1010), 0b1100));
  };
  const __m256 a = four_pairs(0), b = four_pairs(2);
  return {_mm256_shuffle_ps(a, b, _MM_SHUFFLE(2, 0, 2, 0)),
          _mm256_shuffle_ps(a, b, _MM_SHUFFLE(3, 1, 3, 1))};
#else
  const auto a = Vector<float>(Vector<double>{pair(0), pair(1)});
  const auto b = Vector<float>(Vector<double>{pair(2), pair(3)});
  return {Vector<float>{a[0], a[2], b[0], b[2]}, Vector<float>{a[1], a[3], b[1], b[3]}};
#endif
}

}  // namespace torch_ascend_ops::cpu::sampling
