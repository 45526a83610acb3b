// The kernels of nearest mode. They move bits, so only the size of an element matters.
#include "csrc/cpu/sampling/across_channels.h"
#include "csrc/cpu/sampling/planes.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

template <typename Real>
bool is_outside(const Cell<Real, 1>& cell, int lane) {
  return cell.fill_weight[lane] != 0;
}

template <typename Bits, typename Real, int kAxes>
[[gnu::flatten]] void copy_to_planes(const Layout& given_layout, const Cell<Real, 1>* cells,
                                     const TileSamples& given_tile) {
  using Pixels = Vector<Bits, kWidth<Real> * sizeof(Bits)>;
  const Layout layout = given_layout;
  const TileSamples tile = given_tile;
  const auto copy = [&](int channels, const Bits* fill) {
    const Cell<Real, 1>* cell = cells;
    for (int point = 0; point < tile.points; point += kWidth<Real>, ++cell) {
      const Pixels outside = __builtin_convertvector(cell->fill_weight != 0, Pixels);
      tile.upcoming.fetch<1, kAxes>(point);
      tile.lookahead.fetch_next_planes(point / kWidth<Real>);
      const auto offsets = offsets_of(*cell);
      const int64_t ahead = tile.lookahead.ahead_of(*cell);
      const Bits* plane = static_cast<const Bits*>(tile.input);
      Bits* output = static_cast<Bits*>(tile.output) + point;
#pragma GCC unroll 1
      for (int channel = 0; channel < channels; ++channel) {
        prefetch_rows<kAxes, 1>(layout, plane, ahead);
        prefetch<Cache::kFirstLevel>(output, tile.output_ahead);
        Pixels pixels =
            ~outside & gather_bits<Bits, kWidth<Real>>(in_register(plane), offsets.data());
        if (fill) pixels |= outside & load<Bits>(fill + channel);
        store(output, pixels);
        plane += layout.channel_stride, output += tile.channel_stride;
      }
    }
  };
  if (tile.fill) return copy(tile.channels, static_cast<const Bits*>(tile.fill));
  tile.channels == 1 ? copy(1, nullptr) : copy(tile.channels, nullptr);
}

template <typename Bits, typename Real>
void copy_across_points(const Layout& layout, const Cell<Real, 1>* cells, const TileSamples& tile) {
  const auto kernel =
      layout.axes == 2 ? copy_to_planes<Bits, Real, 2> : copy_to_planes<Bits, Real, 3>;
  in_planes<Bits, Bits>(kernel, false, layout, cells, tile);
}

// For elements so wide that a cell's would not fit in one vector.
template <typename Bits, typename Real>
void copy_singly(const Layout& layout, const Cell<Real, 1>* cells, const TileSamples& tile) {
  for (int64_t channel = 0; channel < tile.channels; ++channel) {
    const Bits* plane = static_cast<const Bits*>(tile.input) + channel * layout.channel_stride;
    Bits* output = static_cast<Bits*>(tile.output) + channel * tile.channel_stride;
    const Bits fill = tile.fill ? load<Bits>(static_cast<const Bits*>(tile.fill) + channel) : 0;
    for (int point = 0, count = tile.points; point < count; ++point, output += tile.point_stride) {
      const Cell<Real, 1>& cell = cells[point / kWidth<Real>];
      const int lane = point % kWidth<Real>;
      *output = is_outside(cell, lane) ? fill : plane[cell.offsets[lane]];
    }
  }
}

// From interleaved pixels to interleaved pixels of kChannels, or of any number if that is 0.
template <typename Bits, typename Real, int kChannels>
void copy_pixels(const Layout&, const Cell<Real, 1>* cell, const TileSamples& given_tile) {
  const TileSamples tile = given_tile;
  const size_t bytes = (kChannels ? kChannels : tile.channels) * sizeof(Bits);
  const auto* input = static_cast<const Bits*>(tile.input);
  auto* output = static_cast<Bits*>(tile.output);
  for (int point = 0; point < tile.points; point += kWidth<Real>, ++cell) {
    prefetch<Cache::kSecondLevel>(input, tile.lookahead.ahead_of(*cell));
    tile.upcoming.fetch<1, 2>(point);
    const int lanes = std::min(tile.points - point, kWidth<Real>);
    if (kChannels && cell->coverage == Coverage::kAll && lanes == kWidth<Real>) {
      for (int lane = 0; lane < kWidth<Real>; ++lane, output += tile.point_stride) {
        std::memcpy(output, input + cell->offsets[lane], bytes);
      }
      continue;
    }
#pragma GCC unroll 1
    for (int lane = 0; lane < lanes; ++lane, output += tile.point_stride) {
      const void* pixel = is_outside(*cell, lane) ? tile.fill : input + cell->offsets[lane];
      pixel ? std::memcpy(output, pixel, bytes) : std::memset(output, 0, bytes);
    }
  }
}

template <typename Bits, typename Real>
PixelKernel<Real, 1>* tile_kernel(const Layout& layout, int64_t channels, bool interleaves) {
  if (layout.channel_stride == 1 && interleaves) {
    if (channels == 3) return copy_pixels<Bits, Real, 3>;
    if (channels == 4) return copy_pixels<Bits, Real, 4>;
    if (channels > 4) return copy_pixels<Bits, Real, 0>;
  }
  if (layout.channel_stride == 1 && sizeof(Bits) == sizeof(Real) && channels >= kWidth<Real>) {
    return sample_across_channels<Real, 2, 1>;
  }
  if constexpr (sizeof(Bits) > sizeof(Real)) {
    return copy_singly<Bits, Real>;
  } else {
    return copy_across_points<Bits, Real>;
  }
}

}  // namespace

template <typename Real>
PixelKernels<Real, 1> nearest_kernels(int64_t element_bytes, const Layout& layout, int64_t channels,
                                      bool interleaves) {
  auto choose = tile_kernel<int64_t, Real>;
  if constexpr (std::is_same_v<Real, float>) {
    if (element_bytes == 1) choose = tile_kernel<int8_t, Real>;
    if (element_bytes == 2) choose = tile_kernel<int16_t, Real>;
    if (element_bytes == 4) choose = tile_kernel<int32_t, Real>;
  }
  return {choose(layout, channels, interleaves)};
}

template PixelKernels<float, 1> nearest_kernels(int64_t, const Layout&, int64_t, bool);
template PixelKernels<double, 1> nearest_kernels(int64_t, const Layout&, int64_t, bool);

}  // namespace torch_ascend_ops::cpu::sampling
