#include "csrc/cpu/sampling/warp_cv/kernels.h"
#include "csrc/cpu/sampling/warp_cv/padding.h"

namespace torch_ascend_ops::cpu::warp_cv {
namespace {

constexpr uint32_t kOutside = UINT32_MAX;

struct Located {
  Words offsets[kTileVectors];
  // 0 where all of a vector's points may be read as words, and kAllLanes where all are outside.
  // Otherwise it is read point by point, and its offsets may be kOutside.
  uint16_t exceptions[kTileVectors];
};

// `spare_bytes` is how far a read goes beyond its pixel.
[[gnu::always_inline]] inline void locate(const Image& image, const Positions* positions,
                                          int vectors, int32_t pixel_bytes, int32_t spare_bytes,
                                          Located& located) {
  const Fold<0> along_x(image, 0), along_y(image, 1);
  const int32_t row_bytes = image.row_bytes;
  const int32_t last_safe_offset =
      along_y.last() * row_bytes + along_x.last() * pixel_bytes - spare_bytes;
  const int32_t last_safe_row = along_y.last() - (spare_bytes + row_bytes - 1) / row_bytes;
  const bool is_constant = image.padding == Padding::kConstant;
  const auto offsets_of = [&](Ints x, Ints y) {
    return Words(y) * row_bytes + Words(x) * pixel_bytes;
  };
  std::fill_n(located.exceptions, kTileVectors, 0);
  for (int vector = 0; vector < vectors; ++vector) {
    const Ints x = positions[vector].x, y = positions[vector].y;
    const Ints beside = x | y | (along_x.last() - x);  // in its sign
    Words offsets = offsets_of(x, y);
    if (sign_bits(beside | (last_safe_row - y)) != 0) [[unlikely]] {
      unsigned lanes_outside = 0;
      if (is_constant) {
        const Ints outside = beside | (along_y.last() - y);
        lanes_outside = sign_bits(outside);
        offsets |= Words(outside >> 31);
      } else {
        offsets = offsets_of(along_x.into_image(x), along_y.into_image(y));
      }
      const bool is_unsafe = sign_bits(last_safe_offset - Ints(offsets)) != 0;
      located.exceptions[vector] = lanes_outside != 0 ? lanes_outside : is_unsafe;
    }
    located.offsets[vector] = offsets;
  }
}

// kPixelBytes is 0 for any size.
template <int kPixelBytes>
void copy_nearest(const Image& image, Positions* positions, const Canvas& canvas) {
  constexpr bool kReadsWords = kPixelBytes >= 1 && kPixelBytes <= 4;
  const int64_t bytes = kPixelBytes ? kPixelBytes : image.pixel_bytes;
  Located located;
  locate(image, positions, canvas.vectors(), bytes, kReadsWords ? 4 - kPixelBytes : 0, located);
  const Prefetcher prefetch(image, canvas);
  const uint8_t* const source = image.data;
  canvas.for_each_vector(bytes, [&](int vector, int row, uint8_t* pixels, const uint8_t* under) {
    const auto* offsets = reinterpret_cast<const uint32_t*>(located.offsets + vector);
    if (located.exceptions[vector] == 0) [[likely]] {
      prefetch(row, offsets, pixels);
      if constexpr (kReadsWords) {
        store_low_bytes<kPixelBytes>(pixels, gather_fours(std::array{source}, offsets)[0]);
      } else {
#pragma GCC unroll 4
        for (int lane = 0; lane < kLanes; ++lane) {
          std::memcpy(pixels + lane * bytes, source + offsets[lane], bytes);
        }
      }
    } else if (located.exceptions[vector] == kAllLanes) {
      if (under != pixels) std::memcpy(pixels, under, kLanes * bytes);
    } else {
#pragma GCC unroll 4
      for (int lane = 0; lane < kLanes; ++lane) {
        const uint8_t* const choices[] = {source + offsets[lane], under + lane * bytes};
        const uint8_t* const pixel = choices[offsets[lane] == kOutside];
        if constexpr (kPixelBytes == 0) {
          std::memmove(pixels + lane * bytes, pixel, bytes);
        } else {
          store(pixels + lane * bytes, load<std::array<uint8_t, kPixelBytes>>(pixel));
        }
      }
    }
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
