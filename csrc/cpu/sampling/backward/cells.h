// The forward pass's cells, with what gradients need besides: slopes, and cells for the taps that
// lie across the seam of a wrapped image.
#pragma once

#include <optional>

#include "csrc/cpu/sampling/backward/pass.h"
#include "csrc/cpu/sampling/backward/slopes.h"
#include "csrc/cpu/sampling/backward/tiles.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// Cells for consecutive vectors of a tile's points. The weight of an unused pixel is NaN.
template <typename Real, int kTaps>
struct CellRun {
  std::span<const Cell<Real, kTaps>> cells;
  const Slopes<Real, kTaps>* slopes;  // if they were asked for
  int first;                          // point of the tile
  int count;
};

// Holds one tile, so each thread needs its own.
template <typename Real, int kTaps>
class CellFinder {
 public:
  // Offsets count from the tile's first image. `layout` has the input's sizes.
  [[gnu::noinline]] CellFinder(const Pass& pass, const Layout& layout, int64_t image_stride,
                               bool with_slopes)
      : pass_(pass),
        layout_(layout),
        image_stride_(image_stride),
        with_slopes_(with_slopes),
        reader_(pass.locations),
        locator_(layout, pass.rule, kUnusedWeight<Real>, /*has_fill=*/false) {}

  void read(const Tile& tile) {
    reader_.read(tile.image, tile.first, tile.count, positions_);
    count_ = tile.count;
    has_begun_ = false;
  }

  // First gives a cell for every point, then those across seams, and then false. Between them, the
  // runs hold each tap once.
  [[gnu::noinline]] bool next(CellRun<Real, kTaps>& run) {
    if (!std::exchange(has_begun_, true)) {
      if constexpr (kTaps > 1) {
        for (int axis = 0; with_slopes_ && axis < layout_.axes; ++axis) find_slopes(axis);
      }
      const auto mend_slopes = [slopes = slopes_](int point, int axis, const auto& window) {
        slopes[point / kWidth<Real>].set(axis, window);
      };
      locator_.locate(positions_, count_, cells_, split_, mend_slopes);
      if (spans_images()) {
        if (!images_) images_.emplace(pass_.points(), image_stride_);
        images_->add_to(cells_, count_);
      }

      next_split_ = far_axes_ = 0;
      run = {std::span(cells_, divide_up(count_, kWidth<Real>)), slopes_, 0, count_};
      return true;
    }
    while (kTaps > 1 && next_split_ < split_.count) {
      const int vector = split_.points[next_split_] / kWidth<Real>, point = vector * kWidth<Real>;
      while (++far_axes_ < 1 << layout_.axes) {
        if (!locate_across_seams(point)) continue;
        run = {std::span(cells_, 1), slopes_, point, std::min(kWidth<Real>, count_ - point)};
        return true;
      }
      far_axes_ = 0;
      while (next_split_ < split_.count && split_.points[next_split_] / kWidth<Real> == vector) {
        ++next_split_;
      }
    }
    return false;
  }

  const PositionReader<Real>& reader() const { return reader_; }
  const Upcoming& upcoming() const { return positions_.upcoming; }
  const Axis<Real>& axis(int index) const { return locator_.axis(index); }
  Vector<Real> position(int axis, int point) const {
    return load_reals(positions_.along[axis] + point);
  }

 private:
  using V = Vector<Real>;

  bool spans_images() const { return count_ > pass_.points(); }

  // Those of a cubic filter are still to be mended near the edges.
  [[gnu::noinline]] void find_slopes(int axis) __restrict {
    const Axis<Real> padding = locator_.axis(axis);
    // These cost less than a branch that is hard to predict.
    const bool is_cheap = pass_.rule.padding == Padding::kConstant ||
                          (pass_.rule.padding == Padding::kBorder && pass_.rule.pads_positions);
    Slopes<Real, kTaps>* slopes = slopes_;
    for (int point = 0, count = count_; point < count; point += kWidth<Real>, ++slopes) {
      const V along = position(axis, point);
      if constexpr (kTaps == 2) {
        const bool is_interior = !is_cheap && all_true(padding.template is_interior<kTaps>(along));
        slopes->kept[axis][0] = is_interior ? V{} + 1 : padding.pair_slope(along);
      } else {
        slopes->set(axis, padding.template interior_taps<kTaps>(along).slopes);
      }
    }
  }

  // A split point's window is at the start of the axis, and its other taps are at the far end. This
  // makes the first cell hold those on `far_axes_`, and the window on the other axes. It returns
  // whether any lane has such taps.
  [[gnu::noinline]] bool locate_across_seams(int point) {
    Cell<Real, kTaps>& cell = cells_[0];
    for (int lane = 0; lane < kWidth<Real>; ++lane) {
      cell.offsets[lane] = spans_images() ? (*images_)[std::min(point + lane, count_ - 1)] : 0;
    }
    cell.coverage = Coverage::kSome;
#pragma GCC unroll 1
    for (int axis = 0; axis < layout_.axes; ++axis) {
      auto taps = locator_.axis(axis).template taps<kTaps>(position(axis, point));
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
      }
      slopes_[0].set(axis, window);
      for (int lane = 0; lane < kWidth<Real>; ++lane) {
        cell.offsets[lane] += static_cast<int64_t>(window.first[lane]) * layout_.strides[axis];
      }
    }
    return true;
  }

  const Pass& pass_;
  Layout layout_;
  int64_t image_stride_;
  bool with_slopes_;
  PositionReader<Real> reader_;
  Locator<Real, kTaps> locator_;
  std::optional<ImageOffsets> images_;

  int count_;
  Positions<Real> positions_;
  Cell<Real, kTaps> cells_[kTileVectors<Real>];
  Slopes<Real, kTaps> slopes_[kTileVectors<Real>];
  SplitPoints split_;
  bool has_begun_;
  int next_split_;
  int far_axes_;  // a bit for each axis
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
