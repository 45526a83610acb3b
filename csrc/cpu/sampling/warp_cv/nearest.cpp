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
  reader.visit_nearest(tile, [&](int vector, Ints x, Ints y) __attribute__((always_inline)) {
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
  });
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
  canvas.for_each_vector(
      tile, bytes, [&](int vector, int row, uint8_t* pixels, const uint8_t* under) {
        const auto* offsets = reinterpret_cast<const uint32_t*>(located.offsets + vector);
        const Coverage coverage = located.coverage[vector];
        if (coverage == Coverage::kAll) [[likely]] {
          prefetch(row, offsets, pixels);
          if constexpr (kReadsWords) {
            return store_low_bytes<kPixelBytes>(pixels,
                                                gather_fours(std::array{source}, offsets)[0]);
          } else if constexpr (kPixelBytes != 0) {
#pragma GCC unroll 16
            for (int lane = 0; lane < kLanes; ++lane) {
              const size_t moved = lane < kLanes - 1 ? kReadBytes : kPixelBytes;
              std::memcpy(pixels + lane * bytes, source + offsets[lane], moved);
            }
            return;
          }
        } else if (coverage == Coverage::kNone) {
          if (has_fill) std::memcpy(pixels, under, kLanes * bytes);
          return;
        } else if constexpr (kReadsWords) {
          if (coverage == Coverage::kSome && has_fill) {
            const Ints outside = located.offsets[vector] == kOutside;
            located.offsets[vector] &= ~Words(outside);
            const Words inside = gather_fours(std::array{source}, offsets)[0];
            return store_low_bytes<kPixelBytes>(pixels, outside ? fill : inside);
          }
        }
        copy_singly<kPixelBytes>(source, offsets, bytes, under, pixels);
      });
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
