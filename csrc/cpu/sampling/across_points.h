// Blends with a point in each lane, for any strides.
#pragma once

#include "csrc/cpu/sampling/blend.h"
#include "csrc/cpu/sampling/planes.h"

namespace torch_ascend_ops::cpu::sampling {

// How the taps along x are loaded. With kRunChannels > 0 they are adjacent pixels of that many
// channels, which come in one run. With kSingly each is a load of its own.
inline constexpr int kSingly = 0;

// A run's loads may cover a few elements more. The last row takes them before its run and the
// others after, so that they lie between the rows of the cell, in memory that the image spans.
template <typename T, int kTaps, int kRunChannels>
bool can_load_runs(const Layout& layout) {
  constexpr int kSpare = GatheredRun<T, kTaps * kRunChannels>::kSpareElements;
  return layout.strides[0] == kRunChannels && layout.sizes[0] >= kTaps &&
         (kSpare == 0 || (layout.sizes[1] >= kTaps && layout.strides[1] >= kSpare));
}

template <typename T, int kAxes, int kTaps, int kRunChannels>
class AcrossPoints {
  using Real = RealFor<T>;
  static constexpr int kChannels = std::max(kRunChannels, 1);

 public:
  static void blend(const Layout& layout, const Cell<Real, kTaps>* cells, const TileSamples& tile) {
    in_planes<BitsOf<sizeof(T)>, Real>(blend_planes, layout, cells, tile);
  }

 private:
  [[gnu::flatten]] static void blend_planes(const Layout& given_layout,
                                            const Cell<Real, kTaps>* cell,
                                            const TileSamples& given_tile) {
    // Copies, which no store to the output can change.
    const Layout layout = given_layout;
    const TileSamples tile = given_tile;
    constexpr bool kMasks = !std::is_integral_v<T>;
    for (int point = 0; point < tile.points; point += kWidth<T>, ++cell) {
      // Where every pixel is a load of its own, masks cost too little to be worth a second loop.
      if (kRunChannels != kSingly && cell->coverage == Coverage::kAll) [[likely]] {
        blend_vector<false, false>(layout, *cell, tile, point);
      } else if (cell->coverage != Coverage::kNone) {
        blend_vector<kMasks, true>(layout, *cell, tile, point);
      } else {
        fill_vector(tile, point);
      }
    }
  }

  template <bool kMasks, bool kFills>
  static void blend_vector(const Layout& layout, const Cell<Real, kTaps>& cell,
                           const TileSamples& tile, int point) {
    const Blend<Reals<T>, kAxes, kTaps> blend(
        layout, [&](int axis, int tap) { return cell.weights[axis][tap]; });
    const int channels = kChannels > 1 ? kChannels : tile.channels;
#pragma GCC unroll 1
    for (int first = 0; first < channels; first += kChannels) {
      const T* plane = static_cast<const T*>(tile.input) + first * layout.channel_stride;
      prefetch_rows<kTaps>(kTaps == 2 ? kAxes : layout.axes, layout, plane + cell.offsets[0],
                           tile.input_ahead);
      auto totals =
          blend.template sum<kMasks, kChannels>(layout, [&](int64_t offset, auto is_last) {
            return row_from<is_last>(layout, plane + offset, cell.offsets);
          });
      for_each_index<kChannels>([&](int index) {
        const int channel = first + index;
        if (kFills && tile.fill && cell.coverage != Coverage::kAll) {
          totals[index] = with_fill(totals[index], cell.fill_weight, fill_of(tile, channel));
        }
        store_samples(tile, channel, point, totals[index]);
      });
    }
  }

  template <bool kIsLast>
  static auto row_from(const Layout& layout, const T* row, const int64_t* offsets) {
    if constexpr (kRunChannels == kSingly) {
      return [&layout, row, offsets](int tap, int) {
        return gather(row + tap_offset(layout, 0, tap), offsets);
      };
    } else {
      return [run = GatheredRun<T, kTaps * kChannels, kIsLast>(row, offsets)](
                 auto tap, auto channel) { return run.template get<tap * kChannels + channel>(); };
    }
  }

  static void fill_vector(const TileSamples& tile, int point) {
#pragma GCC unroll 1
    for (int channel = 0; channel < tile.channels; ++channel) {
      store_samples(tile, channel, point, tile.fill ? 0 + fill_of(tile, channel) : Reals<T>{});
    }
  }

  static Reals<T> fill_of(const TileSamples& tile, int channel) {
    return splat<Reals<T>>(static_cast<const Real*>(tile.fill)[channel]);
  }

  static void store_samples(const TileSamples& tile, int channel, int point, Reals<T> samples) {
    T* output = static_cast<T*>(tile.output) + channel * tile.channel_stride + point;
    prefetch<Cache::kFirstLevel>(output, tile.output_ahead);
    store_reals(output, samples);
  }
};

}  // namespace torch_ascend_ops::cpu::sampling
