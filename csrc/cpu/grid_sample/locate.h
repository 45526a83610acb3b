// Step 2: from coordinates to the pixels that each point reads, and their weights.
//
// No coordinate needs a test of its own. One that is NaN or infinite, or overflows on the way,
// fails every comparison below: with zeros padding it uses no pixel, and otherwise it is clamped.
#pragma once

#include <algorithm>
#include <limits>

#include "csrc/cpu/grid_sample/block.h"
#include "csrc/cpu/grid_sample/lanes.h"
#include "csrc/sampling.h"

namespace torch_ascend_ops::cpu::sampling {

struct GridSampleOptions {
  Filter interpolation;
  Padding padding;
  bool align_corners;
};

// One axis of the image. V is Real or a vector of them, and both give the same bits.
template <typename Real, typename V>
class Axis {
 public:
  struct Span {
    V first;  // pixel
    V weights[2];
  };

  Axis() = default;
  Axis(int64_t size, const GridSampleOptions& options) : padding_(options.padding) {
    const int64_t extent = options.align_corners ? size - 1 : size;
    scale_ = constant(0.5 * extent);
    margin_ = constant(options.align_corners ? 0 : 0.5);
    period_ = constant(2 * extent);
    last_pixel_ = constant(size - 1);
    last_cell_ = constant(std::max<int64_t>(size - 2, 0));
    nan_if_one_pixel_ = constant(size == 1 ? kUnused : 0);
  }

  // In pixels. The steps round as torch's do, so that nearest mode breaks the same ties.
  [[gnu::always_inline]] V to_position(V coordinate) const {
    const V position = (coordinate + 1) * scale_ - margin_;
    if (padding_ == Padding::kConstant) return position;
    if (padding_ == Padding::kBorder) return clamp(position);
    const V distance = magnitude(position + margin_);
    const V folded = magnitude(distance - round_down(distance / period_) * period_);
    return clamp(at_most(folded, period_ - folded) - margin_);
  }

  // The two pixels around a position, wherever they are.
  [[gnu::always_inline]] static Span around(V position) {
    const V left = round_down(position);
    return {left, {1 - (position - left), position - left}};
  }

  auto has_both_neighbours(V position) const { return (position >= 0) & (position < last_pixel_); }

  // The same sample from two pixels of the image, as Cells describes it.
  [[gnu::always_inline]] Span moved_inside(const Span& span) const {
    const V left = span.first, left_weight = span.weights[0], right_weight = span.weights[1];
    const V first = at_most(at_least(left, V{}), last_cell_);
    const V overhang = left - first;
    const V unused = constant(kUnused);
    return {first,
            {overhang == 0 ? left_weight : (overhang == -1 ? right_weight : unused),
             (overhang == 0 ? right_weight : (overhang == 1 ? left_weight : unused)) +
                 nan_if_one_pixel_}};
  }

  // The first weight is 1 inside the image, and NaN outside.
  [[gnu::always_inline]] Span nearest(V position) const {
    const V pixel = round_to_nearest(position);
    const V clamped = clamp(pixel);
    return {clamped, {pixel == clamped ? constant(1) : constant(kUnused), V{}}};
  }

 private:
  static constexpr Real kUnused = std::numeric_limits<Real>::quiet_NaN();

  static V constant(Real value) { return splat<V>(value); }

  V clamp(V position) const { return at_most(at_least(position, V{}), last_pixel_); }

  Padding padding_;
  V scale_;
  V margin_;  // from the image's edge to the first pixel's centre
  V period_;  // of the reflections
  V last_pixel_;
  V last_cell_;
  V nan_if_one_pixel_;
};

template <typename Real>
class Locator {
 public:
  Locator(const Layout& layout, const GridSampleOptions& options)
      : layout_(layout), options_(options) {
    int64_t last_offset = 0;
    for (int axis = 0; axis < layout.axes; ++axis) {
      axes_[axis] = {layout.sizes[axis], options};
      last_offset += (layout.sizes[axis] - 1) * layout.strides[axis];
      has_long_axis_ |= layout.sizes[axis] > kWholeNumbers;
    }
    has_long_offsets_ = last_offset > std::numeric_limits<int32_t>::max();
  }

  void locate(const Coordinates<Real>& coordinates, int points, Cells<Real>* cells) const {
    const int vectors = (points + kWidth<Real> - 1) / kWidth<Real>;
    if (has_long_axis_) return locate_one_by_one<double>(coordinates, vectors, cells);
    if (has_long_offsets_) return locate_one_by_one<Real>(coordinates, vectors, cells);
    if (options_.interpolation == Filter::kNearest) {
      return layout_.axes == 2 ? locate_vectors<2, true>(coordinates, vectors, cells)
                               : locate_vectors<3, true>(coordinates, vectors, cells);
    }
    layout_.axes == 2 ? locate_vectors<2, false>(coordinates, vectors, cells)
                      : locate_vectors<3, false>(coordinates, vectors, cells);
  }

 private:
  // Beyond this, a float32 cannot name every pixel.
  static constexpr int64_t kWholeNumbers = int64_t{1} << std::numeric_limits<float>::digits;

  using Offsets = Vector<int32_t, kWidth<Real> * sizeof(int32_t)>;

  Offsets offsets_along(int axis, Vector<Real> pixels) const {
    return __builtin_convertvector(pixels, Offsets) * static_cast<int32_t>(layout_.strides[axis]);
  }

  // These two also fill in the weights.
  template <int kAxes>
  [[gnu::always_inline]] Offsets nearest_offsets(const Vector<Real> (&positions)[kAxes],
                                                 Cells<Real>& cell) const {
    Offsets offsets{};
    auto weight = splat<Vector<Real>>(Real{1});
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      const auto span = axes_[axis].nearest(positions[axis]);
      offsets += offsets_along(axis, span.first);
      weight *= span.weights[0];
    }
    cell.weights[0][0] = weight;
    return offsets;
  }

  template <int kAxes>
  [[gnu::always_inline]] Offsets bilinear_offsets(const Vector<Real> (&positions)[kAxes],
                                                  Cells<Real>& cell) const {
    auto inside = axes_[0].has_both_neighbours(positions[0]);
    for (int axis = 1; axis < kAxes; ++axis) {
      inside &= axes_[axis].has_both_neighbours(positions[axis]);
    }
    const bool all_used = cell.all_used = all_true(inside);
    Offsets offsets{};
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      auto span = axes_[axis].around(positions[axis]);
      if (!all_used) span = axes_[axis].moved_inside(span);
      offsets += offsets_along(axis, span.first);
      for (int side : {0, 1}) cell.weights[axis][side] = span.weights[side];
    }
    return offsets;
  }

  template <int kAxes, bool kNearest>
  void locate_vectors(const Coordinates<Real>& coordinates, int vectors,
                      Cells<Real>* __restrict cells) const {
    for (int index = 0; index < vectors; ++index) {
      const int point = index * kWidth<Real>;
      const int next_block = (point + kBlockPoints) * coordinates.bytes_per_point;
      for (int line = 0; line < kAxes * kVectorBytes; line += kCacheLineBytes) {
        prefetch<Cache::kFirstLevel>(coordinates.source, next_block + line);
      }
      Vector<Real> positions[kAxes];
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        positions[axis] = axes_[axis].to_position(load_reals(coordinates.along[axis] + point));
      }
      store_as_int64(cells[index].offsets, kNearest ? nearest_offsets(positions, cells[index])
                                                    : bilinear_offsets(positions, cells[index]));
    }
  }

  template <typename Position>
  void locate_one_by_one(const Coordinates<Real>& coordinates, int vectors,
                         Cells<Real>* cells) const {
    const bool nearest = options_.interpolation == Filter::kNearest;
    for (int axis = 0; axis < layout_.axes; ++axis) {
      const Axis<Position, Position> mapping(layout_.sizes[axis], options_);
      for (int point = 0; point < vectors * kWidth<Real>; ++point) {
        const Position position = mapping.to_position(coordinates.along[axis][point]);
        const auto span =
            nearest ? mapping.nearest(position) : mapping.moved_inside(mapping.around(position));
        Cells<Real>& cell = cells[point / kWidth<Real>];
        const int lane = point % kWidth<Real>;
        cell.all_used = false;
        for (int side : {0, 1}) cell.weights[axis][side][lane] = span.weights[side];
        if (nearest && axis > 0) cell.weights[0][0][lane] *= span.weights[0];
        if (axis == 0) cell.offsets[lane] = 0;
        cell.offsets[lane] += static_cast<int64_t>(span.first) * layout_.strides[axis];
      }
    }
  }

  Layout layout_;
  GridSampleOptions options_;
  Axis<Real, Vector<Real>> axes_[kMaxAxes];
  bool has_long_axis_ = false;
  bool has_long_offsets_ = false;
};

}  // namespace torch_ascend_ops::cpu::sampling
