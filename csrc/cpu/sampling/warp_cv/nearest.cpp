#include "csrc/cpu/sampling/warp_cv/kernels.h"
#include "csrc/cpu/sampling/warp_cv/padding.h"

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

constexpr uint32_t kOutside = UINT32_MAX;

// Of a vector of points.
enum class Coverage : uint8_t {
  kAll,
  kSome,  // some of its offsets are kOutside
  kNone,
  kLastPixels  // as kSome, and a read may not go beyond its pixel
};

struct Located {
  Words offsets[kTileVectors];
  uint32_t whole_rows;  // bit i: row i lies inside the image
  Coverage coverage[kTileVectors];
};

// `spare_bytes` is how far a read goes beyond its pixel.
template <bool kHasOneByte>
[[gnu::noinline]] void locate(const Image& image, const PositionReader& reader, const Tile& tile,
                              int32_t spare_bytes, Located& located) {
  const Fold<0> along_x(image, 0), along_y(image, 1);
  const int32_t row_bytes = image.row_bytes, pixel_bytes = kHasOneByte ? 1 : image.pixel_bytes;
  const int32_t last_safe_offset =
      along_y.last() * row_bytes + along_x.last() * pixel_bytes - spare_bytes;
  const int32_t last_safe_row = along_y.last() - (spare_bytes + row_bytes - 1) / row_bytes;
  const bool is_constant = image.padding == Padding::kConstant;
  const auto offsets_of = [&](Ints x, Ints y) {
    return Words(y) * row_bytes + Words(x) * pixel_bytes;
  };
  std::ranges::fill(located.coverage, Coverage::kAll);
  const auto set = [&](int vector, Ints x, Ints y) __attribute__((always_inline)) {
    const Ints beside = x | y | (along_x.last() - x);  // in its sign
    Words offsets = offsets_of(x, y);
    if (sign_bits(beside | (last_safe_row - y)) != 0) [[unlikely]] {
      if (is_constant) {
        const Ints outside = beside | (along_y.last() - y);
        if (sign_bits(outside) == kAllLanes) {
          located.coverage[vector] = Coverage::kNone;
          return;
        }
        located.coverage[vector] = Coverage::kSome;
        offsets |= Words(outside < 0);
      } else {
        offsets = offsets_of(along_x.into_image(x), along_y.into_image(y));
      }
      if (sign_bits(last_safe_offset - Ints(offsets)) != 0) {
        located.coverage[vector] = Coverage::kLastPixels;
      }
    }
    located.offsets[vector] = offsets;
  };

  located.whole_rows = 0;
  const auto planes = reader.nearest_planes();
  if (!planes) {
    Positions positions[kTileVectors];
    reader.read(tile, positions);
    for (int vector = 0, end = tile.vectors(); vector < end; ++vector) {
      set(vector, positions[vector].x, positions[vector].y);
    }
    return;
  }
  // An affine matrix's positions are quicker to find than to store. They move one way along a row,
  // so a row whose ends lie inside the image needs no test.
  const Plane x_at = (*planes)[0], y_at = (*planes)[1];
  const int rows = tile.rows, row_vectors = tile.row_vectors();
  uint32_t whole_rows = 0;
  for (int row = 0; row < rows; row += kLanes) {
    const auto outside_at = [&](int column) {
      const Floats own_x = splat<Floats>(static_cast<float>(column)),
                   own_y = counting_from(tile.y + row);
      const Ints x = round_to_ints(x_at(own_x, own_y)), y = round_to_ints(y_at(own_x, own_y));
      return x | y | (along_x.last() - x) | (last_safe_row - y);
    };
    whole_rows |= sign_bits(~(outside_at(tile.x) | outside_at(tile.x + row_vectors * kLanes - 1)))
                  << row;
  }
  located.whole_rows = whole_rows;
  const Floats first = counting_from(tile.x);
  Floats y = splat<Floats>(static_cast<float>(tile.y));
  for (int row = 0, vector = 0; row < rows; ++row, y += 1) {
    const auto for_row = [&](auto visit) __attribute__((always_inline)) {
      Floats x = first;
      for (const int end = vector + row_vectors; vector < end; ++vector, x += kLanes) {
        visit(vector, round_to_ints(x_at(x, y)), round_to_ints(y_at(x, y)));
      }
    };
    if (whole_rows >> row & 1) {
      for_row([&](int at, Ints x, Ints y) { located.offsets[at] = offsets_of(x, y); });
    } else {
      for_row(set);
    }
  }
}

// kPixelBytes is 0 for any size.
template <int kPixelBytes>
[[gnu::noinline]] void copy_singly(const uint8_t* source, const uint32_t* offsets, int64_t bytes,
                                   const uint8_t* under, uint8_t* pixels) {
#pragma GCC unroll 4
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint8_t* const choices[] = {source + offsets[lane], under + lane * bytes};
    const uint8_t* const pixel = choices[offsets[lane] == kOutside];
    if constexpr (kPixelBytes == 0) {
      std::memmove(pixels + lane * bytes, pixel, bytes);
    } else {
      store(pixels + lane * kPixelBytes, load<std::array<uint8_t, kPixelBytes>>(pixel));
    }
  }
}

template <int kPixelBytes>
void copy_nearest(const Image& image, const PositionReader& reader, const Tile& tile,
                  const Canvas& canvas) {
  constexpr int kReadBytes = kPixelBytes ? std::bit_ceil(std::max<unsigned>(kPixelBytes, 4)) : 0;
  constexpr bool kReadsWords = kReadBytes == sizeof(uint32_t);
  const int64_t bytes = kPixelBytes ? kPixelBytes : image.pixel_bytes;
  Located located;
  locate<kPixelBytes == 1>(image, reader, tile, kReadBytes - kPixelBytes, located);
  const Prefetcher prefetch(image, tile, canvas);
  const uint8_t* const source = image.data;
  const bool has_fill = canvas.fill != nullptr;
  const Words fill = splat<Words>(has_fill ? load<uint32_t>(canvas.fill) : 0);
  const auto copy_inside = [&](const uint32_t* offsets,
                               uint8_t* pixels) __attribute__((always_inline)) {
    if constexpr (kReadsWords) {
      store_low_bytes<kPixelBytes>(pixels, gather_fours(std::array{source}, offsets)[0]);
    } else if constexpr (kPixelBytes != 0) {
#pragma GCC unroll 16
      for (int lane = 0; lane < kLanes; ++lane) {
        const size_t moved = lane < kLanes - 1 ? kReadBytes : kPixelBytes;
        std::memcpy(pixels + lane * bytes, source + offsets[lane], moved);
      }
    } else {
      copy_singly<0>(source, offsets, bytes, pixels, pixels);
    }
  };
  const auto copy_at_edge = [&](int vector, const uint32_t* offsets,
                                uint8_t* pixels) __attribute__((always_inline)) {
    const Coverage coverage = located.coverage[vector];
    if (coverage == Coverage::kNone) {
      if (has_fill) std::memcpy(pixels, canvas.fill, kLanes * bytes);
      return;
    }
    if constexpr (kReadsWords) {
      if (coverage == Coverage::kSome && has_fill) {
        const Ints outside = located.offsets[vector] == kOutside;
        located.offsets[vector] &= ~Words(outside);
        const Words inside = gather_fours(std::array{source}, offsets)[0];
        return store_low_bytes<kPixelBytes>(pixels, outside ? fill : inside);
      }
    }
    copy_singly<kPixelBytes>(source, offsets, bytes, has_fill ? canvas.fill : pixels, pixels);
  };
  const int row_vectors = tile.row_vectors();
  for (int row = 0; row < tile.rows; ++row) {
    const auto for_row = [&](auto copy) __attribute__((always_inline)) {
      uint8_t* pixels = canvas.pixels + row * canvas.row_bytes;
      const Words* const first = located.offsets + row * row_vectors;
      for (const Words* offsets = first; offsets != first + row_vectors;
           ++offsets, pixels += kLanes * bytes) {
        copy(offsets - located.offsets, reinterpret_cast<const uint32_t*>(offsets), pixels);
      }
    };
    if (located.whole_rows >> row & 1) {
      if (prefetch.is_wanted())
        for_row(
            [&](int, const uint32_t* offsets, uint8_t* pixels) { prefetch(row, offsets, pixels); });
      for_row([&](int, const uint32_t* offsets, uint8_t* pixels) { copy_inside(offsets, pixels); });
      continue;
    }
    for_row([&](int vector, const uint32_t* offsets, uint8_t* pixels)
                __attribute__((always_inline)) {
                  if (located.coverage[vector] != Coverage::kAll)
                    return copy_at_edge(vector, offsets, pixels);
                  prefetch(row, offsets, pixels);
                  copy_inside(offsets, pixels);
                });
  }
}

template <int... kSizes>
auto copy_among(int pixel_bytes) {
  auto* copy = copy_nearest<0>;
  ((copy = pixel_bytes == kSizes ? copy_nearest<kSizes> : copy), ...);
  return copy;
}

}  // namespace

Kernel nearest_kernel(int pixel_bytes) {
  return {copy_among<1, 2, 3, 4, 6, 8, 12, 16>(pixel_bytes), 1, 0};
}

}  // namespace torch_ascend_ops::cpu::warp_cv
