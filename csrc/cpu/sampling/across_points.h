// Blends with a point in each lane, for any strides.
#pragma once

#include "csrc/cpu/sampling/blend.h"
#include "csrc/cpu/sampling/planes.h"
#include "csrc/cpu/simd/pixels.h"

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
  static constexpr bool kHasSpare =
      kRunChannels > 0 && GatheredRun<T, kTaps * kChannels>::kSpareElements > 0;
  static constexpr bool kCanInterleave = kChannels > 1 && kStoresPixels<T>;
  using Samples = std::array<Reals<T>, kChannels>;

 public:
  static void blend(const Layout& layout, const Cell<Real, kTaps>* cells, const TileSamples& tile) {
    PixelKernel<Real, kTaps>* kernel = blend_planes;
    if constexpr (kRunChannels == 1 && kTaps == 2) {
      if (tile.channels == 1 && !tile.fill) kernel = blend_one_plane;
    }
    in_planes<BitsOf<sizeof(T)>, Real>(kernel, kCanInterleave, layout, cells, tile);
  }

 private:
  [[gnu::flatten]] static void blend_planes(const Layout& given_layout,
                                            const Cell<Real, kTaps>* cells,
                                            const TileSamples& given_tile) {
    // Copies, which no store to the output can change.
    const Layout layout = given_layout;
    const TileSamples tile = given_tile;
    const int channels = kChannels > 1 ? kChannels : tile.channels;
    const Cell<Real, kTaps>* const end = cells + (tile.points + kWidth<T> - 1) / kWidth<T>;
    // The cells that need no masks have a loop of their own, which keeps more in registers. Where
    // every pixel is a load of its own, masks cost too little for that.
    const Cell<Real, kTaps>* cell = cells;
    int point = 0;
    for (;; ++cell, point += kWidth<T>) {
      for (; kRunChannels != kSingly && cell != end && cell->coverage == Coverage::kAll;
           ++cell, point += kWidth<T>) {
        blend_vector<false, false>(layout, *cell, tile, point, channels);
      }
      if (cell == end) return;
      if (cell->coverage != Coverage::kNone) {
        blend_vector<!std::is_integral_v<T>, true>(layout, *cell, tile, point, channels);
      } else {
        fill_vector(tile, point);
      }
    }
  }

  // With so little work for each point, prefetching and choosing the loop would count. So both are
  // done once for a few vectors, which leaves the registers to those.
  [[gnu::flatten]] static void blend_one_plane(const Layout& given_layout,
                                               const Cell<Real, kTaps>* cells,
                                               const TileSamples& tile) {
    constexpr int kAtOnce = 8;
    const Layout layout = given_layout;
    const T* const plane = static_cast<const T*>(tile.input);
    const int vectors = divide_up(tile.points, kWidth<T>);
    for (int first = 0; first < vectors; first += kAtOnce) {
      const std::span run(cells + first, std::min(kAtOnce, vectors - first));
      T* output = static_cast<T*>(tile.output) + first * kWidth<T>;
      for (int point = 0; point < kAtOnce * kWidth<T>; point += kCacheLineBytes / sizeof(Real)) {
        tile.upcoming.fetch<1, kAxes>(first * kWidth<T> + point);
        prefetch<Cache::kFirstLevel>(output, tile.output_ahead + point);
      }
      tile.lookahead.fetch_next_planes(first, kAtOnce);
      bool lacks_some = false, lacks_all = true;
      for (const auto& cell : run) {
        if (tile.lookahead.offset != 0)
          prefetch_rows<kAxes, kTaps>(layout, plane, tile.lookahead.ahead_of(cell));
        lacks_some |= cell.coverage != Coverage::kAll,
            lacks_all &= cell.coverage == Coverage::kNone;
      }
      const auto store_each = [&](auto samples_of) {
#pragma GCC unroll 1
        for (const auto& cell : run)
          store_reals(std::exchange(output, output + kWidth<T>), samples_of(cell));
      };
      const auto sum = [&]<bool kMasks>(const Cell<Real, kTaps>& cell) {
        const auto offsets = offsets_of(cell);
        return blend_of(cell).template sum<kMasks, 1, kHasSpare>(
            layout, [&](int64_t offset, auto is_last) {
              return row_from<is_last>(layout, plane + offset, offsets.data());
            })[0];
      };
      if (lacks_all) {
        store_each([](const auto&) { return Reals<T>{}; });
      } else if (lacks_some && !std::is_integral_v<T>) {
        store_each([&](const auto& cell) { return sum.template operator()<true>(cell); });
      } else {
        store_each([&](const auto& cell) { return sum.template operator()<false>(cell); });
      }
    }
  }

  static auto blend_of(const Cell<Real, kTaps>& cell) {
    return blend_with<Reals<T>, kAxes, kTaps>(
        [&cell](int axis, int tap) { return cell.weights[axis][tap]; });
  }

  template <bool kMasks, bool kFills>
  static void blend_vector(const Layout& layout, const Cell<Real, kTaps>& cell,
                           const TileSamples& tile, int point, int channels) {
    const auto blend = blend_of(cell);
    tile.upcoming.fetch<1, kAxes>(point);
    tile.lookahead.fetch_next_planes(point / kWidth<T>);
    const auto offsets = offsets_of(cell);
    const int64_t ahead = tile.lookahead.ahead_of(cell);
#pragma GCC unroll 1
    for (int first = 0; first < channels; first += kChannels) {
      const T* plane = static_cast<const T*>(tile.input) + first * layout.channel_stride;
      prefetch_rows<kAxes, kTaps>(layout, plane, ahead);
      auto totals = blend.template sum<kMasks, kChannels, kHasSpare>(
          layout, [&](int64_t offset, auto is_last) {
            return row_from<is_last>(layout, plane + offset, offsets.data());
          });
      if (kFills && tile.fill && cell.coverage != Coverage::kAll) {
        for_each_index<kChannels>([&](int index) {
          totals[index] = with_fill(totals[index], cell.fill_weight, fill_of(tile, first + index));
        });
      }
      store_samples(tile, first, point, totals);
    }
  }

  template <bool kIsLast>
  static auto row_from(const Layout& layout, const T* row, const int64_t* offsets) {
    if constexpr (kRunChannels == kSingly) {
      return [&layout, row, offsets](int tap, int) {
        return gather(in_register(row + tap_offset(layout, 0, tap)), offsets);
      };
    } else {
      return [run = GatheredRun<T, kTaps * kChannels, kIsLast>(row, offsets)](
                 auto tap, auto channel) { return run.template get<tap * kChannels + channel>(); };
    }
  }

  static void fill_vector(const TileSamples& tile, int point) {
#pragma GCC unroll 1
    for (int first = 0; first < tile.channels; first += kChannels) {
      Samples samples{};
      if (tile.fill) {
        for_each_index<kChannels>(
            [&](int index) { samples[index] += fill_of(tile, first + index); });
      }
      store_samples(tile, first, point, samples);
    }
  }

  static Reals<T> fill_of(const TileSamples& tile, int channel) {
    return splat<Reals<T>>(static_cast<const Real*>(tile.fill)[channel]);
  }

  static void store_samples(const TileSamples& tile, int first, int point, const Samples& samples) {
    if constexpr (kCanInterleave) {
      if (tile.point_stride != 1) {
        T* output = static_cast<T*>(tile.output) + point * kChannels;
        for (size_t at = 0; at < kChannels * kWidth<T>; at += kCacheLineBytes / sizeof(T)) {
          prefetch<Cache::kFirstLevel>(output + at, tile.output_ahead);
        }
        return store_pixels<kChannels>(output, samples);
      }
    }
    for_each_index<kChannels>([&](int index) {
      T* output = static_cast<T*>(tile.output) + (first + index) * tile.channel_stride + point;
      prefetch<Cache::kFirstLevel>(output, tile.output_ahead);
      store_reals(output, samples[index]);
    });
  }
};

}  // namespace torch_ascend_ops::cpu::sampling
