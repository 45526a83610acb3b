#include <span>

#include "csrc/cpu/sampling/warp_cv/kernels.h"
#include "csrc/cpu/sampling/warp_cv/padding.h"
#include "csrc/cpu/sampling/warp_cv/weights.h"

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

// Of a vector of points.
enum class Coverage : uint8_t {
  kAll,
  kSome,  // some of its weights add up to less than 1
  kNone
};

// Each point reads 2 x 2 pixels that lie inside the image. Their weights take the place of the
// positions: a pair for the upper row in x, and one for the lower row in y.
struct Cells {
  Words offsets[kTileVectors];
  Coverage coverage[kTileVectors];
  // The points that lie between the last pixel and, wrapping, the first.
  struct {
    int32_t point, x, y;
  } seams[kTilePoints];
  int seam_count;
};

[[gnu::always_inline]] inline void locate(const Image& image, Positions* positions, int vectors,
                                          uint32_t channels, Cells& cells) {
  const Fold<kLinearBits> along_x(image, 0), along_y(image, 1);
  // The last pixel is read from the cell before it, with a weight that rounding makes whole.
  const Ints most_x = splat<Ints>(along_x.last() - 1), most_y = splat<Ints>(along_y.last() - 1);
  const Words row_bytes = splat<Words>(static_cast<uint32_t>(image.row_bytes));
  const Padding padding = image.padding;
  std::ranges::fill(cells.coverage, Coverage::kAll);
  cells.seam_count = 0;
  const auto offsets_of = [&](Ints column, Ints row) {
    return Words(row) * row_bytes + Words(column) * channels;
  };
  for (int vector = 0; vector < vectors; ++vector) {
    const auto set = [&](Ints column, Ints row, Words both, Words lower) {
      cells.offsets[vector] = offsets_of(column, row);
      positions[vector] = {Ints(both - lower), Ints(lower)};
    };
    Ints x = positions[vector].x, y = positions[vector].y;
    if (sign_bits(x | y | (most_x - x) | (most_y - y)) != 0) [[unlikely]] {
      if (padding == Padding::kConstant) {
        const Ints beyond =
            (at_most(x, y) + (kOne - 1)) | (most_x + kOne - x) | (most_y + kOne - y);
        if (sign_bits(beyond) == kAllLanes) {
          cells.offsets[vector] = offsets_of(x >> kLinearBits, y >> kLinearBits);
          cells.coverage[vector] = Coverage::kNone;
          continue;
        }
        const Tent across(x, along_x.last()), down(y, along_y.last());
        set(across.first_pixel, down.first_pixel, scale_pairs(across.pair(), as_factor(down.sum)),
            scale_pairs(across.pair(), as_factor(down.second)));
        cells.coverage[vector] = Coverage::kSome;
        continue;
      }
      x = along_x.into_period(x), y = along_y.into_period(y);
      unsigned lanes =
          padding == Padding::kWrap ? sign_bits((most_x + 1 - x) | (most_y + 1 - y)) : 0;
      for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        cells.seams[cells.seam_count++] = {vector * kLanes + lane, x[lane], y[lane]};
      }
      x = clamp_between(x, Ints{}, most_x), y = clamp_between(y, Ints{}, most_y);
    }
    const Words right = Words(x) % kOne, down = Words(y) % kOne;
    const Words pair = (kOne - right) | right << kHalfBits;
    set(x >> kLinearBits, y >> kLinearBits, pair, scale_pairs(pair, down * 2));
  }
}

template <int kChannels>
void blend_linear(const Image& image, const PositionReader& reader, const Tile& tile,
                  const Canvas& canvas) {
  Positions positions[kTileVectors];
  reader.read(tile, positions);
  Cells cells;
  locate(image, positions, tile.vectors(), kChannels, cells);
  const Prefetcher prefetch(image, tile, canvas);
  const uint8_t* const fill = canvas.fill;
  const uint8_t *const upper_row = image.data, *const lower_row = upper_row + image.row_bytes;
  // In a steep tile it is the last row that reaches lines which the tile above has not read. So the
  // first rows take their turns at its lanes.
  const int leading_rows = canvas.is_steep ? Prefetcher::kTurns : 0;
  const int last_row = tile.rows - 1, row_points = tile.row_vectors() * kLanes;
  canvas.for_each_vector(
      tile, kChannels, [&](int vector, int row, uint8_t* pixels, const uint8_t* under) {
        const Words upper_weights = Words(positions[vector].x),
                    lower_weights = Words(positions[vector].y);
        const auto blend_with = [&](auto weighted_under) __attribute__((always_inline)) {
          const auto* offsets = reinterpret_cast<const uint32_t*>(cells.offsets + vector);
          const int to_last = row < leading_rows ? (last_row - row) * row_points : 0;
          prefetch(row, offsets + to_last, pixels);
          const auto pairs = gather_cells<kChannels>(upper_row, lower_row, offsets);
          Words bytes{};
#pragma GCC unroll 4
          for (int channel = 0; channel < kChannels; ++channel) {
            const Words byte =
                to_low_byte(weighted_under(channel) + dot_pairs(pairs[0][channel], upper_weights) +
                            dot_pairs(pairs[1][channel], lower_weights));
            bytes |= kChannels == 4 && channel == 0 ? byte & UINT8_MAX : byte << channel * CHAR_BIT;
          }
          store_low_bytes<kChannels>(pixels, bytes);
        };
        if (cells.coverage[vector] == Coverage::kAll) [[likely]] {
          blend_with([](int) { return Ints{}; });
        } else if (cells.coverage[vector] == Coverage::kSome) {
          const Ints rest = rest_of(upper_weights + lower_weights);
          blend_with([&](int channel) {
            const auto under_at = [&](int lane) {
              return int32_t{under[lane * kChannels + channel]};
            };
            if (fill) return rest * fill[channel];
            return rest * from_lanes<Ints>(under_at);
          });
        } else if (under != pixels) {
          std::memcpy(pixels, under, kLanes * kChannels);
        }
      });
  for (const auto& [point, x, y] : std::span(cells.seams, cells.seam_count)) {
    const int columns = tile.row_vectors() * kLanes;
    blend_bytes_at(
        image, 1.0 * x / kOne, 1.0 * y / kOne,
        canvas.pixels + point / columns * canvas.row_bytes + point % columns * kChannels);
  }
}

}  // namespace

Kernel linear_kernel(int channels) {
  constexpr std::array kBlends{blend_linear<1>, blend_linear<2>, blend_linear<3>, blend_linear<4>};
  return {kBlends[channels - 1], 2, kLinearBits};
}

}  // namespace torch_ascend_ops::cpu::warp_cv
