// The widest vectors for any element type, and the ways into and out of them that the sampler's
// shortcuts need.
#pragma once

#include <array>

#include "csrc/cpu/simd/pairs.h"

namespace torch_ascend_ops::cpu {

inline constexpr int kWideBytes = widest::kBytes;
template <typename T>
using Wide = Vector<T, kWideBytes>;
template <typename T>
inline constexpr int kWideLanes = kWideBytes / sizeof(T);

namespace wide_detail {

// Rounded to nearest even and saturated; NaN gives the lowest value. Each segment of 16 bytes has
// its four lanes of `a`, and then those of `b`.
template <bool kKeepsSide>
inline Wide<int16_t> round_to_shorts(Wide<float> a, Wide<float> b) {
  [[maybe_unused]] const auto whole = [](Wide<float> values) {
    return widest::round_to_ints(kKeepsSide ? at_most(Wide<float>{} + INT16_MAX, values) : values);
  };
#if defined(__AVX512BW__)
  return Wide<int16_t>(_mm512_packs_epi32(__m512i(whole(a)), __m512i(whole(b))));
#elif defined(__AVX2__)
  return Wide<int16_t>(_mm256_packs_epi32(__m256i(whole(a)), __m256i(whole(b))));
#elif defined(__SSE2__)
  return Wide<int16_t>(_mm_packs_epi32(__m128i(whole(a)), __m128i(whole(b))));
#else
  const auto low = Wide<int16_t>(reals_detail::to_low_bits<int16_t>(a));
  const auto high = Wide<int16_t>(reals_detail::to_low_bits<int16_t>(b));
  return Wide<int16_t>{low[0], low[2], low[4], low[6], high[0], high[2], high[4], high[6]};
#endif
}

struct ZipHalves {
  static constexpr int source(int byte) { return byte / 2 % 2 * 8 + byte / 4 * 2 + byte % 2; }
};

}  // namespace wide_detail

// Both give x0 y0 x1 y1 ... as 16-bit integers, rounded to nearest even and saturated, with the
// lowest for NaN. Without kKeepsSide, a number too high for int32 may also give the lowest.
// This one takes them in that order, from two vectors.
template <bool kKeepsSide>
inline Wide<int16_t> round_pairs(Wide<float> first, Wide<float> second) {
  const Wide<int16_t> shorts = wide_detail::round_to_shorts<kKeepsSide>(first, second);
#if defined(__AVX512BW__)
  return Wide<int16_t>(_mm512_maskz_permutexvar_epi64(-1, _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                                      __m512i(shorts)));
#elif defined(__AVX2__)
  return Wide<int16_t>(_mm256_permute4x64_epi64(__m256i(shorts), _MM_SHUFFLE(3, 1, 2, 0)));
#else
  return shorts;
#endif
}

template <bool kKeepsSide>
inline Wide<int16_t> round_into_pairs(Wide<float> x, Wide<float> y) {
  const Wide<int16_t> shorts = wide_detail::round_to_shorts<kKeepsSide>(x, y);
  return Wide<int16_t>(shuffle<wide_detail::ZipHalves>(Wide<uint8_t>(shorts)));
}

// Stores only the first `count` lanes, which are fewer than all.
inline void store_first(float* destination, Wide<float> values, int count) {
#if defined(__AVX512BW__)
  _mm512_mask_storeu_ps(destination, (1 << count) - 1, values);
#else
  store_reals(destination, values, count);
#endif
}

// Stores a0 b0 a1 b1 ..., of two floats or two usual vectors.
inline void store_pairs(float* destination, float a, float b) {
  destination[0] = a, destination[1] = b;
}
inline void store_pairs(float* destination, Vector<float> a, Vector<float> b) {
#if defined(__AVX512BW__)
  const __m512i order = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  store(destination,
        _mm512_permutex2var_ps(_mm512_castps256_ps512(a), order, _mm512_castps256_ps512(b)));
#elif defined(__AVX2__)
  const __m256 low = _mm256_unpacklo_ps(a, b), high = _mm256_unpackhi_ps(a, b);
  store(destination, _mm256_permute2f128_ps(low, high, 0x20));
  store(destination + kWidth<float>, _mm256_permute2f128_ps(low, high, 0x31));
#else
  store_interleaved<sizeof(float), 2>(destination, [&](int part) { return Bytes(part ? b : a); });
#endif
}

// kCount offsets that are not negative. Loads are scarcer than shifts, so each fetches two.
template <int kCount>
[[gnu::always_inline]] inline std::array<int64_t, kCount> load_offsets(const int32_t* source) {
  std::array<int64_t, kCount> offsets;
#pragma GCC unroll 8
  for (int index = 0; index < kCount; index += 2) {
    const auto both = in_register(load<uint64_t>(source + index));
    offsets[index] = static_cast<uint32_t>(both), offsets[index + 1] = both >> 32;
  }
  return offsets;
}

// Lane i of vector k is `floats[offsets[i] + k]`.
[[gnu::always_inline]] inline std::array<Wide<float>, 4> gather_fours(const float* floats,
                                                                      const int32_t* offsets) {
#if defined(__AVX512BW__)
  Wide<float> rows[4];
#pragma GCC unroll 2
  for (int row = 0; row < 4; row += 2) {
#pragma GCC unroll 4
    for (int segment = 0; segment < 4; ++segment) {
      const auto two = load_offsets<2>(offsets + 4 * segment + row);
#pragma GCC unroll 2
      for (int next = 0; next < 2; ++next) {
        const __m128 four = _mm_loadu_ps(floats + two[next]);
        rows[row + next] =
            segment == 0 ? _mm512_maskz_broadcast_f32x4(-1, four)
                         : _mm512_mask_broadcast_f32x4(rows[row + next], 0xf << 4 * segment, four);
      }
    }
  }
  const auto evens = [](__m512 a, __m512 b) {
    return _mm512_maskz_shuffle_ps(-1, a, b, _MM_SHUFFLE(2, 0, 2, 0));
  };
  const auto odds = [](__m512 a, __m512 b) {
    return _mm512_maskz_shuffle_ps(-1, a, b, _MM_SHUFFLE(3, 1, 3, 1));
  };
  const __m512 a = evens(rows[0], rows[1]), b = evens(rows[2], rows[3]);
  const __m512 c = odds(rows[0], rows[1]), d = odds(rows[2], rows[3]);
  return {evens(a, b), evens(c, d), odds(a, b), odds(c, d)};
#else
  const auto words = gather_words<4>(floats, load_offsets<kWidth<float> >(offsets).data());
  return {Wide<float>(words[0]), Wide<float>(words[1]), Wide<float>(words[2]),
          Wide<float>(words[3])};
#endif
}

}  // namespace torch_ascend_ops::cpu
