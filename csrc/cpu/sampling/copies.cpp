#include "csrc/cpu/sampling/copies.h"

#include <algorithm>

#include "csrc/cpu/simd/cache.h"
#include "csrc/cpu/simd/shuffle.h"

namespace torch_ascend_ops::cpu::sampling {
namespace {

// The last vector of a plane, and the last square of channels, overlap the one before.
template <typename Bits>
void interleave_as(const Planes& planes, int64_t count, Bits* destination) {
  constexpr int kStep = kVectorBytes / sizeof(Bits), kSquare = kSegmentBytes / sizeof(Bits);
  constexpr int64_t kAhead = 4 * kCacheLineBytes / sizeof(Bits);
  const int64_t channels = planes.channels, stride = planes.stride;
  for (int64_t next = 0; next < count; next += kStep) {
    const int64_t first = std::min(next, count - kStep);
    const auto plane = [source = static_cast<const Bits*>(planes.data) + first,
                        stride](int64_t channel) {
      prefetch<Cache::kFirstLevel>(source, channel * stride + kAhead);
      return load<Bytes>(source + channel * stride);
    };
    Bits* pixels = destination + first * channels;
    if (channels == 3) {
      store_interleaved<sizeof(Bits), 3>(pixels, plane);
      continue;
    }
    for (int64_t next_channel = 0; next_channel < channels; next_channel += kSquare) {
      const int64_t channel = std::min(next_channel, channels - kSquare);
      Bytes rows[kSquare];
      for (int row = 0; row < kSquare; ++row) rows[row] = plane(channel + row);
      transpose_segments(rows);
#pragma GCC unroll 4
      for (int row = 0; row < kSquare; ++row) {
        store_segments(reinterpret_cast<uint8_t*>(pixels + row * channels + channel),
                       kSquare * channels * sizeof(Bits), rows[row]);
      }
    }
  }
}

// A run has at least kMoveBytes, and its last move may overlap the one before.
template <int kMoveBytes>
void deal_runs(const Planes& planes, int images, int run_bytes, char* destination,
               int64_t image_bytes) {
  if constexpr (kMoveBytes > 1) {
    if (run_bytes < kMoveBytes)
      return deal_runs<kMoveBytes / 2>(planes, images, run_bytes, destination, image_bytes);
  }
  const int64_t channels = planes.channels, plane_bytes = planes.stride * planes.element_bytes;
  const int last = run_bytes - kMoveBytes;
  for (int image = 0; image < images; ++image) {
    const char* from = static_cast<const char*>(planes.data) + image * run_bytes;
    char* to = destination + image * image_bytes;
    for (int64_t channel = 0; channel < channels; ++channel, from += plane_bytes, to += run_bytes) {
#pragma GCC unroll 1
      for (int at = 0; at < last; at += kMoveBytes) std::memcpy(to + at, from + at, kMoveBytes);
      std::memcpy(to + last, from + last, kMoveBytes);
    }
  }
}

}  // namespace

void interleave(const Planes& planes, int64_t count, void* destination) {
  if (planes.element_bytes == sizeof(int32_t)) {
    interleave_as(planes, count, static_cast<int32_t*>(destination));
  } else {
    interleave_as(planes, count, static_cast<int64_t*>(destination));
  }
}

void deal_to_images(const Planes& planes, int images, int points, void* destination,
                    int64_t image_stride) {
  deal_runs<kVectorBytes>(planes, images, points * planes.element_bytes,
                          static_cast<char*>(destination), image_stride * planes.element_bytes);
}

}  // namespace torch_ascend_ops::cpu::sampling
