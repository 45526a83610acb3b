// Linear or nearest uint8 under a matrix that only scales, mirrors and shifts. All rows then read
// the same columns, and a vector of the result's bytes needs just one load from each of two rows.
#pragma once

#include <optional>
#include <vector>

#include "csrc/cpu/sampling/warp_cv/positions.h"

namespace torch_ascend_ops::cpu::warp_cv {

class UprightPass {
 public:
  // Gives nothing for another matrix, for tiny rows, and where neighbours lie too far apart. The
  // arguments are those of `Pass`.
  static std::optional<UprightPass> plan(const Image& image, const Geometry& geometry,
                                         const Kernel& kernel, const uint8_t* fill,
                                         uint8_t* result);

  // Takes rows.
  void run(int64_t begin, int64_t end) const;

 private:
  // Along one axis, as in `Tent`.
  struct Taps {
    int32_t first_pixel, second, sum;
  };

  // A vector of a row's bytes.
  struct Stretch {
    PairPicker picker;
    Words weights, fill;
    Ints weighted_fill;  // in a row that lies inside the image
  };

  std::vector<Taps> taps_along(int axis, int count, const PositionReader& reader, int bits) const;
  bool plan_stretches(const std::vector<Taps>& columns, const uint8_t* fill);
  // The row of the image that has all the weight, or null.
  const uint8_t* only_row_of(const Taps& row) const;
  void blend(const Taps& row, int first, int end, uint8_t* pixels) const;

  // The last stretch overlaps the one before it.
  int64_t start_of(int stretch) const {
    return std::min(int64_t{stretch} * kLanes, result_row_bytes_ - kLanes);
  }

  Image image_;
  uint8_t* result_;
  int64_t result_row_bytes_;
  std::vector<Taps> rows_;
  std::vector<Stretch> stretches_;
  std::vector<int32_t> sources_;  // where each stretch loads, in a row of the image
  // Under a shift by whole pixels, these stretches are a copy of the bytes from `copy_source_` on.
  int copy_begin_ = 0, copy_end_ = 0;
  int64_t copy_source_ = 0;
};

}  // namespace torch_ascend_ops::cpu::warp_cv
