// One box: which points it holds, and in which voxel.
//
// Every product and sum is rounded by itself, as in the reference and on the NPU, so that all three
// put a point on the same side of a face.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "csrc/ops/boxes/boxes.h"

namespace torch_ascend_ops::cpu::boxes {

inline constexpr int kAxes = kPointValues;

using Cells = std::array<int64_t, kAxes>;

template <typename Real>
class Box {
 public:
  using Point = std::array<Real, kAxes>;

  // The sine and cosine go through double, since libraries round those of a float differently.
  Box(const Real* values, BoxOrigin origin, const Cells& out_size)
      : origin_{values[0], values[1], values[2]},
        cos_(std::cos(double{values[6]})),
        sin_(std::sin(double{values[6]})) {
    is_proper_ =
        std::all_of(values, values + kBoxValues, [](Real value) { return std::isfinite(value); });
    for (int axis = 0; axis < kAxes; ++axis) {
      const Real size = values[kAxes + axis];
      const bool from_floor = axis == 2 && origin == BoxOrigin::kBottom;
      is_proper_ &= size > 0;
      below_[axis] = from_floor ? 0 : size / 2;
      above_[axis] = from_floor ? size : size / 2;
      voxel_size_[axis] = size / static_cast<Real>(out_size[axis]);
    }
  }
  // Any other box holds no point, and must not be asked.
  bool is_proper() const { return is_proper_; }

  // The lowest and highest coordinate of a point that `holds` may accept, rounding included.
  std::array<Real, 2> bounds(int axis) const {
    constexpr Real kSlack = 16 * std::numeric_limits<Real>::epsilon();
    const Real aligned = std::abs(axis == 0 ? cos_ : sin_),
               crossed = std::abs(axis == 0 ? sin_ : cos_);
    const Real reach = aligned * above_[0] + crossed * above_[1];
    const Real margin = kSlack * (std::abs(origin_[axis]) + above_[0] + above_[1] + above_[2]);
    return {origin_[axis] - (axis < 2 ? reach : below_[2]) - margin,
            origin_[axis] + (axis < 2 ? reach : above_[2]) + margin};
  }

  // From the box's origin, along its own axes.
  Point to_local(const Real* point) const {
    const Real x = point[0] - origin_[0], y = point[1] - origin_[1];
    return {x * cos_ + y * sin_, y * cos_ - x * sin_, point[2] - origin_[2]};
  }

  bool holds(const Point& local) const {
    return (std::abs(local[0]) < above_[0]) & (std::abs(local[1]) < above_[1]) &
           (local[2] >= -below_[2]) & (local[2] <= above_[2]);
  }

  // The flat index, within this box, for a point that it holds.
  int64_t voxel(const Point& local, const Cells& out_size) const {
    // A voxel's size can underflow to 0, which makes the quotient inf or NaN.
    constexpr Real kConvertible = 0x1p62;
    int64_t flat = 0;
    for (int axis = 0; axis < kAxes; ++axis) {
      const Real steps = (local[axis] + below_[axis]) / voxel_size_[axis];
      const auto whole = static_cast<int64_t>(std::min(std::max(Real{0}, steps), kConvertible));
      flat = flat * out_size[axis] + std::min(whole, out_size[axis] - 1);
    }
    return flat;
  }

 private:
  Point origin_;
  Real cos_, sin_;
  Point below_, above_;  // from the origin to the two faces on each axis
  Point voxel_size_;
  bool is_proper_;
};

template <typename Real>
std::vector<Box<Real>> boxes_of(const Real* values, int64_t count, BoxOrigin origin,
                                const Cells& out_size = {1, 1, 1}) {
  std::vector<Box<Real>> boxes;
  boxes.reserve(count);
  for (int64_t box = 0; box < count; ++box) {
    boxes.emplace_back(values + box * kBoxValues, origin, out_size);
  }
  return boxes;
}

}  // namespace torch_ascend_ops::cpu::boxes
