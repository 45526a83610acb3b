// The plain mean of a small window, in 16 bits. It compares as box_rows.h does.
//
// A 16-bit lane holds two neighbouring pixels. The sums down the even and the odd columns lie in a
// row each, so no byte is ever shuffled, and the two windows of a lane share all columns but one.
#pragma once

#include <vector>

#include "csrc/cpu/simd/wide.h"
#include "csrc/cpu/threshold/adaptive/page.h"
#include "csrc/ops/threshold/adaptive_threshold.h"

namespace torch_ascend_ops::cpu {

template <int kRadius>
class SmallBoxRows {
 public:
  SmallBoxRows(const AdaptiveRule& rule, int64_t width)
      : rule_(rule),
        width_(width),
        pitch_((width / kWideBytes + 3) * kWideLanes<uint16_t>),
        memory_(4 * pitch_ / kWideLanes<uint16_t>) {}

  void run(const Page& page, int64_t begin, int64_t end) {
    // The sums are made a row ahead, since a load across two fresh stores must wait for both.
    for (int64_t y = begin - 1; y < end; ++y) {
      if (y + 1 < end) sum_columns(page, y + 1);
      if (y >= begin) compare(page, y, page.output_row(end));
    }
  }

 private:
  using Pairs = Wide<uint16_t>;
  using Signed = Wide<int16_t>;
  static constexpr int kSide = 2 * kRadius + 1;
  static constexpr int16_t kArea = kSide * kSide;
  static_assert(257 * kArea <= INT16_MAX);

  struct Columns {
    uint16_t* even;
    int64_t pitch;

    uint16_t* at(int64_t x) const { return even + (x & 1) * pitch + (x >> 1); }
  };

  Columns columns(int64_t y) {
    return {reinterpret_cast<uint16_t*>(memory_.data() + 1) + y % 2 * 2 * pitch_, pitch_};
  }

  // A row's last vector runs on into the next rows. Only where those end is it cut short.
  template <typename Visit>
  [[gnu::always_inline]] void for_vectors(int64_t bytes_left, Visit visit) const {
    const int64_t width = width_, whole = std::min(width, bytes_left - kWideBytes + 1);
    int64_t x = 0;
    for (; x < whole; x += kWideBytes) visit(x, std::integral_constant<int, kWideBytes>());
    if (x < width) visit(x, width - x);
  }

  static Pairs load_pairs(const uint8_t* pixels, int64_t bytes) {
    Pairs pairs{};
    std::memcpy(&pairs, pixels, bytes);
    return pairs;
  }

  void sum_columns(const Page& page, int64_t y) {
    const Columns sums = columns(y);
    const uint8_t* rows[kSide];
    for (int i = 0; i < kSide; ++i) rows[i] = page.input_row(y - kRadius + i);
    const uint8_t* const end = page.input + page.height * page.width;
    for_vectors(end - rows[kSide - 1], [&](int64_t x, auto bytes) {
      Pairs both{}, odd{};
      for (const uint8_t* const row : rows) {
        const Pairs pairs = load_pairs(row + x, bytes);
        both += pairs;
        odd += pairs >> 8;
      }
      store(sums.even + x / 2, both - (odd << 8));
      store(sums.even + x / 2 + sums.pitch, odd);
    });
    const int64_t last = width_ - 1;
    uint16_t left = 0, right = 0;
    for (const uint8_t* const row : rows) left += row[0], right += row[last];
    for (int i = 1; i <= kRadius; ++i) {
      *sums.at(-i) = left;
      *sums.at(last + i) = right;
    }
  }

  void compare(const Page& page, int64_t y, const uint8_t* band_end) {
    const Columns sums = columns(y);
    const uint8_t* const pixels = page.input_row(y);
    uint8_t* const output = page.output_row(y);
    const int16_t limit = rule_.offset * kArea - kArea / 2;
    const Pairs above = Pairs{} + rule_.above, otherwise = Pairs{} + rule_.otherwise;
    for_vectors(band_end - output, [&](int64_t x, auto bytes) {
      const auto column = [&](int dx) { return load<Pairs>(sums.at(dx) + x / 2); };
      Pairs shared{};
      for (int dx = 1 - kRadius; dx <= kRadius; ++dx) shared += column(dx);
      const auto is_above = [&](Pairs pixel, int own) {
        return Signed(shared + column(own) - pixel * uint16_t{kArea}) < limit;
      };
      const Pairs pairs = load_pairs(pixels + x, bytes);
      const Pairs result = (is_above(pairs & UINT8_MAX, -kRadius) ? above : otherwise) |
                           (is_above(pairs >> 8, kRadius + 1) ? above << 8 : otherwise << 8);
      std::memcpy(output + x, &result, bytes);
    });
  }

  const AdaptiveRule& rule_;
  const int64_t width_;
  const int64_t pitch_;  // a vector of margin on either side
  struct alignas(kWideBytes) Lanes {
    uint16_t sums[kWideLanes<uint16_t>];
  };
  std::vector<Lanes> memory_;
};

}  // namespace torch_ascend_ops::cpu
