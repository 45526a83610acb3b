// Locate: from a tile's positions to cells, which say what pixels to load and how to weigh them.
#pragma once

#include <span>

#include "csrc/cpu/sampling/cell.h"
#include "csrc/cpu/sampling/padding.h"
#include "csrc/cpu/simd/gather.h"

namespace torch_ascend_ops::cpu::sampling {

struct NoNote {
  void operator()(int, int, const auto&) const {}
};

// It fetches the upcoming points of the first kFetchedAxes, and leaves the rest to a later step.
template <typename Real, int kTaps, int kFetchedAxes = kMaxAxes>
class Locator {
 public:
  // Without `has_fill`, the cells of a linear filter may lack their fill weights.
  Locator(const Layout& layout, const Rule& rule, Real unused_weight, bool has_fill = true)
      : layout_(layout),
        unused_weight_(unused_weight),
        is_long_(layout.has_long_offsets()),
        reads_fill_(rule.padding == Padding::kConstant),
        has_fill_(has_fill && !rule.pads_positions) {
    for (int axis = 0; axis < layout.axes; ++axis) axes_[axis] = {layout.sizes[axis], rule};
  }

  // A cubic filter's windows that need padding are shown to `note(point, axis, window)`.
  template <typename Note = NoNote>
  void locate(const Positions<Real>& positions, int points, Cell<Real, kTaps>* cells,
              SplitPoints& split, Note note = {}) const {
    split.count = 0;
    layout_.axes == 2 ? locate_on<2>(positions, points, cells, split, note)
                      : locate_on<3>(positions, points, cells, split, note);
  }

  const Axis<Real>& axis(int index) const { return axes_[index]; }

  // Of one position, in every lane.
  auto taps_of(int axis, Real position) const {
    return axes_[axis].template taps<kTaps>(splat<V>(position));
  }

 private:
  using V = Vector<Real>;
  using Offsets = Vector<int32_t, kWidth<Real> * sizeof(int32_t)>;
  using Sums = Vector<uint32_t, sizeof(Offsets)>;  // of offsets; they wrap where they are junk

  // The first points of some of a tile's vectors.
  struct Vectors {
    uint8_t points[kTilePoints / kWidth<Real>];
    int count;
  };

  // Short loops without branches: which vectors touch an edge is often hard to predict.
  template <int kAxes>
  [[gnu::noinline]] void locate_on(const Positions<Real>& __restrict positions, int points,
                                   Cell<Real, kTaps>* __restrict cells, SplitPoints& split,
                                   auto note) const __restrict {
    if constexpr (kTaps == 1) {
      if (axes_[0].has_plain_pixels() && !is_long_)
        return locate_pixels<kAxes>(positions, points, cells);
    }
    const bool has_pairs = kTaps == 2 && axes_[0].has_plain_pairs() && !is_long_;
    Vectors rest;
    if (is_long_ || (has_pairs && is_mostly_near_edges<kAxes>(positions, points))) {
      rest.count = divide_up(points, kWidth<Real>);
      for (size_t index = 0; index < std::size(rest.points); ++index)
        rest.points[index] = index * kWidth<Real>;
    } else {
      locate_interior_vectors<kAxes>(positions, points, cells, rest);
    }
    if constexpr (kTaps == 2) {
      if (has_pairs && has_fill_) return locate_pairs<kAxes, true>(positions, rest, cells);
      if (has_pairs) return locate_pairs<kAxes, false>(positions, rest, cells);
    }
    for (int index = 0; index < rest.count; ++index) {
      const int point = rest.points[index];
      Cell<Real, kTaps>& cell = cells[point / kWidth<Real>];
      if (reads_fill_ && is_beyond<kAxes>(positions, point)) {
        locate_nowhere<kAxes>(cell);
      } else {
        locate_near_edges<kAxes>(positions, point, points, cell, split, note);
      }
    }
  }

  template <int kAxes>
  [[gnu::always_inline]] bool is_interior(const Positions<Real>& positions, int point) const {
    auto inside = V{} == V{};
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      inside &= axes_[axis].template is_interior<kTaps>(load_reals(positions.along[axis] + point));
    }
    return all_true(inside);
  }

  template <int kAxes>
  [[gnu::always_inline]] bool is_mostly_near_edges(const Positions<Real>& positions,
                                                   int points) const {
    int interior = 0;
    // In sixteenths of the tile. They are uneven, so that they do not all fall on the ends of rows.
    for (const unsigned place : {3, 6, 10, 13}) {
      interior += is_interior<kAxes>(positions, points * place / 16 / kWidth<Real> * kWidth<Real>);
    }
    return interior <= 1;
  }

  // Leaves the `rest`, whose cells may hold junk.
  template <int kAxes>
  [[gnu::always_inline]] void locate_interior_vectors(const Positions<Real>& positions, int points,
                                                      Cell<Real, kTaps>* cell,
                                                      Vectors& rest) const {
    int count = 0;
    for (int point = 0; point < points; point += kWidth<Real>, ++cell) {
      positions.upcoming.template fetch<0, std::min(kAxes, kFetchedAxes)>(point);
      const bool is_near_edge = !is_interior<kAxes>(positions, point);
      rest.points[count] = point;
      count += is_near_edge;
      if (kTaps > 2 && is_near_edge) continue;
      Sums offsets{};
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        const V position = load_reals(positions.along[axis] + point);
        offsets += offsets_along(axis, locate_interior(position, cell->weights[axis]));
      }
      store_as_int64(cell->offsets, Offsets(offsets));
      cell->coverage = Coverage::kAll;
      if constexpr (kTaps == 1) cell->fill_weight = V{};
    }
    rest.count = count;
  }

  static Coverage coverage_of(bool lacks_some, bool lacks_all) {
    return Coverage(lacks_some + lacks_all);
  }

  template <int kAxes>
  [[gnu::always_inline]] void locate_pixels(const Positions<Real>& positions, int points,
                                            Cell<Real, 1>* cell) const {
    for (int point = 0; point < points; point += kWidth<Real>, ++cell) {
      positions.upcoming.template fetch<0, std::min(kAxes, kFetchedAxes)>(point);
      Sums offsets{};
      auto inside = V{} == V{};
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        const auto [pixel, is_inside] =
            axes_[axis].pixel_at(load_reals(positions.along[axis] + point));
        offsets += offsets_along(axis, pixel);
        inside &= is_inside;
      }
      store_as_int64(cell->offsets, Offsets(offsets));
      cell->fill_weight = inside ? V{} : V{} + 1;
      cell->coverage = coverage_of(!all_true(inside), !any_true(inside));
    }
  }

  template <int kAxes, bool kHasFill>
  [[gnu::always_inline]] void locate_pairs(const Positions<Real>& positions, const Vectors& vectors,
                                           Cell<Real, 2>* cells) const {
    using Signs = MaskFor<V>;
    const V unused = splat<V>(unused_weight_);
    for (const unsigned point : std::span(vectors.points, vectors.count)) {
      positions.upcoming.template fetch<0, std::min(kAxes, kFetchedAxes)>(point);
      Cell<Real, 2>& cell = cells[point / kWidth<Real>];
      Sums offsets{};
      Signs lacks_some{}, lacks_all{};
      V image_weight = V{} + 1;
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        const auto [first, weights] =
            axes_[axis].pair_at(load_reals(positions.along[axis] + point));
        offsets += offsets_along(axis, first);
        for (int tap = 0; tap < 2; ++tap)
          cell.weights[axis][tap] = Signs(weights[tap]) < 0 ? unused : weights[tap];
        lacks_some |= Signs(weights[0]) | Signs(weights[1]);
        lacks_all |= Signs(weights[0]) & Signs(weights[1]);
        image_weight *= at_least(weights[0], V{}) + at_least(weights[1], V{});
      }
      store_as_int64(cell.offsets, Offsets(offsets));
      if constexpr (kHasFill) cell.fill_weight = 1 - image_weight;
      cell.coverage = coverage_of(lane_bits(lacks_some) != 0, lane_bits(~lacks_all) == 0);
    }
  }

  template <int kAxes>
  [[gnu::always_inline]] bool is_beyond(const Positions<Real>& positions, int point) const {
    auto may_touch = V{} == V{};
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      may_touch &= axes_[axis].template may_touch<kTaps>(load_reals(positions.along[axis] + point));
    }
    return !any_true(may_touch);
  }

  template <int kAxes>
  [[gnu::always_inline]] void locate_nowhere(Cell<Real, kTaps>& cell) const {
    for (int axis = 0; kTaps > 1 && axis < kAxes; ++axis) {
      for (V& weight : cell.weights[axis]) weight = splat<V>(unused_weight_);
    }
    cell.fill_weight = V{} + 1;
    store_as_int64(cell.offsets, Offsets{});
    cell.coverage = Coverage::kNone;
  }

  // Returns the first pixel.
  [[gnu::always_inline]] static V locate_interior(V position, V (&weights)[kTaps]) {
    const auto taps = Axis<Real>::template interior_taps<kTaps>(position);
#pragma GCC unroll 4
    for (int tap = 0; kTaps > 1 && tap < kTaps; ++tap) weights[tap] = taps.weights[tap];
    return taps.pixels[0];
  }

  template <int kAxes>
  [[gnu::always_inline]] void locate_near_edges(const Positions<Real>& positions, int point,
                                                int points, Cell<Real, kTaps>& __restrict cell,
                                                SplitPoints& split, auto note) const {
    V firsts[kAxes];
    V image_weight = splat<V>(Real{1});
    MaskFor<V> uses_all = V{} == V{}, uses_any = uses_all, is_split{};
#pragma GCC unroll 3
    for (int axis = 0; axis < kAxes; ++axis) {
      const Axis<Real>& padding = axes_[axis];
      const V position = load_reals(positions.along[axis] + point);
      if (all_true(padding.template is_interior<kTaps>(position))) {
        firsts[axis] = locate_interior(position, cell.weights[axis]);
        continue;
      }
      const auto window = padding.template window_at<kTaps>(position);
      if constexpr (kTaps == 4) note(point, axis, window);
      MaskFor<V> uses_axis{};
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) {
        cell.weights[axis][tap] = window.used[tap] ? window.weights[tap] : splat<V>(unused_weight_);
        uses_all &= window.used[tap];
        uses_axis |= window.used[tap];
      }
      firsts[axis] = window.first;
      image_weight *= 1 - window.fill_weight;
      uses_any &= uses_axis;
      is_split |= window.split;
    }
    cell.fill_weight = 1 - image_weight;
    cell.coverage = coverage_of(!all_true(uses_all), !any_true(uses_any));
    store_offsets<kAxes>(firsts, cell.offsets);
    for (unsigned lanes = lane_bits(is_split); lanes != 0; lanes &= lanes - 1) {
      const int index = point + std::countr_zero(lanes);
      if (index < points) split.points[split.count++] = index;
    }
  }

  Sums offsets_along(int axis, V pixels) const {
    const auto wholes = __builtin_convertvector(pixels, Offsets);
    return Sums(wholes) * static_cast<uint32_t>(layout_.strides[axis]);
  }

  template <int kAxes>
  [[gnu::always_inline]] void store_offsets(const V (&firsts)[kAxes], int64_t* offsets) const {
    if (!is_long_) {
      Sums sum{};
      for (int axis = 0; axis < kAxes; ++axis) sum += offsets_along(axis, firsts[axis]);
      return store_as_int64(offsets, Offsets(sum));
    }
#pragma GCC unroll 1
    for (int lane = 0; lane < kWidth<Real>; ++lane) {
      offsets[lane] = 0;
      for (int axis = 0; axis < kAxes; ++axis) {
        offsets[lane] += static_cast<int64_t>(firsts[axis][lane]) * layout_.strides[axis];
      }
    }
  }

  Layout layout_;
  Axis<Real> axes_[kMaxAxes];
  Real unused_weight_;
  bool is_long_;  // offsets need 64 bits
  bool reads_fill_;
  bool has_fill_;
};

}  // namespace torch_ascend_ops::cpu::sampling
