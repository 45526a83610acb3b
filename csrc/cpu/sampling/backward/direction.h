// For second derivatives: how a tile's weights and slopes change as its points move in a direction.
//
// The rate of a weight is its slope times the direction along its axis, and the rate of a slope is
// its curvature times the same. Products of these follow the product rule.
#pragma once

#include "csrc/cpu/sampling/backward/cells.h"

namespace torch_ascend_ops::cpu::sampling::backward {

// A value and its rate of change.
template <typename V>
struct Moving {
  V value;
  V rate;

  Moving operator*(const Moving& other) const {
    return {value * other.value, multiply_add(value, other.rate, rate * other.value)};
  }
};

// Holds one tile, so each thread needs its own. A grid has no seams, so a run is a whole tile.
template <typename Real, int kTaps>
class Direction {
 public:
  using V = Vector<Real>;

  Direction(const Pass& pass, const CellFinder<Real, kTaps>& finder)
      : axes_(pass.axes()), finder_(finder), reader_(*pass.direction) {}

  [[gnu::noinline]] void read(const Tile& tile) {
    reader_.read(tile.image, tile.first, tile.count, steps_);
    for (int axis = 0; axis < axes_; ++axis) {
      const Real scale = finder_.reader().pixels_per_unit(axis);
      for (int point = 0; point < tile.count; point += kWidth<Real>) {
        store(steps_.along[axis] + point, load_reals(steps_.along[axis] + point) * scale);
      }
    }
  }

  // In pixels.
  V along(int axis, int vector) const {
    return load_reals(steps_.along[axis] + vector * kWidth<Real>);
  }

  // A `Scatter::Weigher` for the rates of the corners' weights.
  [[gnu::noinline]] void weigh(const CellRun<Real, kTaps>& run, int corner,
                               std::span<const uint8_t> listed, CornerWeight<Real>* weights) const {
    for (const int vector : listed) {
      const auto weight = [&](int axis) {
        return weight_along(run, vector, axis, tap_of(corner, axis, kTaps));
      };
      Moving<V> product = weight(0) * weight(1);
      if (axes_ == 3) product = product * weight(2);
      *weights++ = {product.rate, product.value == product.value};
    }
  }

  // The rates of the derivatives that `differentiate` gives for these values of the corners.
  template <int kAxes>
  [[gnu::noinline]] std::array<V, kAxes> rates_of_derivatives(const CellRun<Real, kTaps>& run,
                                                              int vector, const V* values) const {
    Moving<V> weights[kAxes][kTaps], slopes[kAxes][kTaps];
    for (int axis = 0; axis < kAxes; ++axis) {
      const std::array<V, kTaps> bends = curvatures(axis, vector);
      for (int tap = 0; tap < kTaps; ++tap) {
        weights[axis][tap] = weight_along(run, vector, axis, tap);
        slopes[axis][tap] = {run.slopes[vector].along(axis, tap), bends[tap] * along(axis, vector)};
      }
    }
    std::array<V, kAxes> rates{};
#pragma GCC unroll 1
    for (int corner = 0; corner < kTaps * kTaps * (kAxes == 3 ? kTaps : 1); ++corner) {
      const auto is_used = weigh_corner<kAxes>(run.cells[vector], corner).is_used;
#pragma GCC unroll 3
      for (int axis = 0; axis < kAxes; ++axis) {
        Moving<V> product = slopes[axis][tap_of(corner, axis, kTaps)];
#pragma GCC unroll 3
        for (int other = 0; other < kAxes; ++other) {
          if (other != axis) product = product * weights[other][tap_of(corner, other, kTaps)];
        }
        rates[axis] += CornerWeight<Real>{product.rate, is_used}.times(values[corner]);
      }
    }
    return rates;
  }

 private:
  Moving<V> weight_along(const CellRun<Real, kTaps>& run, int vector, int axis, int tap) const {
    return {run.cells[vector].weights[axis][tap],
            run.slopes[vector].along(axis, tap) * along(axis, vector)};
  }

  std::array<V, kTaps> curvatures(int axis, int vector) const {
    if constexpr (kTaps == 4) {
      // They are summed onto the window as slopes are. A position that has no slope has none.
      const V position = finder_.position(axis, vector * kWidth<Real>);
      auto taps = finder_.axis(axis).template taps<kTaps>(position);
      const auto has_slope = (taps.slopes[0] != 0) | (taps.slopes[1] != 0);
      taps.slopes = curvatures_at(position - anchor_of<kTaps>(position));
      for (V& curvature : taps.slopes) curvature = has_slope ? curvature : V{};
      return finder_.axis(axis).window(taps).slopes;
    }
    return {};
  }

  int axes_;
  const CellFinder<Real, kTaps>& finder_;
  PositionReader<Real> reader_;
  Positions<Real> steps_;
};

}  // namespace torch_ascend_ops::cpu::sampling::backward
