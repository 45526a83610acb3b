// Fixed-point arithmetic on pairs of 16-bit numbers, a pair in each 32-bit lane, and the way from
// interleaved bytes to such pairs and back.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "csrc/cpu/simd/widest.h"

namespace torch_ascend_ops::cpu::widest {

inline constexpr int kHalfBits = 16;

// a.low * b.low + a.high * b.high, of numbers below 2^15.
inline Ints dot_pairs(Words a, Words b) {
#if defined(__AVX512BW__)
  return Ints(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Ints(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__aarch64__)
  const auto x = int16x8_t(a), y = int16x8_t(b);
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
#elif defined(__SSE2__)
  return Ints(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  return Ints((a & UINT16_MAX) * (b & UINT16_MAX) + (a >> kHalfBits) * (b >> kHalfBits));
#endif
}

// Both halves of each pair times `factor` / 2^15, rounded. All are below 2^15.
inline Words scale_pairs(Words pairs, Words factor) {
#if defined(__AVX512BW__)
  return Words(_mm512_mulhrs_epi16(__m512i(pairs), __m512i(factor | factor << kHalfBits)));
#elif defined(__AVX2__)
  return Words(_mm256_mulhrs_epi16(__m256i(pairs), __m256i(factor | factor << kHalfBits)));
#elif defined(__aarch64__)
  return Words(vqrdmulhq_s16(int16x8_t(pairs), int16x8_t(factor | factor << kHalfBits)));
#else
  const auto scaled = [&](Words half) { return (half * factor + (1 << 14)) >> 15; };
  return scaled(pairs & UINT16_MAX) | scaled(pairs >> kHalfBits) << kHalfBits;
#endif
}

namespace pairs_detail {

using Bytes = Vector<uint8_t, kBytes>;
inline constexpr int kSegmentBytes = 16;
inline constexpr int kZero = 0x80;

// In every segment of 16 bytes, byte i of the result is byte `sources[i]`, or 0 for kZero.
[[gnu::always_inline]] inline Words pick_bytes(Words words, Bytes sources) {
#if defined(__AVX512BW__)
  return Words(_mm512_shuffle_epi8(__m512i(words), __m512i(sources)));
#elif defined(__AVX2__)
  return Words(_mm256_shuffle_epi8(__m256i(words), __m256i(sources)));
#elif defined(__aarch64__)
  return Words(vqtbl1q_u8(Bytes(words), sources));
#else
  return Words(from_lanes<Bytes>([&](int byte) -> uint8_t {
    return sources[byte] == kZero ? 0 : Bytes(words)[sources[byte] % kSegmentBytes];
  }));
#endif
}

// The same with `source(i)` in every segment.
[[gnu::always_inline]] inline Words pick_bytes(Words words, std::invocable<int> auto source) {
  return pick_bytes(
      words, from_lanes<Bytes>([&](int byte) -> uint8_t { return source(byte % kSegmentBytes); }));
}

// Lane i of the result is lane `sources[i]`.
[[gnu::always_inline]] inline Words pick_words(Words words, Ints sources) {
#if defined(__AVX512BW__)
  return Words(_mm512_maskz_permutexvar_epi32(-1, __m512i(sources), __m512i(words)));
#elif defined(__AVX2__)
  return Words(_mm256_permutevar8x32_epi32(__m256i(words), __m256i(sources)));
#else
  return from_lanes<Words>([&](int lane) { return words[sources[lane]]; });
#endif
}

// Each item of kItemBytes holds two neighbouring pixels from byte kSkipped on. It becomes pairs:
// that of channel kFirst and, if it has room, that of the next.
template <int kChannels, int kItemBytes, int kSkipped, int kFirst>
[[gnu::always_inline]] inline Words widen_pairs(Words items) {
  return pick_bytes(items, [](int byte) {
    const int channel = kFirst + byte % kItemBytes / 4, neighbour = byte / 2 % 2;
    const int source = byte / kItemBytes * kItemBytes + kSkipped + neighbour * kChannels + channel;
    return byte % 2 == 1 || channel >= kChannels ? kZero : source;
  });
}

// In each segment: words kWord and kWord + 2 of `a`, then those of `b`.
template <int kWord>
[[gnu::always_inline]] inline Words every_other(Words a, Words b) {
  [[maybe_unused]] constexpr int kSources = 0b1000'1000 + kWord * 0b0101'0101;
#if defined(__AVX512BW__)
  return Words(_mm512_shuffle_ps(__m512(a), __m512(b), kSources));
#elif defined(__AVX2__)
  return Words(_mm256_shuffle_ps(__m256(a), __m256(b), kSources));
#else
  return Words{a[kWord], a[kWord + 2], b[kWord], b[kWord + 2]};
#endif
}

// From items of 4 bytes.
template <int kChannels, int kSkipped>
[[gnu::always_inline]] inline std::array<Words, kChannels> pairs_of(Words items) {
  std::array<Words, kChannels> pairs{widen_pairs<kChannels, 4, kSkipped, 0>(items)};
  if constexpr (kChannels == 2) pairs[1] = widen_pairs<kChannels, 4, kSkipped, 1>(items);
  return pairs;
}

// From items of 8 bytes: each segment's first two points, and its last two.
template <int kChannels, int kSkipped>
[[gnu::always_inline]] inline std::array<Words, kChannels> pairs_of(Words first, Words last) {
  const Words a = widen_pairs<kChannels, 8, kSkipped, 0>(first);
  const Words b = widen_pairs<kChannels, 8, kSkipped, 0>(last);
  const Words c = widen_pairs<kChannels, 8, kSkipped, 2>(first);
  const Words d = widen_pairs<kChannels, 8, kSkipped, 2>(last);
  std::array<Words, kChannels> pairs{every_other<0>(a, b), every_other<1>(a, b),
                                     every_other<0>(c, d)};
  if constexpr (kChannels == 4) pairs[3] = every_other<1>(c, d);
  return pairs;
}

// The gathers below are made of plain loads, for the reason that gather.h gives, and are bound by
// their number. So one load serves two offsets.
[[gnu::always_inline]] inline std::array<uint64_t, 2> two_offsets(const uint32_t* offsets) {
  static_assert(std::endian::native == std::endian::little);
  const auto both = in_register(load<uint64_t>(offsets));
  return {both & UINT32_MAX, both >> 32};
}

// With an integer type, GCC would send the value through a general register.
template <std::floating_point Item>
[[gnu::always_inline]] inline Words spread(const uint8_t* source) {
  const Item item = load<Item>(source);
  return Words(from_lanes<Vector<Item, kBytes>>([&](int) { return item; }));
}

// kWords words of `a`, then kWords of `b`, and so on.
template <int kWords>
[[gnu::always_inline]] inline Words alternate(Words a, Words b) {
  [[maybe_unused]] constexpr unsigned kFromB = kAllLanes / ((1 << kWords) + 1) << kWords;
#if defined(__AVX512BW__)
  if constexpr (kWords == 2) return Words(_mm512_mask_mov_pd(__m512d(a), 0b1010'1010, __m512d(b)));
  return Words(_mm512_mask_mov_ps(__m512(a), kFromB, __m512(b)));
#elif defined(__AVX2__)
  return Words(_mm256_blend_ps(__m256(a), __m256(b), kFromB));
#else
  return from_lanes<Words>([&](int lane) { return (lane / kWords % 2 ? b : a)[lane]; });
#endif
}

// Its i-th run of kWords words is that of `parts[i * step]`.
template <int kWords, int kAll = kLanes>
[[gnu::always_inline]] inline Words join(const Words* parts, int step) {
  if constexpr (kAll == kWords) {
    return parts[0];
  } else {
    return alternate<kAll / 2>(join<kWords, kAll / 2>(parts, step),
                               join<kWords, kAll / 2>(parts + kAll / 2 / kWords * step, step));
  }
}

}  // namespace pairs_detail

// The 4 bytes from `rows[r] + offsets[i]` on, in lane i of vector r.
template <size_t kRows>
[[gnu::always_inline]] inline std::array<Words, kRows> gather_fours(
    const std::array<const uint8_t*, kRows>& rows, const uint32_t* offsets) {
  using namespace pairs_detail;
  Words parts[kRows][kLanes / 2];
#pragma GCC unroll 8
  for (int part = 0; part < kLanes / 2; ++part) {
    const auto [first, second] = two_offsets(offsets + 2 * part);
#pragma GCC unroll 2
    for (size_t row = 0; row < kRows; ++row) {
      parts[row][part] =
          alternate<1>(spread<float>(rows[row] + first), spread<float>(rows[row] + second));
    }
  }
  std::array<Words, kRows> words;
#pragma GCC unroll 2
  for (size_t row = 0; row < kRows; ++row) words[row] = join<2>(parts[row], 1);
  return words;
}

// For each of two rows and each channel, lane i pairs the pixel at `offsets[i]` with the next one.
// With an odd number of channels the loads cover two bytes more, towards the other row.
template <int kChannels>
[[gnu::always_inline]] inline std::array<std::array<Words, kChannels>, 2> gather_cells(
    const uint8_t* upper, const uint8_t* lower, const uint32_t* offsets) {
  using namespace pairs_detail;
  constexpr int kSpare = kChannels % 2 * 2;
  const std::array rows{upper, in_register(lower - kSpare)};
  if constexpr (kChannels <= 2) {
    const auto items = gather_fours(rows, offsets);
    return {pairs_of<kChannels, 0>(items[0]), pairs_of<kChannels, kSpare>(items[1])};
  } else {
    Words parts[2][kLanes / 2];
#pragma GCC unroll 8
    for (int part = 0; part < kLanes / 2; ++part) {
      const auto [first, second] = two_offsets(offsets + 2 * part);
#pragma GCC unroll 2
      for (int row = 0; row < 2; ++row) {
        parts[row][part] =
            alternate<2>(spread<double>(rows[row] + first), spread<double>(rows[row] + second));
      }
    }
    return {pairs_of<kChannels, 0>(join<4>(parts[0], 2), join<4>(parts[0] + 1, 2)),
            pairs_of<kChannels, kSpare>(join<4>(parts[1], 2), join<4>(parts[1] + 1, 2))};
  }
}

// Makes pairs of bytes that lie close together, from a single load of kBytes.
class PairPicker {
 public:
  // Lane i is to pair byte `firsts[i]` with the one `gap` after it. False if that is out of reach.
  bool aim(Ints firsts, int gap) {
    constexpr int kSegmentLanes = pairs_detail::kSegmentBytes / sizeof(uint32_t);
    Ints starts{};  // the word at which each lane's segment starts
    for (int lane = 0; lane < kLanes; lane += kSegmentLanes) {
      int32_t start = kLanes - kSegmentLanes;
      for (int i = 0; i < kSegmentLanes; ++i) start = std::min(start, firsts[lane + i] >> 2);
      starts = lane_numbers() >= lane ? start : starts;
    }
    const Ints in_segment = firsts - starts * 4;
    words_ = starts + lane_numbers() % kSegmentLanes;
    bytes_ =
        Words(in_segment | (in_segment + gap) << kHalfBits) | pairs_detail::kZero * 0x100'0100u;
    return sign_bits(in_segment + gap >= pairs_detail::kSegmentBytes) == 0;
  }

  [[gnu::always_inline]] Words pick(const uint8_t* source) const {
    using namespace pairs_detail;
    Words words = load<Words>(source);
    if constexpr (kBytes > pairs_detail::kSegmentBytes) words = pick_words(words, words_);
    return pick_bytes(words, pairs_detail::Bytes(bytes_));
  }

 private:
  Ints words_;
  Words bytes_;
};

// Stores the first kKept bytes of each lane, without gaps.
template <int kKept>
[[gnu::always_inline]] inline void store_low_bytes(uint8_t* destination, Words words) {
  if constexpr (kKept == sizeof(uint32_t)) return store(destination, words);
  words = pairs_detail::pick_bytes(words,
                                   [](int byte) { return (byte / kKept * 4 + byte % kKept) % 16; });
  if constexpr (kBytes > pairs_detail::kSegmentBytes) {
    const auto source = [](int word) { return (word / kKept * 4 + word % kKept) % kLanes; };
    words = pairs_detail::pick_words(words, from_lanes<Ints>(source));
  }
#if defined(__AVX512BW__)
  const auto all = __m512i(words);
  // The plain forms of these make GCC 12 warn about its own header.
  if constexpr (kKept >= 2) store(destination, _mm512_maskz_extracti64x4_epi64(-1, all, 0));
  if constexpr (kKept == 1) store(destination, _mm512_maskz_extracti32x4_epi32(-1, all, 0));
  if constexpr (kKept == 3)
    store(destination + 2 * kLanes, _mm512_maskz_extracti32x4_epi32(-1, all, 2));
#elif defined(__AVX2__)
  const auto all = __m256i(words);
  if constexpr (kKept >= 2) store(destination, _mm256_castsi256_si128(all));
  if constexpr (kKept == 1) store(destination, all[0]);
  if constexpr (kKept == 3) store(destination + 2 * kLanes, _mm256_extracti128_si256(all, 1)[0]);
#else
  std::memcpy(destination, &words, kKept * kLanes);
#endif
}

}  // namespace torch_ascend_ops::cpu::widest
