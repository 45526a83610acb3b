// The paddings: along one axis, from a position to the pixels of the image that its taps read.
//
// Any position is safe. One that is NaN, infinite or huge still gives pixels inside the image.
#pragma once

#include <limits>

#include "csrc/cpu/sampling/filter.h"
#include "csrc/cpu/sampling/tile.h"

namespace torch_ascend_ops::cpu::sampling {

// The result of comparing two V.
template <typename V>
using MaskFor = decltype(V{} == V{});

// Slopes are the weights' derivatives by the position. The compiler drops whatever is not read.
template <typename V, int kTaps>
struct Taps {
  std::array<V, kTaps> pixels;           // whole numbers, always in the image
  std::array<MaskFor<V>, kTaps> inside;  // where not, the tap reads the fill instead
  std::array<V, kTaps> weights;
  std::array<V, kTaps> slopes;
};

// The same taps, summed onto consecutive pixels so that one load can fetch them all. The window
// lies in the image, or starts at 0 on an axis shorter than itself.
template <typename V, int kTaps>
struct Window {
  V first;
  std::array<MaskFor<V>, kTaps> used;  // an unused pixel has weight 0, but may be inf or NaN
  std::array<V, kTaps> weights;
  std::array<V, kTaps> slopes;
  V fill_weight;     // exactly 0 if no tap is outside, and exactly 1 if all are
  MaskFor<V> split;  // the taps wrap around the image, and the window lacks some of them
};

// A linear window in short. The weight of an unused pixel has its sign bit set.
template <typename V>
struct Pair {
  V first;
  std::array<V, 2> weights;
};

// V is Real or a vector of them, and both give the same bits.
template <typename Real, typename V = Vector<Real>>
class Axis {
 public:
  using Mask = MaskFor<V>;

  Axis() = default;
  [[gnu::noinline]] Axis(int64_t size, const Rule& rule)
      : padding_(rule.padding),
        pads_position_(rule.pads_positions && rule.padding != Padding::kConstant) {
    const int taps = static_cast<int>(rule.filter);
    origin_ = constant(rule.origin);
    last_pixel_ = constant(size - 1);
    last_window_ = constant(std::max<int64_t>(size - taps, 0));
    pair_end_ = constant(size > 1 ? 2 : -std::numeric_limits<Real>::infinity());

    // At exactly 0, a padded position has no slope.
    const Real near_zero = pads_position_ ? std::numeric_limits<Real>::min() : 0;
    interior_begin_ = constant(taps == 1 ? -0.5 : (taps == 2 ? near_zero : 1));
    interior_end_ = constant(size - 0.5 * taps);

    const bool repeats_edge = padding_ == Padding::kSymmetric;
    const int64_t there_and_back = repeats_edge ? 2 * size : std::max<int64_t>(2 * size - 2, 1);
    period_ = constant(padding_ == Padding::kWrap ? size : there_and_back);
    mirror_ = constant(there_and_back - repeats_edge);
  }

  // Whether no padding applies. If so, `interior_taps` gives what `taps` does, but sooner.
  template <int kTaps>
  [[gnu::always_inline]] Mask is_interior(V position) const {
    return (position >= interior_begin_) & (position < interior_end_);
  }

  // Where not, every tap lies outside the image.
  template <int kTaps>
  [[gnu::always_inline]] Mask may_touch(V position) const {
    constexpr Real kReach = 0.5 * kTaps;
    return (position >= -kReach) & (position <= last_pixel_ + kReach);
  }

  template <int kTaps>
  [[gnu::always_inline]] static Taps<V, kTaps> interior_taps(V position) {
    const V anchor = anchor_of<kTaps>(position);
    Taps<V, kTaps> taps;
    taps.weights = weights_at<kTaps>(position - anchor);
    taps.slopes = slopes_at<kTaps>(position - anchor);
#pragma GCC unroll 4
    for (int tap = 0; tap < kTaps; ++tap) {
      const int step = tap - kTapsBeforeAnchor<kTaps>;
      taps.pixels[tap] = step == 0 ? anchor : anchor + Real(step);
      taps.inside[tap] = V{} == V{};
    }
    return taps;
  }

  template <int kTaps>
  [[gnu::always_inline]] Taps<V, kTaps> taps(V position) const {
    const Moved moved = pads_position_ ? padded<kTaps>(position) : made_finite(position);
    Taps<V, kTaps> taps = interior_taps<kTaps>(moved.position);
#pragma GCC unroll 4
    for (V& slope : taps.slopes) slope *= moved.slope;
    if (pads_position_ || padding_ == Padding::kConstant || padding_ == Padding::kBorder) {
      const bool reads_edge = !pads_position_ && padding_ == Padding::kBorder;
#pragma GCC unroll 4
      for (int tap = 0; tap < kTaps; ++tap) {
        const V pixel = clamp(taps.pixels[tap]);
        if (!reads_edge) taps.inside[tap] = pixel == taps.pixels[tap];
        taps.pixels[tap] = pixel;
      }
    } else {
      V phase = phase_of(taps.pixels[0]);
#pragma GCC unroll 4
      for (V& pixel : taps.pixels) {
        pixel = padding_ == Padding::kWrap ? phase : at_most(phase, mirror_ - phase);
        phase = phase + 1 < period_ ? phase + 1 : V{};
      }
    }
    return taps;
  }

  template <int kTaps>
  [[gnu::always_inline]] Window<V, kTaps> window(const Taps<V, kTaps>& taps) const {
    Window<V, kTaps> window{last_window_};
    Mask any_inside{};
#pragma GCC unroll 4
    for (const V& pixel : taps.pixels) window.first = at_most(pixel, window.first);
#pragma GCC unroll 4
    for (int tap = 0; tap < kTaps; ++tap) {
      const V place = taps.inside[tap] ? taps.pixels[tap] - window.first : constant(-1);
#pragma GCC unroll 4
      for (int pixel = 0; pixel < kTaps; ++pixel) {
        const Mask is_here = place == Real(pixel);
        window.used[pixel] |= is_here;
        window.weights[pixel] += is_here ? taps.weights[tap] : V{};
        window.slopes[pixel] += is_here ? taps.slopes[tap] : V{};
      }
      window.fill_weight += taps.inside[tap] ? V{} : taps.weights[tap];
      window.split |= place >= Real(kTaps);
      any_inside |= taps.inside[tap];
    }
    window.fill_weight = any_inside ? window.fill_weight : constant(1);
    return window;
  }

  // `window(taps(position))`, by a shorter way under constant padding: there the taps keep their
  // order, and only move by as many places as the window was pushed into the image.
  template <int kTaps>
  [[gnu::always_inline]] Window<V, kTaps> window_at(V position) const {
    if (kTaps != 4 || padding_ != Padding::kConstant) return window(taps<kTaps>(position));
    const auto moved =
        interior_taps<kTaps>(clamp_between(position, constant(-kClear), last_pixel_ + kClear));
    Window<V, kTaps> window{clamp_between(moved.pixels[0], V{}, last_window_)};
    // Pixel i has tap i + shift. Turning the taps by one and by two places covers every shift.
    const V shift = window.first - moved.pixels[0];
    const auto places = __builtin_convertvector(shift, Mask);
    const auto turned = [&](std::array<V, kTaps> values) {
#pragma GCC unroll 2
      for (int step = 1; step <= 2; ++step) {
        const std::array<V, kTaps> before = values;
#pragma GCC unroll 4
        for (int pixel = 0; pixel < kTaps; ++pixel)
          values[pixel] = (places & step) != 0 ? before[(pixel + step) % kTaps] : before[pixel];
      }
      return values;
    };
    const auto weights = turned(moved.weights), slopes = turned(moved.slopes);
    Mask uses_any{};
#pragma GCC unroll 4
    for (int pixel = 0; pixel < kTaps; ++pixel) {
      const Mask used =
          (shift >= Real(-pixel)) & (shift < Real(kTaps - pixel)) & (last_pixel_ >= Real(pixel));
      window.used[pixel] = used;
      window.weights[pixel] = used ? weights[pixel] : V{};
      window.slopes[pixel] = used ? slopes[pixel] : V{};
      window.fill_weight += used ? V{} : weights[pixel];
      uses_any |= used;
    }
    window.fill_weight = uses_any ? window.fill_weight : constant(1);
    return window;
  }

  // Whether `pair_at` serves the linear filter, and `pixel_at` the nearest.
  bool has_plain_pairs() const { return padding_ == Padding::kConstant || pads_position_; }
  bool has_plain_pixels() const { return has_plain_pairs() || padding_ == Padding::kBorder; }

  // `window(taps<2>(position))` in few steps. With t = position - first, the weights are the tents
  // min(1 - t, 1 + t) and min(t, 2 - t). A pixel is a tap from where its tent starts, with +0, and
  // no longer where it ends, with -0. So the sign bit tells an unused pixel.
  [[gnu::always_inline]] Pair<V> pair_at(V position) const {
    position = pads_position_ ? padded<2>(position).position : at_least(position, constant(-2));
    // In this order -0 stays -0, and t is +0.
    const V first = at_most(at_least(V{}, anchor_of<2>(position)), last_window_);
    const V t = position - first;
    return {first, {at_most(t + 1, -(t - 1)), at_most(t, -(t - pair_end_))}};
  }

  // Of a rule that pads positions, with any padding but the constant one.
  template <int kTaps>
  [[gnu::always_inline]] V padded_position(V position) const {
    return padded<kTaps>(position).position;
  }

  // `taps<1>(position)` in few steps: the pixel, and whether it is inside.
  [[gnu::always_inline]] std::pair<V, Mask> pixel_at(V position) const {
    if (padding_ != Padding::kConstant)
      return {anchor_of<1>(padded<1>(position).position), V{} == V{}};
    const V anchor = anchor_of<1>(position), pixel = clamp(anchor);
    return {pixel, pixel == anchor};
  }

  // The slope of a linear window's second weight by the position. The first has the opposite.
  [[gnu::always_inline]] V pair_slope(V position) const {
    if (pads_position_) return padded<2>(position).slope;
    if (padding_ == Padding::kConstant) {
      return (position >= 0) & (position < last_window_ + 1) ? constant(1) : constant(-1);
    }
    const auto pair = window(taps<2>(position));
    return pair.used[1] ? pair.slopes[1] : -pair.slopes[0];
  }

 private:
  struct Moved {
    V position;
    V slope;  // of this position by the one that was given: 1, 0 or -1
  };

  static constexpr Real kClear = 3;  // from this far outside, no tap reaches the image

  static V constant(Real value) { return splat<V>(value); }

  V clamp(V position) const { return clamp_between(position, V{}, last_pixel_); }

  // Below cubic, torch pads a grid's position and not its taps, which decides ties and the slope
  // at a kink. The steps round as torch's do.
  template <int kTaps>
  [[gnu::always_inline]] Moved padded(V position) const {
    V slope = constant(1);
    if (padding_ != Padding::kBorder) {
      const V distance = magnitude(position - origin_);
      const V phase = magnitude(distance - round_down(distance / period_) * period_);
      const V reflected = at_most(phase, period_ - phase) + origin_;
      slope = (position < origin_) == (phase < period_ - phase) ? -slope : slope;
      // Their rounding can make a tie of a position inside the image too.
      position = kTaps == 1 ? reflected : (position == clamp(position) ? position : reflected);
    }
    return {clamp(position), (position > 0) & (position < last_pixel_) ? slope : V{}};
  }

  // A finite position that reads the same, or that the contract puts in place of one that is not.
  [[gnu::always_inline]] Moved made_finite(V position) const {
    V finite;
    if (padding_ == Padding::kConstant || padding_ == Padding::kBorder) {
      finite = clamp_between(position, constant(-kClear), last_pixel_ + kClear);
      if (padding_ == Padding::kBorder) finite = position == position ? finite : origin_;
    } else {
      finite = magnitude(position) <= std::numeric_limits<Real>::max() ? position : origin_;
    }
    return {finite, finite == position ? constant(1) : V{}};
  }

  // A whole number modulo the period. The quotient may be rounded up to the next whole number.
  [[gnu::always_inline]] V phase_of(V pixel) const {
    const V rest = pixel - round_down(pixel / period_) * period_;
    return clamp_between(rest < 0 ? rest + period_ : rest, V{}, period_ - 1);
  }

  Padding padding_;
  bool pads_position_;
  V origin_;
  V last_pixel_;
  V last_window_;
  V pair_end_;  // from a pair's first pixel to where its second is no longer a tap
  V interior_begin_;
  V interior_end_;
  V period_;  // of the repeats or reflections
  V mirror_;  // the sum of a pixel and its mirror image
};

}  // namespace torch_ascend_ops::cpu::sampling
