// A vector of elements to and from the type they are computed in: float32 for all but float64.
#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Half.h>

#include <limits>
#include <type_traits>

#include "csrc/cpu/simd/math.h"
#include "csrc/cpu/simd/vector.h"

namespace torch_ascend_ops::cpu {

template <typename T>
using RealFor = std::conditional_t<std::is_same_v<T, double>, double, float>;
template <typename T>
using Reals = Vector<RealFor<T>>;
template <typename T>
inline constexpr int kWidth = kVectorBytes / sizeof(RealFor<T>);

// The bits of as many floats, or 16-bit elements, as Vector<float> has lanes.
using Words = Vector<uint32_t>;
using Ints = Vector<int32_t>;
using Shorts = Vector<uint16_t, kVectorBytes / 2>;
inline constexpr int kShortBits = 16;

inline Vector<float> to_floats(Ints wholes) {
  return __builtin_convertvector(wholes, Vector<float>);
}

namespace reals_detail {

inline Words extend(Shorts shorts) {
#if defined(__AVX2__)
  return Words(_mm256_cvtepu16_epi32(__m128i(shorts)));
#else
  return __builtin_convertvector(shorts, Words);
#endif
}

// Every word is below 2^16.
inline Shorts shorten(Words words) {
#if defined(__AVX2__)
  const auto both = __m256i(words);
  return Shorts(_mm_packus_epi32(_mm256_castsi256_si128(both), _mm256_extracti128_si256(both, 1)));
#else
  return __builtin_convertvector(words, Shorts);
#endif
}

// For integers of one or two bytes.
template <typename T>
inline Vector<float> load_integers(const T* source) {
#if defined(__AVX2__)
  if constexpr (sizeof(T) == 1) {
    const __m128i bytes = _mm_cvtsi64_si128(load<int64_t>(source));
    return to_floats(
        Ints(std::is_signed_v<T> ? _mm256_cvtepi8_epi32(bytes) : _mm256_cvtepu8_epi32(bytes)));
  }
#endif
  return to_floats(__builtin_convertvector(load<Vector<T, kWidth<T> * sizeof(T)>>(source), Ints));
}

#if defined(__AVX2__)
// Packing these saturates them. Whatever is too low for int32, and NaN, has become its lowest
// value.
template <typename T>
inline __m256i round_for_packing(Vector<float> values) {
  return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(std::numeric_limits<T>::max()), values));
}
#endif

// Rounds to nearest even, and saturates. NaN gives the lowest value. Only the low bits are set
// right.
template <typename T>
inline Words to_low_bits(Vector<float> values) {
  using Limits = std::numeric_limits<T>;
  constexpr float kRounder = 0x1.8p23f;  // the sum's last digit is worth 1
  return Words(kRounder + clamp_between(values, splat<Vector<float>>(float{Limits::min()}),
                                        splat<Vector<float>>(float{Limits::max()})));
}

template <typename T>
inline void store_integers(T* destination, Vector<float> values) {
#if defined(__AVX2__)
  constexpr bool kIsSigned = std::is_signed_v<T>;
  const __m256i wholes = round_for_packing<T>(values);
  const __m128i low = _mm256_castsi256_si128(wholes), high = _mm256_extracti128_si256(wholes, 1);
  const __m128i shorts = kIsSigned ? _mm_packs_epi32(low, high) : _mm_packus_epi32(low, high);
  if constexpr (sizeof(T) == 1) {
    store(destination, _mm_cvtsi128_si64(kIsSigned ? _mm_packs_epi16(shorts, shorts)
                                                   : _mm_packus_epi16(shorts, shorts)));
  } else {
    store(destination, shorts);
  }
#else
  const Shorts shorts = __builtin_convertvector(to_low_bits<T>(values), Shorts);
  store(destination, __builtin_convertvector(shorts, Vector<T, kWidth<T> * sizeof(T)>));
#endif
}

// Drops the low bits, rounding to nearest even.
template <int kBits>
inline Words round_off(Words bits) {
  return (bits + ((1 << (kBits - 1)) - 1) + (bits >> kBits & 1)) >> kBits;
}

#if defined(__AVX2__)

inline Vector<float> from_half(Shorts bits) { return _mm256_cvtph_ps(__m128i(bits)); }
inline Shorts to_half(Vector<float> values) {
  return Shorts(_mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(__aarch64__)

inline Vector<float> from_half(Shorts bits) { return vcvt_f32_f16(float16x4_t(bits)); }
inline Shorts to_half(Vector<float> values) { return Shorts(vcvt_f16_f32(values)); }

#else

using HalfLimits = std::numeric_limits<c10::Half>;
inline constexpr uint32_t kHalfSign = 0x8000;
inline constexpr int kExtraDigits = std::numeric_limits<float>::digits - HalfLimits::digits;
inline constexpr uint32_t kExtraBias = (127 - 15) << 23;

inline Vector<float> from_half(Shorts bits) {
  const Words words = extend(bits);
  const auto magnitude = Vector<int32_t>(words & ~kHalfSign);
  const Words normal = (Words(magnitude) << kExtraDigits) + kExtraBias;
  const auto subnormal = Words(__builtin_convertvector(magnitude, Vector<float>) * 0x1p-24f);
  const Words finite = magnitude < HalfLimits::min().x ? subnormal : normal;
  const Words absolute = magnitude < HalfLimits::infinity().x ? finite : normal + kExtraBias;
  return Vector<float>(absolute | (words & kHalfSign) << kShortBits);
}

inline Shorts to_half(Vector<float> values) {
  constexpr float kOverflow = 65520;  // halfway from the largest half to the next power of two
  constexpr float kRounder = 0.5f;    // its last digit is worth 2^-24, as a subnormal half's is
  const Words sign = Words(values) & kHalfSign << kShortBits;
  const auto absolute = Vector<float>(Words(values) ^ sign);
  const Words normal = round_off<kExtraDigits>(Words(absolute) - kExtraBias);
  const Words subnormal = Words(absolute + kRounder) - Words(splat<Vector<float>>(kRounder));
  const Words finite = absolute < 0x1p-14f ? subnormal : normal;
  const Words number = absolute < kOverflow ? finite : uint32_t{HalfLimits::infinity().x};
  return shorten((values == values ? number : uint32_t{HalfLimits::quiet_NaN().x}) |
                 sign >> kShortBits);
}

#endif

}  // namespace reals_detail

template <typename T>
inline Vector<float> to_reals(Shorts bits) {
  if constexpr (std::is_same_v<T, c10::Half>) {
    return reals_detail::from_half(bits);
  } else {
    return Vector<float>(reals_detail::extend(bits) << kShortBits);
  }
}

// In an AVX-512 build, c10::Half's own conversion sends the one value through a 64-byte register.
template <typename T>
inline RealFor<T> to_real(T value) {
  if constexpr (std::is_same_v<T, c10::Half>) {
    return to_reals<T>(Shorts{value.x})[0];
  } else {
    return value;
  }
}

template <typename T>
inline Reals<T> load_reals(const T* source) {
  if constexpr (std::is_floating_point_v<T>) {
    return load<Reals<T>>(source);
  } else if constexpr (std::is_integral_v<T>) {
    return reals_detail::load_integers(source);
  } else {
    return to_reals<T>(load<Shorts>(source));
  }
}

template <typename T>
inline void store_reals(T* destination, Reals<T> values) {
  using namespace reals_detail;
  if constexpr (std::is_floating_point_v<T>) {
    store(destination, values);
  } else if constexpr (std::is_integral_v<T>) {
    store_integers(destination, values);
  } else if constexpr (std::is_same_v<T, c10::Half>) {
    store(destination, to_half(values));
  } else {
    constexpr uint32_t kNan = std::numeric_limits<c10::BFloat16>::quiet_NaN().x;
    store(destination, shorten(values == values ? round_off<kShortBits>(Words(values)) : kNan));
  }
}

// These two touch only the first `count` elements, if that is less than a vector.
template <typename T>
inline Reals<T> load_reals(const T* source, int64_t count) {
  if (count >= kWidth<T>) [[likely]] {
    return load_reals(source);
  }
  T padded[kWidth<T>] = {};
  for (int lane = 0; lane < kWidth<T>; ++lane) {
    if (lane < count) padded[lane] = source[lane];
  }
  return load_reals(padded);
}

template <typename T>
inline void store_reals(T* destination, Reals<T> values, int64_t count) {
  if (count >= kWidth<T>) [[likely]] {
    return store_reals(destination, values);
  }
  T padded[kWidth<T>];
  store_reals(padded, values);
  for (int lane = 0; lane < kWidth<T>; ++lane) {
    if (lane < count) destination[lane] = padded[lane];
  }
}

}  // namespace torch_ascend_ops::cpu
