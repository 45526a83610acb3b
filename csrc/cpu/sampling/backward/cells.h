// The forward pass's cells, with what gradients need besides: slopes, and cells for the taps that
// lie across the seam of a wrapped image.
#pragma once

#include "csrc/cpu/sampling/backward/pass.h"
#include "csrc/cpu/sampling/locate.h"

namespace torch_ascend_ops::cpu::sampling::backward {

template <typename Real>
inline constexpr int kTileVectors = kTilePoints / kWidth<Real>;

// From a cell's first pixel to each of its corners, x running fastest. Where the image is shorter
// than the cell, the corners that stick out are unused, and step onto the last pixel.
struct Corners {
  static constexpr int kMost = 4 * 4 * 4;

  [[gnu::noinline, gnu::cold]] Corners(const Layout& layout, Filter filter) {
    steps[0] = 0;
    for (int axis = 0; axis < layout.axes; ++axis) {
      const int before = count;
      for (int64_t tap = 1; tap < static_cast<int>(filter); ++tap) {
        const int64_t step = std::min(tap, layout.sizes[axis] - 1) * layout.strides[axis];
        for (int corner = 0; corner < before; ++corner) steps[count++] = steps[corner] + step;
      }
    }
  }

  int64_t extent() const { return steps[count - 1]; }

  int count = 1;
  int64_t steps[kMost];
};

// The derivatives of a cell's weights by the position.
template <typename Real, int kTaps>
struct Slopes {
  Vector<Real> along[kMaxAxes][kTaps];  // of a linear filter, not set if `is_interior`
  bool is_interior;                     // no lane needs padding
};

// Cells for the consecutive vectors that hold `points`, which count from the start of the image.
// The weight of an unused pixel is NaN.
template <typename Real, int kTaps>
struct CellRun {
  const Cell<Real, kTaps>* cells;
  const Slopes<Real, kTaps>* slopes;  // if they were asked for
  Range points;

  int vectors() const { return divide_up(points.count, kWidth<Real>); }
};

// Holds one tile, so each thread needs its own.
template <typename Real, int kTaps>
class CellFinder {
 public:
  // Offsets follow `layout`, which has the input's sizes.
  [[gnu::noinline]] CellFinder(const Pass& pass, const Layout& layout, bool with_slopes)
      : layout_(layout),
        with_slopes_(with_slopes),
        reader_(pass.locations),
        locator_(layout, pass.rule, kUnusedWeight<Real>) {}

  // Starts on up to kTilePoints points.
  void read(int64_t image, Range points) {
    reader_.read(image, points.first, points.count, positions_);
    points_ = points;
    has_begun_ = false;
  }

  // First gives a cell for every point, then those across seams, and then false. Between them, the
  // runs hold each tap once.
  [[gnu::noinline]] bool next(CellRun<Real, kTaps>& run) {
    if (!std::exchange(has_begun_, true)) {
      locator_.locate(positions_, points_.count, cells_, split_);
      if constexpr (kTaps > 1) {
        if (with_slopes_) layout_.axes == 2 ? find_slopes<2>() : find_slopes<3>();
      }
      next_split_ = far_axes_ = 0;
      run = {cells_, slopes_, points_};
      return true;
    }
    while (kTaps > 1 && next_split_ < split_.count) {
      const int vector = split_.points[next_split_] / kWidth<Real>, point = vector * kWidth<Real>;
      while (++far_axes_ < 1 << layout_.axes) {
        if (!locate_across_seams(point)) continue;
        const int64_t count = std::min<int64_t>(kWidth<Real>, points_.count - point);
        run = {cells_, slopes_, {points_.first + point, count}};
        return true;
      }
      far_axes_ = 0;
      while (next_split_ < split_.count && split_.points[next_split_] / kWidth<Real> == vector) {
        ++next_split_;
      }
    }
    return false;
  }

 private:
  using V = Vector<Real>;

  template <int kAxes>
  void find_slopes() __restrict {
    for (int point = 0, points = points_.count; point < points; point += kWidth<Real>) {
      Slopes<Real, kTaps>& slopes = slopes_[point / kWidth<Real>];
      const auto position = [&](int axis) { return load_reals(positions_.along[axis] + point); };
      auto is_interior = V{} == V{};
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        is_interior &= locator_.axis(axis).template is_interior<kTaps>(position(axis));
      }
      slopes.is_interior = all_true(is_interior);
      if (kTaps == 2 && slopes.is_interior) continue;
      if (cells_[point / kWidth<Real>].coverage == Coverage::kNone) continue;
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        if (slopes.is_interior) {
          store(slopes.along[axis],
                Axis<Real>::template interior_taps<kTaps>(position(axis)).slopes);
        } else {
          find_slopes_along(locator_.axis(axis), position(axis), slopes.along[axis]);
        }
      }
    }
  }

  [[gnu::noinline]] static void find_slopes_along(const Axis<Real>& axis, V position, V* slopes) {
    const auto found = all_true(axis.template is_interior<kTaps>(position))
                           ? axis.template interior_taps<kTaps>(position).slopes
                           : axis.window(axis.template taps<kTaps>(position)).slopes;
#pragma GCC unroll 4
    for (int tap = 0; tap < kTaps; ++tap) slopes[tap] = found[tap];
  }

  // A split point's window is at the start of the axis, and its other taps are at the far end. This
  // makes the first cell hold those on `far_axes_`, and the window on the other axes. It returns
  // whether any lane has such taps.
  [[gnu::noinline]] bool locate_across_seams(int point) {
    Cell<Real, kTaps>& cell = cells_[0];
    std::ranges::fill(cell.offsets, 0);
    cell.coverage = Coverage::kSome;
    slopes_[0].is_interior = false;
#pragma GCC unroll 1
    for (int axis = 0; axis < layout_.axes; ++axis) {
      auto taps =
          locator_.axis(axis).template taps<kTaps>(load_reals(positions_.along[axis] + point));
      if (far_axes_ >> axis & 1) {
        const auto near = locator_.axis(axis).window(taps);
        if (!any_true(near.split)) return false;
        for (int tap = 0; tap < kTaps; ++tap) {
          taps.inside[tap] = taps.pixels[tap] - near.first >= Real{kTaps};
          const V last_pixel = splat<V>(static_cast<Real>(layout_.sizes[axis] - 1));
          taps.pixels[tap] = taps.inside[tap] ? taps.pixels[tap] : last_pixel;
        }
      }
      const auto window = locator_.axis(axis).window(taps);
      for (int tap = 0; tap < kTaps; ++tap) {
        cell.weights[axis][tap] =
            window.used[tap] ? window.weights[tap] : splat<V>(kUnusedWeight<Real>);
        slopes_[0].along[axis][tap] = window.slopes[tap];
      }
      for (int lane = 0; lane < kWidth<Real>; ++lane) {
        cell.offsets[lane] += static_cast<int64_t>(window.first[lane]) * layout_.strides[axis];
      }
    }
    return true;
  }

  Layout layout_;
  bool with_slopes_;
  PositionReader<Real> reader_;
  Locator<Real, kTaps> locator_;

  Range points_;
  Positions<Real> positions_;
  Cell<Real, kTaps> cells_[kTileVectors<Real>];
  Slopes<Real, kTaps> slopes_[kTileVectors<Real>];
  SplitPoints split_;
  bool has_begun_;
  int next_split_;
  int far_axes_;  // a bit for each axis
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
