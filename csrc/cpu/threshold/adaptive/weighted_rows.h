// The weighted mean, in float32: down the columns into a few rows, and then along each of those.
#pragma once

#include <vector>

#include "csrc/cpu/simd/pack.h"
#include "csrc/cpu/threshold/adaptive/page.h"
#include "csrc/ops/threshold/adaptive_threshold.h"

namespace torch_ascend_ops::cpu {

class WeightedRows {
 public:
  WeightedRows(const AdaptiveRule& rule, int64_t width)
      : rule_(rule),
        width_(width),
        pitch_(width + 2 * rule.radius + kPerPack<float>),
        taps_(2 * rule.radius + kRows),
        column_weights_(taps_.size() + kRows - 1),
        filtered_(kRows * pitch_),
        means_(width + kPerPack<float>) {
    for (int64_t dy = -rule.radius; dy <= rule.radius; ++dy) {
      column_weights_[kRows - 1 + rule.radius + dy] = rule.weights[std::abs(dy)];
    }
  }

  void run(const Page& page, int64_t begin, int64_t end) {
    for (int64_t y = begin; y < end; y += kRows) {
      filter_columns(page, y);
      for (int row = 0; row < kRows && y + row < end; ++row) {
        filter_row(filtered_row(row));
        compare(page.input_row(y + row), page.output_row(y + row));
      }
    }
  }

 private:
  // So many rows of results share the widening of each row of bytes. To one whose window lacks it,
  // that row adds exactly 0, so the bits do not depend on where a band begins.
  static constexpr int kRows = 4;
  static constexpr int kVectors = 2;
  static constexpr int kColumns = kVectors * kWidth<float>;

  float* filtered_row(int row) { return filtered_.data() + row * pitch_ + rule_.radius; }

  void filter_columns(const Page& page, int64_t y) {
    const int64_t width = width_;
    for (int64_t tap = 0; tap < std::ssize(taps_); ++tap) {
      taps_[tap] = page.input_row(y - rule_.radius + tap);
    }
    if (width < kColumns) {
      return filter_columns_at(0, [=](const uint8_t* pixels, int x) {
        return x < width ? load_reals(pixels + x, width - x) : Vector<float>{};
      });
    }
    for (int64_t x = 0; x < width; x += kColumns) {
      filter_columns_at(std::min(x, width - kColumns),  // the last ones step back to fit
                        [](const uint8_t* pixels, int lane) { return load_reals(pixels + lane); });
    }
  }

  template <typename Widen>
  [[gnu::always_inline]] void filter_columns_at(int64_t x, Widen widen) {
    Vector<float> sums[kRows * kVectors]{};
    const float* weights = column_weights_.data() + kRows - 1;
    for (const uint8_t* const pixels : taps_) {
      const Vector<float> values[kVectors]{widen(pixels + x, 0), widen(pixels + x, kWidth<float>)};
#pragma GCC unroll 8
      for (int i = 0; i < kRows * kVectors; ++i) {
        const auto weight = splat<Vector<float>>(weights[-(i / kVectors)]);
        sums[i] = multiply_add(values[i % kVectors], weight, sums[i]);
      }
      ++weights;
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows * kVectors; ++i) {
      store_reals(filtered_row(i / kVectors) + x + i % kVectors * kWidth<float>, sums[i]);
    }
  }

  // The two taps at each distance share a multiplication.
  void filter_row(float* row) {
    const int64_t width = width_, radius = rule_.radius;
    const float* const weights = rule_.weights.data();
    std::fill_n(row - radius, radius, row[0]);
    std::fill_n(row + width, radius, row[width - 1]);
    for (int64_t x = 0; x < width; x += kPerPack<float>) {
      Pack<float> sums = widen(row + x);
      for (Vector<float>& sum : sums) sum *= weights[0];
      for (int64_t distance = 1; distance <= radius; ++distance) {
        const auto weight = splat<Vector<float>>(weights[distance]);
#pragma GCC unroll 4
        for (int i = 0; i < kPackVectors; ++i) {
          const float* const centre = row + x + i * kWidth<float>;
          const auto pair = load_reals(centre - distance) + load_reals(centre + distance);
          sums[i] = multiply_add(pair, weight, sums[i]);
        }
      }
      narrow(sums, means_.data() + x);
    }
  }

  void compare(const uint8_t* pixels, uint8_t* __restrict output) const {
    const int64_t width = width_;
    const uint8_t* const means = means_.data();
    const int16_t offset = rule_.offset;
    const uint8_t above = rule_.above, otherwise = rule_.otherwise;
    for (int64_t x = 0; x < width; ++x) {
      output[x] = int16_t(pixels[x] + offset) > means[x] ? above : otherwise;
    }
  }

  const AdaptiveRule& rule_;
  const int64_t width_;
  const int64_t pitch_;
  std::vector<const uint8_t*> taps_;
  std::vector<float> column_weights_;  // the window's, between kRows - 1 zeros on either side
  std::vector<float> filtered_;
  std::vector<uint8_t> means_;
};

}  // namespace torch_ascend_ops::cpu
