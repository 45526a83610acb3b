// The walk of the kernels that have a point in each lane, and so fill planes. For an interleaved
// output, and for a tile's last few points, the planes are a small buffer.
#pragma once

#include "csrc/cpu/sampling/pixels.h"

namespace torch_ascend_ops::cpu::sampling {

// Planes are often a power of two apart and then share their cache sets, which hold the rows of
// only a few channels.
inline constexpr int kChannelsAtOnce = 4;

// A copy that stays in registers from one channel to the next, which no store can change.
template <typename Real, int kTaps>
[[gnu::always_inline]] inline auto offsets_of(const Cell<Real, kTaps>& cell) {
  std::array<int64_t, kWidth<Real>> offsets;
#pragma GCC unroll 16
  for (int lane = 0; lane < kWidth<Real>; ++lane) offsets[lane] = in_register(cell.offsets[lane]);
  return offsets;
}

template <int kBytes>
using BitsOf = std::conditional_t<
    kBytes == 1, int8_t,
    std::conditional_t<kBytes == 2, int16_t, std::conditional_t<kBytes == 4, int32_t, int64_t>>>;

// From planes that are kTilePoints apart to the output. Bits stand for any type of their size, so
// they are moved with `load` and `store`.
template <typename Bits>
[[gnu::noinline]] void copy_planes(const Bits* __restrict planes, int channels, int points,
                                   Bits* __restrict pixels, int64_t channel_stride,
                                   int64_t point_stride) {
  int point = 0;
  const auto by_vectors = [&]<int kChannels>() {
    constexpr int kStep = kVectorBytes / sizeof(Bits);
    for (; point + kStep <= points; point += kStep) {
      store_interleaved<sizeof(Bits), kChannels>(pixels + point * kChannels, [&](int channel) {
        return load<Bytes>(planes + channel * kTilePoints + point);
      });
    }
  };
  if (channels == point_stride) {
    if (channels == 2) by_vectors.template operator()<2>();
    if (channels == 3 && kHasTableShuffle) by_vectors.template operator()<3>();
    if (channels == 4) by_vectors.template operator()<4>();
  }
  for (int channel = 0; channel < channels; ++channel) {
    for (int rest = point; rest < points; ++rest) {
      store(pixels + rest * point_stride + channel * channel_stride,
            load<Bits>(planes + channel * kTilePoints + rest));
    }
  }
}

// Runs `kernel` on any tile. It takes at most kChannelsAtOnce channels, and writes whole vectors to
// a planar output or, if it `can_interleave`, to pixels of just those channels.
template <typename Bits, typename Fill, typename Real, int kTaps>
[[gnu::noinline]] void in_planes(PixelKernel<Real, kTaps>* kernel, bool can_interleave,
                                 const Layout& layout, const Cell<Real, kTaps>* cells,
                                 const TileSamples& tile) {
  alignas(kVectorBytes) Bits buffer[kChannelsAtOnce * kTilePoints];
  const bool fits =
      tile.point_stride == 1 || (can_interleave && tile.point_stride == tile.channels);
  const int direct = fits ? tile.points / kWidth<Real> * kWidth<Real> : 0;
  for (int64_t first = 0; first < tile.channels; first += kChannelsAtOnce) {
    Bits* output = static_cast<Bits*>(tile.output) + first * tile.channel_stride;
    TileSamples part = tile;
    part.input = static_cast<const Bits*>(tile.input) + first * layout.channel_stride;
    part.fill = tile.fill ? static_cast<const Fill*>(tile.fill) + first : nullptr;
    part.channels = std::min<int64_t>(kChannelsAtOnce, tile.channels - first);
    if (first > 0) part.lookahead.bytes_per_vector = 0;
    // What is written next: the following channels of this tile, or the first of the next tile.
    if (tile.point_stride == 1) {
      part.output_ahead = first + kChannelsAtOnce < tile.channels
                              ? kChannelsAtOnce * tile.channel_stride
                              : tile.output_ahead - first * tile.channel_stride;
    }
    if (direct > 0) {
      part.output = output, part.points = direct;
      kernel(layout, cells, part);
    }
    if (direct < tile.points) {
      part.output = buffer, part.points = tile.points - direct;
      part.channel_stride = kTilePoints, part.point_stride = 1, part.output_ahead = 0;
      kernel(layout, cells + direct / kWidth<Real>, part);
      copy_planes(buffer, part.channels, part.points, output + direct * tile.point_stride,
                  tile.channel_stride, tile.point_stride);
    }
  }
}

}  // namespace torch_ascend_ops::cpu::sampling
