// Gather: fetches the taps of located points and blends them, with a channel in each lane. A sink
// decides what becomes of the samples, and may store them or add them up.
#pragma once

#include "csrc/cpu/sampling/blend.h"
#include "csrc/cpu/sampling/locate.h"

namespace torch_ascend_ops::cpu::sampling {

// Calls `sink(point, samples_at)` for each of a tile's `points`, in order. `samples_at(channel)`
// gives the point's samples in the kWidth<T> channels from that one on, which must be adjacent in
// `image`. Pixels outside the image count as 0.
template <typename T, int kAxes, int kTaps, typename Sink>
[[gnu::always_inline]] inline void gather_across_channels(const Layout& layout, const T* image,
                                                          const Cell<RealFor<T>, kTaps>* cells,
                                                          Range points, Sink&& sink) {
  using V = Reals<T>;
  for (unsigned point = points.begin; point < points.end; ++point) {
    const auto& cell = cells[point / kWidth<T>];
    const int lane = point % kWidth<T>;
    const T* const pixel = image + cell.offsets[lane];
    if constexpr (kTaps == 1) {
      const bool is_inside = cell.fill_weight[lane] == 0;
      sink(point, [&](int64_t channel) { return is_inside ? load_reals(pixel + channel) : V{}; });
    } else {
      const auto blend = blend_with<V, kAxes, kTaps>(
          [&](int axis, int tap) { return splat<V>(cell.weights[axis][tap][lane]); });
      const auto sum = [&]<bool kMasks>(int64_t channel) {
        return blend.template sum<kMasks, 1, false>(layout, [&](int64_t offset, bool) {
          return [&, row = pixel + channel + offset](int tap, int) {
            return load_reals(row + tap_offset(layout, 0, tap));
          };
        })[0];
      };
      if (std::is_integral_v<T> || cell.coverage == Coverage::kAll) {
        sink(point, [&](int64_t channel) { return sum.template operator()<false>(channel); });
      } else {
        sink(point, [&](int64_t channel) { return sum.template operator()<true>(channel); });
      }
    }
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
